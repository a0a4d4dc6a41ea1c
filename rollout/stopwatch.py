"""Where a stretch of wall-clock time went. Work says what it is with `busy`, and a running stopwatch hears it."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

IDLE = "idle"

_running: ContextVar["Stopwatch | None"] = ContextVar("stopwatch", default=None)


class Stopwatch:
    """An activity's time is that in which any of its work was under way, so several can count at once."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._since = clock, clock()
        self._under_way: Counter[str] = Counter()
        self._seconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def running(self) -> Iterator[None]:
        """It hears this task, and those that this task starts."""
        token = _running.set(self)
        try:
            yield
        finally:
            _running.reset(token)

    def change(self, activity: str, by: int) -> None:
        self._settle()
        self._under_way[activity] += by

    def seconds(self) -> dict[str, float]:
        self._settle()
        return dict(self._seconds)

    def _settle(self) -> None:
        now = self._clock()
        for activity in +self._under_way or (IDLE,):
            self._seconds[activity] += now - self._since
        self._since = now


@contextmanager
def busy(activity: str) -> Iterator[None]:
    if (stopwatch := _running.get()) is None:
        yield
        return
    stopwatch.change(activity, 1)
    try:
        yield
    finally:
        stopwatch.change(activity, -1)
