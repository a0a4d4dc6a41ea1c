"""An engine that dies is started again with the weights that it held."""

import asyncio
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec

import pytest
import ray

from sparring import RunError, Seat, load_config
from sparring.rl.stack import Stack
from sparring.rollout.engines.base import EngineSpec, Request
from sparring.rollout.engines.pool import EnginePool, Site
from tests.stack.reference import CONTEXT, generate, largest_gap, sample_rows
from tests.stack.updates import exported, ready, update

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("stack")]


def started(kind, model, restarts):
    spec = EngineSpec(kind, str(model), context=CONTEXT)
    pool = EnginePool(spec, [Site()], environment={"OMP_NUM_THREADS": "1"}, restarts=restarts)
    asyncio.run(pool.start())
    return closing(pool)


@pytest.mark.parametrize("workers", [1], indirect=True)
@pytest.mark.parametrize(("kind", "sync"), [("sglang", "broadcast"), ("transformers", "disk")])
def test_requests_in_flight_are_answered_with_unsaved_weights_and_later_updates_arrive(
    workers, tiny, tmp_path, kind, sync
):
    if find_spec(kind) is None:
        pytest.skip(f"{kind} is not installed")
    config = load_config(
        [f"out={tmp_path}", f"engine.sync={sync}", "hardware.device=cpu", "hardware.dtype=float32", "target.lr=0.01"]
    )
    learner = ready(workers, config, tiny["target"])
    with started(kind, tiny["target"], restarts=1) as pool:
        stack = Stack(config, {Seat.TARGET: pool}, {}, workers)

        async def interrupted():
            asked = asyncio.gather(*(pool.generate(Request((20, 21), length, seed=length)) for length in (60, 200)))
            await asyncio.sleep(0.01)
            ray.kill(pool._replicas[0])
            return await asked

        for version in (1, 2):
            update(learner, sample_rows(pool))
            asyncio.run(stack.push(Seat.TARGET, learner.policy, version))
            if version == 1:
                assert all(sample.ids for sample in asyncio.run(interrupted()))
            model = exported(workers, learner.policy, tmp_path / str(version))
            assert largest_gap(model, sample_rows(pool)) < 1e-4
            assert (pool.restarted, pool.version) == (1, version)

        if kind == "transformers":
            overlapped = replace(config, schedule=replace(config.schedule, overlap=True))
            asyncio.run(replace(stack, config=overlapped).push(Seat.TARGET, learner.policy, 3))
            ray.kill(pool._replicas[0])
            with pytest.raises(RunError, match=r"under schedule\.overlap"):
                generate(pool, [Request((20,), 100)])
