"""Opens and starts the pools of several roles."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TypeVar

from sparring.rollout.engines.base import EngineSpec
from sparring.rollout.engines.core_share import CoreShare
from sparring.rollout.engines.pool import EnginePool, Site

Role = TypeVar("Role")


@contextmanager
def open_pools(
    specs: Mapping[Role, EngineSpec],
    sites: Mapping[Role, Sequence[Site]],
    *,
    timeout: float,
    environment: Mapping[str, str],
    share_cores: bool,
    restarts: int,
) -> Iterator[dict[Role, EnginePool]]:
    """A pool for each role, still to be started, and closed on leaving."""
    cores = CoreShare() if share_cores else None
    with ExitStack() as cleanup:
        yield {
            role: cleanup.enter_context(
                closing(
                    EnginePool(
                        spec,
                        sites[role],
                        timeout=timeout,
                        environment=environment,
                        cores=cores,
                        role=str(role),
                        restarts=restarts,
                    )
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
