"""A seat's engine replicas, as one sampler. One that dies is started again, and asked again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sparring.rollout.engines.base import EngineSpec, Request, Sample, TensorInfo, WeightGroup
from sparring.rollout.engines.bundles import MOST_TOKENS, Bundler
from sparring.rollout.engines.core_share import CoreShare
from sparring.rollout.engines.host import EngineHost, engine_environment
from sparring.rollout.errors import EngineError, LostError, RunError
from sparring.rollout.seeds import derive_seed
from sparring.rollout.stopwatch import busy

_CLOSE_SECONDS = 5.0


@dataclass(frozen=True)
class Site:
    """Where a replica runs: on the named GPUs of a node, which someone else has reserved; or anywhere, on a CPU."""

    node: str | None = None
    gpus: tuple[str, ...] = ()


class EnginePool:
    """`refill` gives a new replica, as a pool of its own, the weights that the others hold, if they have changed."""

    def __init__(
        self,
        spec: EngineSpec,
        sites: Sequence[Site],
        *,
        timeout: float = 600.0,
        environment: Mapping[str, str] | None = None,
        cores: CoreShare | None = None,
        role: str = "",
        restarts: int = 0,
    ) -> None:
        self.version = self.restarted = 0
        self.refill: Callable[[EnginePool], Awaitable[None]] | None = None
        self._restarts, self._revivals = restarts, dict[int, asyncio.Task[None]]()
        self._sites, self._environment = sites, environment
        self._role = role
        self._spec = spec
        self._timeout = timeout
        self._cores = cores or CoreShare()
        self._replicas = [self._host(site, {**engine_environment(spec), **(environment or {})}) for site in sites]
        self._bundlers = [self._bundler(number) for number in range(len(sites))]

    @property
    def ranks(self) -> int:
        return len(self._replicas) * self._spec.tensor_parallel

    async def start(self) -> None:
        """Each replica has its own seed; with one between them, siblings on different replicas would be clones."""
        specs = [replace(self._spec, seed=derive_seed(self._spec.seed, i)) for i in range(len(self._replicas))]
        await asyncio.gather(*(host.start.remote(spec) for host, spec in zip(self._replicas, specs, strict=True)))

    def replica_of(self, conversation: str) -> int:
        """A conversation stays on one replica, which holds its prefix."""
        return derive_seed(conversation) % len(self._replicas)

    async def generate(self, request: Request) -> Sample:
        async with self._cores.turn(self):
            with busy(self._role):
                if request.max_tokens <= MOST_TOKENS:
                    return await self._bundlers[self.replica_of(request.conversation)].generate(request)
                sample: Sample = await self._ask("generate", request)
        return sample

    async def score(self, request: Request) -> float:
        """Of a pool that hosts a reward model."""
        async with self._cores.turn(self):
            return float(await self._ask("score", request))

    async def _ask(self, method: str, request: Request) -> Any:
        number = self.replica_of(request.conversation)
        return await self._surviving(number, lambda host: self._reply(host.call.remote(method, request)))

    def _bundler(self, number: int) -> Bundler:
        return Bundler(lambda sent: self._surviving(number, lambda host: self._reply(host.generate_all.remote(sent))))

    async def _surviving(self, number: int, call: Callable[[Any], Awaitable[Any]]) -> Any:
        """The limit is on each call, so that one that kills its engine cannot do so for ever."""
        left = self._restarts
        while True:
            if number in self._revivals:
                await asyncio.shield(self._revivals[number])
            host = self._replicas[number]
            try:
                return await call(host)
            except ray.exceptions.RayActorError as error:
                if (left := left - 1) < 0:
                    raise LostError(f"an engine died: {error}") from error
                if host is self._replicas[number] and number not in self._revivals:
                    self._revivals[number] = asyncio.create_task(self._revive(number))

    async def _revive(self, number: int) -> None:
        """One that fails stays in `_revivals`, so that all who wait for it learn why."""
        logging.getLogger("sparring").warning(f"An engine of the {self._role or 'pool'} died, and is started again.")
        ray.kill(self._replicas[number])
        self.restarted += 1
        spec = replace(self._spec, seed=derive_seed(self._spec.seed, "restart", self.restarted))
        fresh = EnginePool(spec, [self._sites[number]], environment=self._environment)
        try:
            await fresh.start()
            if self.refill:
                await self.refill(fresh)
        except BaseException:
            ray.kill(fresh._replicas[0])
            raise
        self._replicas[number] = fresh._replicas[0]
        del self._revivals[number]

    async def _reply(self, pending: Any) -> Any:
        try:
            async with asyncio.timeout(self._timeout):
                return await pending
        except TimeoutError:
            ray.cancel(pending)
            raise EngineError(f"no reply within {self._timeout:g} s (engine.timeout)") from None
        except ray.exceptions.RayTaskError as error:
            raise EngineError(f"{type(error.cause).__name__}: {error.cause}") from error

    async def load_weights(self, folder: Path, version: int) -> None:
        self.holds(folder)
        await self._everywhere("load_weights", str(folder))
        await self.adopt(version)

    def holds(self, folder: Path) -> None:
        """Notes that `folder` has the present weights."""
        self.refill = lambda fresh: fresh.load_weights(folder, self.version)

    async def heal(self) -> None:
        """Restarts the replicas that have died unnoticed."""
        await self._everywhere("ping")

    async def join_group(self, group: WeightGroup) -> None:
        width = self._spec.tensor_parallel
        await asyncio.gather(
            *(host.call.remote("join_group", group, 1 + i * width) for i, host in enumerate(self._replicas))
        )

    async def receive_weights(self, group: WeightGroup, tensors: Sequence[TensorInfo]) -> None:
        await asyncio.gather(*(host.call.remote("receive_weights", group, tensors) for host in self._replicas))

    async def adopt(self, version: int) -> None:
        """Ends a weight update. Prefixes cached under the old weights must not outlive them."""
        if not all(await self._everywhere("flush_cache")):
            raise RunError("an engine refused to flush its prefix cache after taking new weights")
        self.version = version

    async def sleep(self) -> None:
        await self._if_alive("sleep")

    async def wake(self) -> None:
        await self._if_alive("wake")

    async def _if_alive(self, method: str) -> None:
        """A dead replica holds no memory, and a checkpoint must not wait for its restart."""

        async def call(host: Any) -> None:
            with suppress(ray.exceptions.RayActorError):
                await host.call.remote(method)

        if self._spec.can_sleep:
            await asyncio.gather(*map(call, self._replicas))

    def close(self) -> None:
        for revival in self._revivals.values():
            revival.cancel()
        pending = [host.close.remote() for host in self._replicas]
        ray.wait(pending, num_returns=len(pending), timeout=_CLOSE_SECONDS)
        for host in self._replicas:
            ray.kill(host)

    async def _everywhere(self, method: str, *args: Any) -> list[Any]:
        numbers = range(len(self._replicas))
        return await asyncio.gather(
            *(self._surviving(n, lambda host: host.call.remote(method, *args)) for n in numbers)
        )

    @staticmethod
    def _host(site: Site, environment: Mapping[str, str]) -> Any:
        # Ray can share only a single GPU between actors, so an engine claims none and is told which to use.
        devices = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": ",".join(site.gpus)}
        options = {
            "num_cpus": 0,
            "max_concurrency": 100_000,
            "runtime_env": {"env_vars": {**environment, **devices}},
            "scheduling_strategy": NodeAffinitySchedulingStrategy(site.node, soft=False) if site.node else "SPREAD",
        }
        return ray.remote(EngineHost).options(**options).remote()
