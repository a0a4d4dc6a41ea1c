"""The running engines and learners of a run, and the way of weights between them."""

import asyncio
import shutil
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sparring.evaluation.seating import engine_spec, model_player
from sparring.rewards.judges.judge import judge_name
from sparring.rl.config import TrainConfig
from sparring.rl.placement import place
from sparring.rl.resources import shares_gpus
from sparring.rl.specs import cpu_environment
from sparring.rl.workers import Workers
from sparring.rollout.conversation import Seat
from sparring.rollout.engines.pool import EnginePool
from sparring.rollout.engines.pools import open_pools, start_pools
from sparring.rollout.errors import LostError
from sparring.rollout.models import ChatModel
from sparring.rollout.players import Player
from sparring.rollout.seeds import derive_seed


@dataclass(frozen=True)
class Stack:
    config: TrainConfig
    pools: Mapping[str, EnginePool]
    players: Mapping[str, Player]
    running_workers: Workers | None

    @property
    def workers(self) -> Workers:
        assert self.running_workers is not None, "a run in which nothing learns starts no workers"
        return self.running_workers

    @asynccontextmanager
    async def engines_asleep(self) -> AsyncIterator[None]:
        """Where engines and learners share GPUs, the engines leave them for the length of an update."""
        await asyncio.gather(*(pool.sleep() for pool in self.pools.values()))
        yield
        await asyncio.gather(*(pool.wake() for pool in self.pools.values()))

    async def push(self, seat: Seat, model: str, version: int) -> None:
        """Gives the seat's engines the weights of a model in the workers."""
        pool, give = self.pools[seat], partial(self._give, seat, model, version)
        pool.refill = give
        await give(pool)
        pool.refill = _outdated if self.config.schedule.overlap else give

    async def _give(self, seat: Seat, model: str, version: int, pool: EnginePool) -> None:
        if self.config.engine.sync == "broadcast":
            # NCCL refuses a group with two ranks on one GPU.
            apart = self.config.hardware.device != "cpu" and not shares_gpus(self.config)
            await self.workers.broadcast(model, pool, "nccl" if apart else "gloo", version)
            return
        folder = Path(self.config.out) / "checkpoints" / f"{seat}-sync-{uuid.uuid4().hex}"
        await self.workers.export(model, folder)
        await pool.load_weights(folder, version)
        shutil.rmtree(folder)


async def _outdated(_: EnginePool) -> None:
    raise LostError("an engine died under schedule.overlap, where the learner moves on from the engines' weights")


@asynccontextmanager
async def running_stack(
    config: TrainConfig,
    models: Mapping[str, ChatModel],
    environment: Mapping[str, str],
    *,
    learning: bool,
    step: int = 0,
    after_loss: bool = False,
) -> AsyncIterator[Stack]:
    """`config` has no `auto` left in it. `step` seeds the engines, so that a resumed run repeats no random numbers."""
    with ExitStack() as cleanup:
        placement = place(config, learning=learning, after_loss=after_loss)
        cleanup.callback(placement.release)
        specs, seats = {}, config.on_engines
        for seat, model in models.items():
            seed = derive_seed(config.seed, seat, step)
            spec = engine_spec(seats[seat], model, config.engine, config.hardware, seed, bool(judge_name(seat)))
            specs[seat] = replace(spec, can_sleep=shares_gpus(config))
        timeout, local = config.engine.timeout, config.on_one_cpu_machine
        pools = cleanup.enter_context(
            open_pools(
                specs,
                placement.engines,
                timeout=timeout,
                environment=environment,
                share_cores=local,
                restarts=config.faults.restarts,
            )
        )
        starting = asyncio.create_task(start_pools(list(pools.values()), in_turn=shares_gpus(config)))
        await asyncio.sleep(0.1)  # the engines' calls are on their way before importing verl holds this thread
        workers = None
        if learning:
            device = config.hardware.device
            platform = cpu_environment() if device == "cpu" else {}
            workers = Workers(placement.learners, device, {**environment, **platform}, config.faults.skips)
            cleanup.callback(workers.close)
        await starting
        yield Stack(
            config, pools, {seat: model_player(seats[seat], models[seat], pools[seat]) for seat in pools}, workers
        )
