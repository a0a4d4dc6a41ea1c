"""Starts the guard, feeds it, collects its output, and enforces from outside the limits that the kernel does not."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

import psutil

from sparring.rollout.errors import EngineError

MAX_THREADS = 64
_START_SECONDS = 60.0
_POLL_SECONDS = 0.05
_CHUNK = 2**16


class Exit(StrEnum):
    DONE = "done"
    ERROR = "error"
    """An exception, a crash, or a status other than 0."""
    TIME = "time"
    MEMORY = "memory"
    THREADS = "threads"
    OUTPUT = "output"


@dataclass(frozen=True)
class Result:
    """The output is what was written up to the end, however that came. All of it is the program's own word."""

    exit: Exit
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int
    output: int

    @property
    def wall_seconds(self) -> float:
        """Generous, since time spent queueing for a core is not the program's fault."""
        return 10 * self.seconds + 60


def supervise(
    command: Sequence[str], environment: Mapping[str, str], folder: str, feed: bytes, limits: Limits
) -> Result:
    """The guard writes one byte once it is shut in. A failure before that is the sandbox's; after it, the program's."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, cwd=folder, bufsize=0, start_new_session=True
    ) as process:
        watch = _Watch(process, feed, limits)
        try:
            broken = watch.until_the_end()
        finally:
            watch.kill()
    stderr = watch.stderr[: limits.output].decode(errors="replace")
    if not watch.stdout:
        cause = stderr.strip().rpartition("\n")[2] or ("no answer" if broken else f"status {process.returncode}")
        raise EngineError(f"the sandbox did not start: {cause}")
    stdout = watch.stdout[1 : limits.output + 1].decode(errors="replace")
    return Result(broken or _exit_of(process.returncode, stderr), stdout, stderr)


def _exit_of(status: int, stderr: str) -> Exit:
    if status == 0:
        return Exit.DONE
    if (-status if status < 0 else status - 128) in (signal.SIGPROF, signal.SIGALRM, signal.SIGXCPU):
        return Exit.TIME
    return Exit.MEMORY if stderr.endswith("MemoryError\n") else Exit.ERROR


class _Watch:
    def __init__(self, process: "subprocess.Popen[bytes]", feed: bytes, limits: Limits) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self._process = process
        self._feed = memoryview(feed)
        self._limits = limits
        self._program: psutil.Process | None = None
        self._began = self._looked = time.monotonic()
        self._used = self._slept = 0.0

    def until_the_end(self) -> Exit | None:
        """Returns when the program has ended, or with the limit that it broke."""
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        os.set_blocking(process.stdin.fileno(), False)
        with selectors.DefaultSelector() as pipes:
            pipes.register(process.stdin, selectors.EVENT_WRITE)
            pipes.register(process.stdout, selectors.EVENT_READ, self.stdout)
            pipes.register(process.stderr, selectors.EVENT_READ, self.stderr)
            while pipes.get_map() or not self._has_ended():
                for key, _ in pipes.select(_POLL_SECONDS if pipes.get_map() else 0):
                    if not (self._write(key.fd) if key.data is None else self._read(key.fd, key.data)):
                        pipes.unregister(key.fileobj)
                        if key.data is None:
                            process.stdin.close()
                if broken := self._broken_limit():
                    return broken
        return None

    def kill(self) -> None:
        if self._process.returncode is None:  # until it is reaped, its id is given to no other group
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        if self._program:
            with suppress(psutil.Error):
                self._program.kill()

    def _has_ended(self) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_POLL_SECONDS)
        return self._process.returncode is not None

    def _write(self, descriptor: int) -> bool:
        try:
            self._feed = self._feed[os.write(descriptor, self._feed[:_CHUNK]) :]
        except BrokenPipeError:
            return False
        except BlockingIOError:
            pass
        return bool(self._feed)

    def _read(self, descriptor: int, into: bytearray) -> bool:
        chunk = os.read(descriptor, _CHUNK)
        into.extend(chunk)
        return bool(chunk)

    def _broken_limit(self) -> Exit | None:
        now = time.monotonic()
        if not self.stdout:
            self._looked = now
            return Exit.TIME if now - self._began > _START_SECONDS else None
        if len(self.stdout) - 1 + len(self.stderr) > self._limits.output:
            return Exit.OUTPUT
        if now - self._began > self._limits.wall_seconds:
            return Exit.TIME
        if now - self._looked >= _POLL_SECONDS:
            passed, self._looked = now - self._looked, now
            with suppress(psutil.Error):  # it has just ended
                return self._look_at_program(passed)
        return None

    def _look_at_program(self, passed: float) -> Exit | None:
        if self._program is None:
            self._program = psutil.Process(self._process.pid)
            while children := self._program.children():
                self._program = children[0]
        before, self._used = self._used, sum(self._program.cpu_times()[:2])
        if self._used == before and self._program.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
            self._slept += min(passed, 2 * _POLL_SECONDS)  # a longer gap means that this process was held up
        if self._program.num_threads() > MAX_THREADS:
            return Exit.THREADS
        if self._program.memory_info().rss > self._limits.memory:
            return Exit.MEMORY
        return Exit.TIME if self._slept > self._limits.seconds or self._used > self._limits.seconds + 1 else None
