"""What vLLM needs beyond the contract: a broadcast into its fused layers, and processes that end together."""

import asyncio
import ipaddress
import uuid
from contextlib import suppress

import psutil
import pytest
import ray
import torch

from sparring.rollout.engines import collective
from sparring.rollout.engines.base import EngineSpec, Request, TensorInfo, WeightGroup
from sparring.rollout.engines.host import engine_environment
from sparring.rollout.engines.vllm_engine import VLLMEngine
from tests.stack.reference import CONTEXT, generate, largest_gap, load, sample_rows
from tests.stack.rig import KINDS
from tests.tiny import tiny_model

pytestmark = [
    pytest.mark.stack,
    pytest.mark.xdist_group("stack"),
    pytest.mark.skipif("vllm" not in KINDS, reason="vLLM is not installed"),
]

PROMPT = tuple(range(20, 50))
PATIENCE = 120  # seconds


@pytest.fixture
def send():
    """Stands for a learner. With one tensor in a bucket, each fused layer is spread over several."""
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)

    async def broadcast(pool, weights):
        listener = collective.listen("127.0.0.1")
        group = WeightGroup(uuid.uuid4().hex, *listener.getsockname(), 1 + pool.ranks, "gloo")
        handle, _ = await asyncio.gather(asyncio.to_thread(collective.join, group, 0, listener), pool.join_group(group))
        for name, tensor in weights:
            await asyncio.gather(
                asyncio.to_thread(torch.distributed.broadcast, tensor.detach(), src=0, group=handle),
                pool.receive_weights(group, [TensorInfo(name, "float32", tuple(tensor.shape))]),
            )

    yield broadcast
    torch.distributed.destroy_process_group()


@pytest.mark.parametrize(("seat", "flavor"), [("target", "chatml"), ("simulator", "bracket")], ids=["tied", "untied"])
def test_a_broadcast_replaces_every_weight_even_after_one_that_broke_off(pools, rig, send, tmp_path, seat, flavor):
    pool = pools("vllm", seat)
    lost, newer = (load(tiny_model(tmp_path / str(i), flavor=flavor, seed=i, width=rig.width)) for i in (5, 6))
    assert largest_gap(newer, sample_rows(pool)) > 2 * rig.rounding("vllm")
    asyncio.run(send(pool, list(lost.named_parameters())[:3]))  # the queries and keys of a layer, without its values
    asyncio.run(send(pool, newer.named_parameters()))
    asyncio.run(pool.adopt(1))
    assert largest_gap(newer, sample_rows(pool)) < rig.rounding("vllm")


def test_a_request_that_comes_during_a_broadcast_waits_for_the_whole_of_it(pools, rig, send, tmp_path):
    pool, request = pools("vllm", "target"), Request(PROMPT, 8, temperature=0)
    newer = load(tiny_model(tmp_path, seed=7, width=rig.width))
    weights = list(newer.named_parameters())

    async def interrupted():
        await send(pool, weights[:3])
        early = asyncio.create_task(pool.generate(request))
        await send(pool, weights[3:])
        await pool.adopt(1)
        return await early

    before = generate(pool, [request])[0].ids
    assert before != asyncio.run(interrupted()).ids == generate(pool, [request])[0].ids


def test_a_seeded_request_is_repeated(pools):
    first, again, other = (generate(pools("vllm", "target"), [Request(PROMPT, 8, seed=i)])[0].ids for i in (1, 1, 2))
    assert first == again != other


class Watched(VLLMEngine):
    async def process(self):
        return psutil.Process().pid

    async def cancel_a_request(self):
        """How many tokens the core goes on to compute, as its cache of prefixes shows."""
        whole = (await self.generate(Request(PROMPT, CONTEXT - len(PROMPT) - 1, temperature=0))).ids
        await self.flush_cache()
        cancelled = asyncio.create_task(self.generate(Request(PROMPT, len(whole), temperature=0)))
        while not self._engine.output_processor.has_unfinished_requests():
            await asyncio.sleep(0)
        await self._on_ranks("sparring_settle")  # the core has seen the request by the time that it answers this
        cancelled.cancel()
        await self._engine.pause_generation(mode="wait", clear_cache=False)
        await self._engine.resume_generation()
        return (await self.generate(Request(PROMPT + whole, 1))).cached_tokens, len(PROMPT + whole)


@pytest.fixture(scope="module")
def actors(cluster, rig, tiny):
    """Two engines in actors of their own, since each is to be killed, with their processes."""
    spec = rig.fitted(EngineSpec("vllm", str(tiny["target"]), context=CONTEXT, can_sleep=rig.on_gpu))
    options = {
        "num_gpus": 0.5 * rig.on_gpu,
        "runtime_env": {"env_vars": engine_environment(spec) | rig.environment("vllm")},
    }
    started = [ray.remote(Watched).options(**options).remote(spec) for _ in range(2)]
    hosts = [psutil.Process(ray.get(actor.process.remote())) for actor in started]
    families = [[host, *host.children(recursive=True)] for host in hosts]
    yield list(zip(started, families, strict=True))
    for process in (process for family in families for process in family):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def named(family, name):
    (process,) = (member for member in family if name in " ".join(member.cmdline()))
    return process


def test_it_listens_on_loopback_only(actors):
    sockets = [socket for process in actors[0][1] for socket in process.net_connections()]
    addresses = [ipaddress.ip_address(socket.laddr.ip) for socket in sockets if socket.status == psutil.CONN_LISTEN]
    assert addresses
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses)


def test_a_cancelled_request_is_not_computed_to_its_end(actors):
    computed, whole = ray.get(actors[0][0].cancel_a_request.remote())
    assert computed < whole - 32


def test_it_wakes_with_its_weights_and_without_its_cache(actors):
    actor, request = actors[0][0], Request(PROMPT, 8, temperature=0)
    before = ray.get(actor.generate.remote(request))
    for method in (actor.sleep, actor.flush_cache, actor.wake):
        ray.get(method.remote())
    after = ray.get(actor.generate.remote(request), timeout=PATIENCE)
    assert (after.ids, after.cached_tokens) == (before.ids, 0)


def test_the_actor_dies_with_a_rank_and_fails_no_request_first(actors):
    actor, family = actors[0]
    named(family, "VLLM::Worker").kill()
    with pytest.raises(ray.exceptions.RayActorError):
        ray.get(actor.generate.remote(Request(PROMPT, 8)), timeout=PATIENCE)


def test_a_killed_actor_leaves_no_core_behind(actors):
    _, family = actors[1]
    left = [named(family, "VLLM::EngineCore"), named(family, "VLLM::Worker")]
    family[0].kill()
    _, alive = psutil.wait_procs(left, timeout=PATIENCE)
    assert not alive
