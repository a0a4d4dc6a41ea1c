"""An endpoint that answers after a fixed time. It is bare asyncio, so as to leave the cores to its clients."""

import asyncio
import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread

from benchmarks.speed.chatter import LINE

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


@dataclass
class Served:
    """The completions since the last `rate`."""

    url: str = ""
    count: int = 0
    first: float = 0.0
    last: float = 0.0

    def rate(self, expected: int) -> float:
        """Completions a second, from the first request to the last reply."""
        assert self.count == expected, f"{self.count} requests where {expected} were due"
        self.count = 0
        return expected / (self.last - self.first)


def _response(body: object) -> bytes:
    text = json.dumps(body).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(text), text)


_MODELS = _response({"data": [{"id": "slow"}]})


class _Connection(asyncio.Protocol):
    def __init__(self, served: Served, latency: float) -> None:
        self._served, self._latency, self._received = served, latency, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, ended, body = self._received.partition(b"\r\n\r\n")
        if not ended or len(body) < int(length[1] if (length := _LENGTH.search(head)) else 0):
            return
        self._received = b""
        if head.startswith(b"GET"):
            self._transport.write(_MODELS)
            return
        if not self._served.count:
            self._served.first = time.monotonic()
        self._served.count += 1
        asyncio.get_running_loop().call_later(self._latency, self._answer)

    def _answer(self) -> None:
        self._served.last = time.monotonic()
        message = {"role": "assistant", "content": f"{self._served.last}. {LINE}"}  # no two alike, so no cache helps
        self._transport.write(_response({"choices": [{"message": message, "finish_reason": "stop"}]}))


@contextmanager
def serve(latency: float) -> Iterator[Served]:
    served, loop = Served(), asyncio.new_event_loop()
    server = loop.run_until_complete(
        loop.create_server(lambda: _Connection(served, latency), "127.0.0.1", 0, backlog=1024)
    )
    served.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    (thread := Thread(target=loop.run_forever)).start()
    try:
        yield served
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
