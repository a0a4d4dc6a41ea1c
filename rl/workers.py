"""The learners' ranks, as the driver sees them."""

import asyncio
import math
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sparring.rl.specs import Example, LossSpec
from sparring.rollout.engines.base import WeightGroup
from sparring.rollout.engines.pool import EnginePool
from sparring.rollout.errors import RunError


class Workers:
    """Each method names a model that `call("build", name, spec)` has put in the workers."""

    def __init__(self, placements: Sequence[Any], device: str, environment: Mapping[str, str]) -> None:
        from sparring.rl.verl_backend.group import start_workers

        self._ranks = start_workers(placements, device, environment)
        self._groups: dict[EnginePool, WeightGroup] = {}
        self._meeting = []
        if len(self._ranks) > 1:
            place = self._ranks[0].open_port.remote()
            self._meeting = [rank.meet.remote(place) for rank in self._ranks]

    async def call(self, method: str, *args: Any) -> list[Any]:
        """A method of `LearnerWorker`, on every rank."""
        await asyncio.gather(*self._meeting)
        self._meeting = []
        return await asyncio.gather(*(getattr(rank, method).remote(*args) for rank in self._ranks))

    async def score(
        self, name: str, examples: Sequence[Example], temperature: float = 1.0, *, base_only: bool = False
    ) -> list[tuple[float, ...]]:
        shares = await self.call("score", name, examples, temperature, base_only)
        scores = {place: values for share in shares for place, values in share.items()}
        return [scores[place] for place in range(len(examples))]

    async def train(self, name: str, examples: Sequence[Example], loss: LossSpec) -> dict[str, float]:
        results = await self.call("train", name, examples, loss)
        figures = {key: results[0][key] for key in ("loss", "grad_norm")}
        for key in results[0].keys() & {"logprob_gap", "kl", "importance_capped"}:
            figures[key] = sum(result[key] for result in results) / sum(result["tokens"] for result in results)
        if not all(map(math.isfinite, figures.values())):  # verl would skip the step and only print a line
            raise RunError(f"the update of {name} is not finite ({figures}); try a lower learning rate")
        return figures

    async def export(self, name: str, folder: Path) -> None:
        await self.call("export", name, str(folder))

    async def broadcast(self, name: str, pool: EnginePool, backend: str, version: int) -> None:
        """Sends a model's weights from rank 0 to all of the pool's engines, a bucket at a time."""
        sender = self._ranks[0]
        if pool not in self._groups:
            host, port = await sender.open_port.remote()
            group = self._groups[pool] = WeightGroup(f"weights-{uuid.uuid4().hex}", host, port, 1 + pool.ranks, backend)
            await asyncio.gather(sender.join_group.remote(group), pool.join_group(group))
        group = self._groups[pool]
        while tensors := (await self.call("gather_bucket", name))[0]:
            await asyncio.gather(sender.send_bucket.remote(group), pool.receive_weights(group, tensors))
        await pool.adopt(version)

    def close(self) -> None:
        import ray

        for rank in self._ranks:
            ray.kill(rank)
