"""Keeps an engine from computing one prefix twice. Its cache helps only once the first prompt has been through."""

import asyncio
from bisect import bisect_left, insort
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from operator import itemgetter

from sparring.rollout.engines.base import Request
from sparring.rollout.prefixes import shared_length


class PrefixGate:
    """A request waits for an earlier one where that saves at least `worth` tokens, since it costs a forward pass."""

    def __init__(self, worth: int) -> None:
        self._worth = worth
        self._unread: list[tuple[tuple[int, ...], asyncio.Event]] = []  # sorted, so the likest prompt is a neighbour

    @asynccontextmanager
    async def admitted(self, request: Request) -> AsyncIterator[Callable[[], None]]:
        """Gives a function to call once the engine has read the prompt."""
        prompt, cached = request.prompt, request.known
        while self._unread:
            at = bisect_left(self._unread, prompt, key=itemgetter(0))
            near = ((shared_length(prompt, other), read) for other, read in self._unread[max(0, at - 1) : at + 1])
            shared, read = max(near, key=itemgetter(0))
            if shared - cached < self._worth:
                break
            await read.wait()
            cached = shared
        own = prompt, asyncio.Event()
        insort(self._unread, own, key=itemgetter(0))

        def has_been_read() -> None:
            if not own[1].is_set():
                self._unread.remove(own)
                own[1].set()

        try:
            yield has_been_read
        finally:
            has_been_read()
