"""The processes that a node's agent starts. None outlives it, and only the driver hears SIGTERM."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

import psutil

_PARENT_DEATH_SIGNAL, _CHILD_SUBREAPER = 1, 36  # options of prctl(2)
_TICK_SECONDS = 0.25
_EXIT_SECONDS = 20.0


class Children:
    def __init__(self) -> None:
        self.stopping = False
        self._started: list[subprocess.Popen[bytes]] = []
        self._prctl = ctypes.CDLL(None).prctl

    def __enter__(self) -> Self:
        self._prctl(_CHILD_SUBREAPER, 1, 0, 0, 0)  # an orphan comes to this process, and so can still be found
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._note_stop)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        return self

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + _EXIT_SECONDS
        while (left := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            self.tick()

    def start(
        self, module: str, arguments: Sequence[str], environment: Mapping[str, str], *, shielded: bool
    ) -> subprocess.Popen[bytes]:
        """Slurm signals every process of a step, and Ray must last until the checkpoint is written.

        So a `shielded` child has SIGTERM blocked. Unlike a handler, that passes to all that it starts.
        """

        def prepare() -> None:
            self._prctl(_PARENT_DEATH_SIGNAL, int(signal.SIGKILL), 0, 0, 0)
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM} if shielded else set())

        command = [sys.executable, "-P", "-m", module, *arguments]
        child = subprocess.Popen(command, env=os.environ | environment, stdin=subprocess.DEVNULL, preexec_fn=prepare)
        self._started.append(child)
        return child

    def tick(self) -> None:
        """Waits a moment, and collects the children that have ended."""
        time.sleep(_TICK_SECONDS)
        with suppress(ChildProcessError):
            while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                known = [child for child in self._started if child.pid == ended.si_pid and child.returncode is None]
                if known:
                    known[0].wait()
                else:
                    os.waitpid(ended.si_pid, 0)

    def _note_stop(self, *_: object) -> None:
        self.stopping = True
