"""One Ray, one set of engines and one set of learner ranks for this folder, since each takes long to start."""

import asyncio
import importlib.util
import socket
from functools import partial
from unittest.mock import patch

import pytest

from sparring.launch.processes import usable_cores
from sparring.launch.ray_session import ray_session
from sparring.rl.specs import cpu_environment
from sparring.rl.workers import Workers
from sparring.rollout.engines.base import EngineSpec
from tests.stack.reference import CONTEXT
from tests.stack.rig import KINDS

ENVIRONMENT = {"OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="package")
def cluster(rig):
    """On a CPU, its four GPUs exist only in Ray's books."""
    with ray_session(None, gpus=len(rig.gpus) or 4):
        yield


@pytest.fixture(scope="package")
def taken_port():
    """Stands for a port that verl or SGLang has chosen, and that another process has bound before them."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture(scope="package", params=[1, 2], ids=["one rank", "two ranks"])
def workers(cluster, request, taken_port):
    from ray.util.placement_group import placement_group, remove_placement_group

    from sparring.rl.verl_backend import group

    if usable_cores() < request.param:
        pytest.skip("each learner rank needs a core")
    placement = placement_group([{"CPU": 1}] * request.param)
    assert placement.wait(120)
    unlucky = partial(group.RayWorkerGroup, master_addr="127.0.0.1", master_port=str(taken_port))
    with patch.object(group, "RayWorkerGroup", unlucky):
        started = Workers([placement], "cpu", ENVIRONMENT | cpu_environment())
    yield started
    started.close()
    remove_placement_group(placement)


@pytest.fixture(scope="package")
def pools(cluster, rig, tiny, taken_port):
    """Gives a seat's pool, holding its first weights."""
    started = {}

    def pool(kind, seat):
        if importlib.util.find_spec(kind) is None:
            pytest.skip(f"{kind} is not installed")
        if (kind, seat) not in started:
            replicas, split = rig.ranks(kind, seat)
            options = {"nccl_port": taken_port} if kind == "sglang" else {}
            spec = EngineSpec(kind, str(tiny[seat]), context=CONTEXT, tensor_parallel=split, options=options)
            started[kind, seat] = rig.pool(spec, replicas)
            asyncio.run(started[kind, seat].start())
        asyncio.run(started[kind, seat].load_weights(tiny[seat], 0))
        return started[kind, seat]

    yield pool
    for each in started.values():
        each.close()


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param
