"""Reads a manifest as a cluster would, and runs a real API server on loopback."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from sparring.launch.cluster.network import free_port
from tests.cluster.slurm import wait_until

CRD = os.environ.get("SPARRING_RAYJOB_CRD")
NO_CRD = "SPARRING_RAYJOB_CRD does not name KubeRay's ray.io_rayjobs.yaml"
EVERYTHING = [
    "cluster=kubernetes",
    "experiment=gpu_8b",
    *("cluster.namespace=lab", "cluster.pull_secret=registry", "cluster.service_account=trainer"),
    *("cluster.priority_class=low", "cluster.secrets.HF_TOKEN=hub/token", "cluster.labels={team:rl,cost:'1e3'}"),
    *("cluster.node_selector.example.org/spot=true", "cluster.env.ANSWER=y", "cluster.env.COUNT=3"),
    "cluster.tolerations=[{key:nvidia.com/gpu,operator:Exists}]",
]


def objects(out="run"):
    return list(yaml.safe_load_all(Path(out, "job.yaml").read_text()))


def pods(job):
    """A Job's template; or a RayJob's for its head, its workers and its submitter."""
    if job["kind"] == "Job":
        return [job["spec"]["template"]]
    ray = job["spec"]["rayClusterSpec"]
    groups = [ray["headGroupSpec"], *ray.get("workerGroupSpecs", [])]
    return [*(group["template"] for group in groups), job["spec"]["submitterPodTemplate"]]


def container(pod):
    (only,) = pod["spec"]["containers"]
    return only


def environment(pod, **secrets):
    """As the kubelet makes it: `$$` is `$`, and `$(NAME)` is an earlier variable."""
    made = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}  # as in the image
    for entry in container(pod)["env"]:
        value = entry["value"] if "value" in entry else secrets[entry["valueFrom"]["secretKeyRef"]["name"]]
        made[entry["name"]] = re.sub(r"\$(\$)|\$\((\w+)\)", lambda m: m[1] or made.get(m[2], m[0]), value)
    return made


@contextmanager
def api_server(folder):
    """Yields the path of a kubeconfig. No controller runs, so objects are checked and stored, and no pod starts."""
    store, peer, port = (free_port("127.0.0.1") for _ in range(3))
    key, config, url = folder / "accounts.key", folder / "kubeconfig", f"http://127.0.0.1:{store}"
    subprocess.run(["openssl", "genrsa", "-out", key], check=True, capture_output=True)
    (folder / "tokens.csv").write_text("test,test,1,system:masters\n")
    place = {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True}
    entries = {"cluster": place, "user": {"token": "test"}, "context": {"cluster": "test", "user": "test"}}
    config.write_text(yaml.safe_dump({f"{kind}s": [{"name": "test", kind: one}] for kind, one in entries.items()}))
    etcd = [f"--data-dir={folder}/etcd", f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    etcd += [f"--listen-peer-urls=http://127.0.0.1:{peer}", f"--initial-advertise-peer-urls=http://127.0.0.1:{peer}"]
    etcd += [f"--initial-cluster=default=http://127.0.0.1:{peer}"]
    server = [f"--etcd-servers={url}", f"--secure-port={port}", f"--cert-dir={folder}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += [f"--token-auth-file={folder}/tokens.csv", "--service-account-issuer=test"]
    server += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    with ExitStack() as cleanup, (folder / "server.log").open("w") as log:
        for command in (["etcd", *etcd], ["kube-apiserver", *server]):
            process = cleanup.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            cleanup.callback(process.kill)
        wait_until(lambda: process.poll() is not None or kubectl(config, "get", "--raw=/readyz").returncode == 0)
        assert process.poll() is None, (folder / "server.log").read_text()
        yield config


def kubectl(config, *arguments, given=None):
    command = ["kubectl", f"--kubeconfig={config}", "--context=test", f"--cache-dir={config.parent}/cache", *arguments]
    return subprocess.run(command, input=given, capture_output=True, text=True)
