"""A seat's engine replicas, as one sampler."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sparring.rollout.engines.base import EngineSpec, Request, Sample, TensorInfo, WeightGroup
from sparring.rollout.engines.bundles import MOST_TOKENS, Bundler
from sparring.rollout.engines.core_share import CoreShare
from sparring.rollout.engines.host import EngineHost, engine_environment
from sparring.rollout.errors import EngineError, RunError
from sparring.rollout.seeds import derive_seed
from sparring.rollout.stopwatch import busy

_CLOSE_SECONDS = 5.0

Role = TypeVar("Role")


@dataclass(frozen=True)
class Site:
    """Where a replica runs: on the named GPUs of a node, which someone else has reserved; or anywhere, on a CPU."""

    node: str | None = None
    gpus: tuple[str, ...] = ()


class EnginePool:
    def __init__(
        self,
        spec: EngineSpec,
        sites: Sequence[Site],
        *,
        timeout: float = 600.0,
        environment: Mapping[str, str] | None = None,
        cores: CoreShare | None = None,
        role: str = "",
    ) -> None:
        self.version = 0
        self._role = role
        self._spec = spec
        self._timeout = timeout
        self._cores = cores or CoreShare()
        self._replicas = [self._host(site, {**engine_environment(spec), **(environment or {})}) for site in sites]
        self._bundlers = [self._bundler(host) for host in self._replicas]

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
        return await self._reply(self._replicas[self.replica_of(request.conversation)].call.remote(method, request))

    def _bundler(self, host: Any) -> Bundler:
        return Bundler(lambda requests: self._reply(host.generate_all.remote(requests)))

    async def _reply(self, pending: Any) -> Any:
        try:
            async with asyncio.timeout(self._timeout):
                return await pending
        except TimeoutError:
            ray.cancel(pending)
            raise EngineError(f"no reply within {self._timeout:g} s (engine.timeout)") from None
        except ray.exceptions.RayTaskError as error:
            raise EngineError(f"{type(error.cause).__name__}: {error.cause}") from error
        except ray.exceptions.RayActorError as error:
            raise RunError(f"an engine died: {error}") from error

    async def load_weights(self, folder: Path, version: int) -> None:
        await self._everywhere("load_weights", str(folder))
        await self.adopt(version)

    async def join_group(self, group: WeightGroup) -> None:
        width = self._spec.tensor_parallel
        await asyncio.gather(
            *(host.call.remote("join_group", group, 1 + i * width) for i, host in enumerate(self._replicas))
        )

    async def receive_weights(self, group: WeightGroup, tensors: Sequence[TensorInfo]) -> None:
        await self._everywhere("receive_weights", group, tensors)

    async def adopt(self, version: int) -> None:
        """Ends a weight update. Prefixes cached under the old weights must not outlive them."""
        if not all(await self._everywhere("flush_cache")):
            raise RunError("an engine refused to flush its prefix cache after taking new weights")
        self.version = version

    async def sleep(self) -> None:
        if self._spec.can_sleep:
            await self._everywhere("sleep")

    async def wake(self) -> None:
        if self._spec.can_sleep:
            await self._everywhere("wake")

    def close(self) -> None:
        pending = [host.close.remote() for host in self._replicas]
        ray.wait(pending, num_returns=len(pending), timeout=_CLOSE_SECONDS)
        for host in self._replicas:
            ray.kill(host)

    async def _everywhere(self, method: str, *args: Any) -> list[Any]:
        return await asyncio.gather(*(host.call.remote(method, *args) for host in self._replicas))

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


@contextmanager
def open_pools(
    specs: Mapping[Role, EngineSpec],
    sites: Mapping[Role, Sequence[Site]],
    *,
    timeout: float,
    environment: Mapping[str, str],
    share_cores: bool,
) -> Iterator[dict[Role, EnginePool]]:
    """A pool for each role, still to be started, and closed on leaving."""
    cores = CoreShare() if share_cores else None
    with ExitStack() as cleanup:
        yield {
            role: cleanup.enter_context(
                closing(
                    EnginePool(spec, sites[role], timeout=timeout, environment=environment, cores=cores, role=str(role))
                )
            )
            for role, spec in specs.items()
        }


async def start_pools(pools: Sequence[EnginePool], *, in_turn: bool) -> None:
    """Pools that share a GPU start in turn: an engine sizes its cache by the memory that it finds free."""
    if in_turn:
        for pool in pools:
            await pool.start()
    else:
        await asyncio.gather(*(pool.start() for pool in pools))
