"""The manifests: what they hold, and whether the real schemas and a real API server take them."""

import json
import shutil
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml

from sparring.launch.compose import quoted
from tests.cluster.kube import CRD, EVERYTHING, NO_CRD, api_server, container, environment, kubectl, objects, pods
from tests.cluster.players import AWKWARD
from tests.cluster.slurm import wait_until
from tests.coin_task import CONFIG_DIR


def arguments(job):
    return json.loads(environment(pods(job)[0], hub="")["SPARRING_JOB"])["arguments"]


def as_object(pod):
    return {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "pod"}, "template": pod}


def closed(schema):
    """An API server drops a field that a CRD lacks, so here one is an error."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    return strict | {key: closed(value) for key, value in schema.items()}


@pytest.mark.parametrize("release", ["1.31", "1.35"])
@pytest.mark.parametrize("settings", [["cluster=kubernetes"], EVERYTHING])
def test_the_job_and_the_rayjobs_pods_fit_the_schemas_of_kubernetes(launch, settings, release):
    launch(*settings)
    (job,) = objects()
    launch(*settings, "cluster.nodes=2")
    (ray_job,) = objects()
    assert (job["kind"], ray_job["kind"], len(pods(ray_job))) == ("Job", "RayJob", 3)
    for checked in (job, *map(as_object, pods(ray_job))):
        kubernetes_validate.validate(checked, release, strict=True)
    container(pods(job)[0])["workingdir"] = "/"
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(job, release, strict=True)


@pytest.mark.skipif(not CRD, reason=NO_CRD)
@pytest.mark.parametrize("settings", [["cluster=kubernetes", "cluster.kind=RayJob"], [*EVERYTHING, "learner.nodes=4"]])
def test_the_rayjob_fits_kuberays_crd(launch, settings):
    launch(*settings)
    (job,) = objects()
    versions = yaml.load(Path(CRD).read_text(), yaml.CSafeLoader)["spec"]["versions"]
    schema = closed(next(one for one in versions if one["name"] == "v1")["schema"]["openAPIV3Schema"])
    jsonschema.Draft4Validator(schema).validate(job)
    job["spec"]["rayClusterSpec"]["auth"] = {}
    assert not jsonschema.Draft4Validator(schema).is_valid(job)


@pytest.mark.skipif(not CRD, reason=NO_CRD)
@pytest.mark.skipif(
    not all(map(shutil.which, ("kube-apiserver", "etcd", "kubectl", "openssl"))), reason="no kube-apiserver and etcd"
)
def test_an_api_server_takes_both_kinds_in_a_restricted_namespace_and_one_job_a_run(launch, tmp_path, monkeypatch):
    (tmp_path / "server").mkdir()
    with api_server(tmp_path / "server") as config:
        for step in (
            ["create", "-f", CRD],
            ["create", "namespace", "lab"],
            ["label", "namespace", "lab", "pod-security.kubernetes.io/warn=restricted"],
        ):
            assert (done := kubectl(config, *step)).returncode == 0, done.stderr
        wait_until(lambda: kubectl(config, "get", "rayjobs").returncode == 0)
        monkeypatch.setenv("KUBECONFIG", str(config))
        monkeypatch.setenv("KUBECACHEDIR", str(tmp_path / "server/cache"))
        settings = [*EVERYTHING, "cluster.context=test", "dry_run=false", f"wandb.project={quoted(AWKWARD)}"]

        said = launch(*settings, "--multirun", "seed=1,2")
        assert said.count(" created") == 2 and "Warning" not in said
        assert "already exists" in launch(*settings, "out=run/seed=1", code=2)
        stored = json.loads(kubectl(config, "get", "jobs", "-nlab", "-ojson").stdout)["items"]
        assert sorted(map(arguments, stored)) == sorted(map(arguments, objects()))

        assert "rayjob.ray.io/sparring-" in launch(*settings, "learner.nodes=2")
        for pod in pods(objects()[0]):
            options = ["-nlab", "--dry-run=server", "--warnings-as-errors", "-f-"]
            assert (done := kubectl(config, "create", *options, given=json.dumps(as_object(pod)))).returncode == 0, done


def test_a_job_has_its_gpus_memory_volume_secrets_and_retries(launch):
    launch(*EVERYTHING, "cluster.grace=90", "cluster.retries=5", "cluster.volume=runs", "cluster.shared_memory=2Gi")
    (job,) = objects()
    pod, own = pods(job)[0]["spec"], container(pods(job)[0])
    assert own["resources"]["limits"] == {"cpu": "64", "memory": "512Gi", "nvidia.com/gpu": "8"}
    assert (own["image"], pod["terminationGracePeriodSeconds"], job["spec"]["backoffLimit"]) == ("sparring:cuda", 90, 5)
    volumes = {volume.pop("name"): volume for volume in pod["volumes"]}
    assert {mount["mountPath"]: volumes[mount["name"]] for mount in own["volumeMounts"]} == {
        "/dev/shm": {"emptyDir": {"medium": "Memory", "sizeLimit": "2Gi"}},
        "/data": {"persistentVolumeClaim": {"claimName": "runs"}},
    }
    assert {"name": "HF_TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}} in own["env"]
    assert pod["nodeSelector"] == {"example.org/spot": "true"}
    rules = job["spec"]["podFailurePolicy"]["rules"]
    assert {code: rule["action"] for rule in rules[1:] for code in rule["onExitCodes"]["values"]} == {
        1: "FailJob",
        2: "FailJob",
        130: "Ignore",
    }


def test_a_rayjob_wants_a_token_and_its_workers_may_do_without_the_volume(launch):
    launch("cluster=kubernetes", "hardware.device=cpu", "cluster.nodes=3", "cluster.share_volume=false")
    (job,) = objects()
    ray, (head, worker, _) = job["spec"]["rayClusterSpec"], pods(job)
    assert ray["authOptions"] == {"mode": "token"} and ray["workerGroupSpecs"][0]["replicas"] == 2
    assert [container(pod).get("workingDir") for pod in (head, worker)] == ["/data", None]
    assert [volume["name"] for volume in worker["spec"]["volumes"]] == ["shared-memory"]
    assert container(worker)["image"] == "sparring:cpu"


@pytest.mark.parametrize(
    ("out", "in_pod"), [("a/b", "/data/a/b"), ("../up", "/data/up"), ("{here}/a", "/data{here}/a")]
)
def test_the_run_folder_is_always_on_the_volume(launch, tmp_path, monkeypatch, out, in_pod):
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    out, in_pod = out.format(here=tmp_path), in_pod.format(here=tmp_path)
    assert in_pod in launch("cluster=kubernetes", f"out={out}")
    assert arguments(objects(out)[0])[-1] == f"out='{in_pod}'"


def test_a_pod_is_given_a_config_folder_only_if_the_run_needs_one(launch):
    settings = ["cluster=kubernetes", f"--config-dir={CONFIG_DIR}"]
    launch(*settings)
    assert not any("--config-dir" in argument for argument in arguments(objects()[0]))
    assert "cluster.config_dir" in launch(*settings, "task=coin", code=2)
    launch(*settings, "task=coin", "cluster.config_dir=/data/configs")
    assert "--config-dir=/data/configs" in arguments(objects()[0])
