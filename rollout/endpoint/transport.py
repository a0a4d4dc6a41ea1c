"""JSON over HTTP, with time-outs and retries."""

import asyncio
import json
import random
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

import aiohttp
import pydantic_core

from sparring.rollout.endpoint.address import Address
from sparring.rollout.endpoint.complaints import Complaint, words_of
from sparring.rollout.errors import EngineError, RunError

Read = TypeVar("Read")

MAX_RESPONSE_BYTES = 16 * 2**20
FIRST_WAIT = 0.25  # seconds, as are the next three
LONGEST_WAIT = 30.0
LONGEST_RETRY_AFTER = 120.0
CONNECT_TIMEOUT = 5.0
_SILENCES = 3  # failed attempts after which a server that has never answered is taken to be absent
_LONGEST_WORDS = 1000
_JITTER = random.SystemRandom()  # leaves the seeded global generator alone


class Transport:
    def __init__(self, address: Address, label: str, timeout: float, retries: int) -> None:
        self._address = address
        self._route = cache(address.route)
        self._label = label
        self._timeout = timeout
        self._retries = retries
        self._answered = False
        self._silences = 0
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_TIMEOUT),
        )

    async def close(self) -> None:
        await self._session.close()

    async def call(
        self, path: str, body: Mapping[str, Any] | None, read: Callable[[Any], Read], *, retry: bool = True
    ) -> Read:
        """POSTs `body`, or GETs. `read` raises ValueError on a response it cannot use. The last failure is raised."""
        attempt, backoff = 0, FIRST_WAIT
        while True:
            attempt += 1
            last, asked = not retry or attempt > self._retries, 0.0
            try:
                status, headers, content = await self._exchange(path, body)
            except (aiohttp.ClientError, OSError) as error:
                complaint = self._no_response(error, attempt, last)
            else:
                text = content.decode("utf-8-sig", errors="replace")
                try:
                    return _read(status, headers, text, read)
                except ValueError as error:
                    complaint, asked = self._complaint(status, str(error)), retry_after(headers)
            if last or not complaint.transient:
                raise complaint
            await asyncio.sleep(asked + backoff * _JITTER.uniform(0.5, 1))
            backoff = min(2 * backoff, LONGEST_WAIT)

    async def _exchange(self, path: str, body: Mapping[str, Any] | None) -> tuple[int, Mapping[str, str], bytearray]:
        async with (
            asyncio.timeout(self._timeout),
            self._session.request(
                "GET" if body is None else "POST",
                self._route(path),
                data=None if body is None else _payload(body),
                headers=self._address.headers,
                proxy=self._address.proxy,
                allow_redirects=False,
            ) as response,
        ):
            self._answered = True
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    raise EngineError(f"{self._label}: a response is larger than {MAX_RESPONSE_BYTES >> 20} MiB")
            return response.status, response.headers, content

    def _no_response(self, error: Exception, attempt: int, last: bool) -> Complaint:
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            cause = f"no connection within {CONNECT_TIMEOUT:g} s"
        elif isinstance(error, TimeoutError):
            cause = f"no reply within {self._timeout:g} s ({self._label}.timeout)"
        elif isinstance(error, aiohttp.ClientResponseError):  # its own text holds the URL
            cause = f"{type(error).__name__}: {error.message}"
        else:
            cause = f"{type(error).__name__}: {error}"
        complaint = self._complaint(None, cause)
        self._silences += 1
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            absent = last or attempt >= _SILENCES
        else:
            absent = last and self._silences >= _SILENCES
        if absent and not self._answered:
            way = f" through the proxy {self._address.proxy.host}" if self._address.proxy else ""
            raise RunError(
                f"{self._label}: {self._address.public} has never answered{way}: {complaint}. "
                f"Check that the server is running, and the scheme, host and port in {self._label}.url"
            ) from None
        return complaint

    def _complaint(self, status: int | None, words: str) -> Complaint:
        # Scrubbed before it is cut, or the cut could leave the first half of a key.
        shown = self._address.scrub_error(words)[:_LONGEST_WORDS]
        return Complaint(status, " ".join("".join(char if char.isprintable() else " " for char in shown).split()))


def _payload(body: Mapping[str, Any]) -> aiohttp.BytesPayload:
    try:
        content = pydantic_core.to_json(body)  # several times as fast as `json`
    except ValueError:  # half of a surrogate pair
        content = json.dumps(body).encode()
    return aiohttp.BytesPayload(content, content_type="application/json")


def _read(status: int, headers: Mapping[str, str], text: str, read: Callable[[Any], Read]) -> Read:
    if 300 <= status < 400:
        raise ValueError(f"redirected to {headers.get('Location', '').partition('?')[0]}")
    try:
        payload = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        raise ValueError((text or "no body") if status >= 400 else f"the response is not JSON: {text}") from None
    if status >= 400 or (isinstance(payload, dict) and (payload.get("error") or payload.get("object") == "error")):
        raise ValueError(words_of(payload) or text)
    return read(payload)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that the server asks for, up to `LONGEST_RETRY_AFTER`; 0 if it names none that can be read."""
    for name, seconds in (
        ("retry-after-ms", lambda value: float(value) / 1000),
        ("retry-after", float),
        ("retry-after", _seconds_until),
    ):
        try:
            asked: float = seconds(headers.get(name, ""))
        except (ValueError, OverflowError):
            continue
        if asked >= 0:
            return min(asked, LONGEST_RETRY_AFTER)
    return 0.0


def _seconds_until(date: str) -> float:
    then = parsedate_to_datetime(date)
    return (then.replace(tzinfo=then.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
