"""Sends short requests that are made together in one call, since a call to a Ray actor can cost more than they do."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from sparring.rollout.engines.base import Request, Sample

MOST_TOKENS = 64  # a bundle's samples come back together, so none may keep the others waiting for long
_GATHER_SECONDS = 0.001

Send = Callable[[list[Request]], Awaitable[Sequence[Sample | Exception]]]


class Bundler:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._open: tuple[list[Request], asyncio.Task[Sequence[Sample | Exception]]] | None = None

    async def generate(self, request: Request) -> Sample:
        if self._open is None or self._open[1].done():
            requests: list[Request] = []
            self._open = requests, asyncio.create_task(self._close(requests))
        requests, sent = self._open
        place = len(requests)
        requests.append(request)
        if isinstance(result := (await asyncio.shield(sent))[place], Exception):
            raise result
        return result

    async def _close(self, requests: list[Request]) -> Sequence[Sample | Exception]:
        await asyncio.sleep(_GATHER_SECONDS)
        self._open = None
        return await self._send(requests)
