"""Engines on one machine's CPU take turns on its cores."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress


class CoreShare:
    """Holds an engine's new requests back while another engine has some in flight, for at most `patience` seconds.

    A forward pass on a CPU costs about the same for one request as for thirty, since it is bound by reading the
    weights. Two engines that feed each other a request at a time would spend the cores on batches of one or two.
    """

    def __init__(self, patience: float = 30.0) -> None:
        self._patience = patience
        self._in_flight: Counter[Hashable] = Counter()
        self._waiting: set[asyncio.Future[None]] = set()

    @asynccontextmanager
    async def turn(self, engine: Hashable) -> AsyncIterator[None]:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._patience):
                while self._in_flight.total() > self._in_flight[engine]:
                    await self._next_drain()
        self._in_flight[engine] += 1
        try:
            yield
        finally:
            self._in_flight[engine] -= 1
            if not self._in_flight[engine]:
                for waiter in self._waiting:
                    if not waiter.done():
                        waiter.set_result(None)

    async def _next_drain(self) -> None:
        waiter = asyncio.get_running_loop().create_future()
        self._waiting.add(waiter)
        try:
            await waiter
        finally:
            self._waiting.discard(waiter)
