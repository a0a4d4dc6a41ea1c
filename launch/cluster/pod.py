"""The pods of a Kubernetes job: who they run as, what they mount, and what they may use."""

from collections.abc import Mapping
from typing import Any

from sparring.launch.cluster.allocation import Allocation
from sparring.launch.cluster.settings import KubernetesConfig

CONTAINER = "sparring"
_GIB_A_GPU, _GIB_WITHOUT = 64, 16


def worker_pod(
    cluster: KubernetesConfig, size: Allocation, env: Mapping[str, str], own: Mapping[str, Any], *, volume: bool = True
) -> dict[str, Any]:
    """A template for a pod that does the run's work. `own` adds to its container."""
    amounts = {"cpu": str(size.cpus), "memory": cluster.memory or f"{_GIB_A_GPU * size.gpus or _GIB_WITHOUT}Gi"}
    amounts |= {cluster.gpu_resource: str(size.gpus)} if size.gpus else {}
    mounts = [{"name": "shared-memory", "mountPath": "/dev/shm"}]
    volumes = [{"name": "shared-memory", "emptyDir": {"medium": "Memory", "sizeLimit": cluster.shared_memory}}]
    container = {"resources": {"requests": amounts, "limits": amounts}, "volumeMounts": mounts, **own}
    if volume:
        mounts.append({"name": "runs", "mountPath": cluster.mount})
        volumes.append({"name": "runs", "persistentVolumeClaim": {"claimName": cluster.volume}})
        container["workingDir"] = cluster.mount
        env = {"HF_HOME": f"{cluster.mount}/.cache/huggingface", **env}  # so that a retry downloads nothing again
    container["env"] = _environment({**env, **cluster.env}, cluster.secrets)
    spec = {"terminationGracePeriodSeconds": cluster.grace, "nodeSelector": cluster.node_selector, "volumes": volumes}
    return _pod(cluster, size, container, spec)


def submitter_pod(cluster: KubernetesConfig, size: Allocation) -> dict[str, Any]:
    """KubeRay's own has no pull secret and no security context. KubeRay fills in the command."""
    resources = {"requests": {"cpu": "500m", "memory": "512Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
    return _pod(cluster, size, {"resources": resources}, {})


def labels(cluster: KubernetesConfig) -> dict[str, str]:
    return {"app.kubernetes.io/part-of": "sparring", **cluster.labels}


def _pod(
    cluster: KubernetesConfig, size: Allocation, container: Mapping[str, Any], own: Mapping[str, Any]
) -> dict[str, Any]:
    common = {
        "name": CONTAINER,
        "image": cluster.image or ("sparring:cuda" if size.gpus else "sparring:cpu"),
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "restartPolicy": "Never",
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": cluster.user,
            "runAsGroup": cluster.user,
            "fsGroup": cluster.user,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "serviceAccountName": cluster.service_account,
        "automountServiceAccountToken": cluster.service_account is not None,
        "priorityClassName": cluster.priority_class,
        "imagePullSecrets": cluster.pull_secret and [{"name": cluster.pull_secret}],
        "tolerations": list(cluster.tolerations),
        **own,
        "containers": [{**common, **container}],
    }
    return {
        "metadata": {"labels": labels(cluster)},
        "spec": {key: value for key, value in spec.items() if value not in (None, [], {})},
    }


def _environment(values: Mapping[str, str], secrets: Mapping[str, str]) -> list[dict[str, Any]]:
    """The kubelet would replace `$(NAME)` in a value, and reads `$$` as `$`."""
    plain = [{"name": name, "value": value.replace("$", "$$")} for name, value in values.items() if name not in secrets]
    places = {name: dict(zip(("name", "key"), place.split("/"), strict=True)) for name, place in secrets.items()}
    return [*plain, *({"name": name, "valueFrom": {"secretKeyRef": place}} for name, place in places.items())]
