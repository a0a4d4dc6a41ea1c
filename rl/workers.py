"""The learners' ranks, as the driver sees them."""

import asyncio
import logging
import math
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sparring.rl.specs import SKIPPED, Example, LossSpec
from sparring.rollout.engines.base import WeightGroup
from sparring.rollout.engines.pool import EnginePool
from sparring.rollout.errors import RunError


class Workers:
    """Each method names a model that `call("build", name, spec)` has put in the workers."""

    def __init__(
        self, placements: Sequence[Any], device: str, environment: Mapping[str, str], most_skips: int = 8
    ) -> None:
        from sparring.rl.verl_backend.group import start_workers

        self._ranks = start_workers(placements, device, environment)
        self._groups: dict[tuple[EnginePool, int], WeightGroup] = {}
        self._sending = asyncio.Lock()
        self._most_skips, self._skips = most_skips, Counter[str]()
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
        if not math.isfinite(figures["grad_norm"]):  # verl has left the weights and the optimizer as they were
            return self._skipped(name)
        self._skips[name] = 0
        for key in results[0].keys() & {"logprob_gap", "kl", "importance_capped"}:
            figures[key] = sum(result[key] for result in results) / sum(result["tokens"] for result in results)
        return {key: value for key, value in figures.items() if math.isfinite(value)}

    def _skipped(self, name: str) -> dict[str, float]:
        self._skips[name] += 1
        if self._skips[name] > self._most_skips:
            raise RunError(
                f"{self._skips[name]} update(s) of {name} in a row were not finite, which is more than faults.skips; "
                "try a lower learning rate"
            )
        logging.getLogger("sparring").warning(f"An update of {name} was not finite, and is skipped.")
        return {SKIPPED: 1}

    async def export(self, name: str, folder: Path) -> None:
        await self.call("export", name, str(folder))

    async def broadcast(self, name: str, pool: EnginePool, backend: str, version: int) -> None:
        """Sends a model's weights from rank 0 to all of the pool's engines, a bucket at a time."""
        await pool.heal()
        sender, members = self._ranks[0], (pool, pool.restarted)  # a restarted replica is in no group
        async with self._sending:
            if members not in self._groups:
                host, port = await sender.open_port.remote()
                group = WeightGroup(f"weights-{uuid.uuid4().hex}", host, port, 1 + pool.ranks, backend)
                await asyncio.gather(sender.join_group.remote(group), pool.join_group(group))
                self._groups[members] = group
            group = self._groups[members]
            while tensors := (await self.call("gather_bucket", name))[0]:
                await asyncio.gather(sender.send_bucket.remote(group), pool.receive_weights(group, tensors))
        await pool.adopt(version)

    def close(self) -> None:
        import ray

        for rank in self._ranks:
            ray.kill(rank)
