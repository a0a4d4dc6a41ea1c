"""A scheduler's notice that the run must end. A loop that has something to save may put the stop off until it has."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")


class Notice:
    def __init__(self) -> None:
        self.heard = False
        self._deferred = False
        self._cut: Callable[[], object] | None = None

    def hear(self) -> bool:
        """For a signal handler. False if nobody will act on it, so that the caller must stop the run at once."""
        again, self.heard = self.heard, True
        if self._cut:
            self._cut()
        return again or self._deferred

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """The block saves its work once `heard` is set. Leaving it then stops the run, as Ctrl-C does."""
        self._deferred = True
        try:
            yield
        finally:
            self._deferred = False
        if self.heard:
            raise KeyboardInterrupt

    async def unless_heard(self, work: Coroutine[Any, Any, Result]) -> Result | None:
        """None if the notice came first, and then `work` is cancelled."""
        if self.heard:
            work.close()
            return None
        task = asyncio.create_task(work)
        self._cut = lambda: task.get_loop().call_soon_threadsafe(task.cancel)
        try:
            await asyncio.wait([task])
        finally:
            self._cut = None
            task.cancel()
        return None if self.heard and task.cancelled() else task.result()


NOTICE = Notice()  # one for the process, as its signals are
