"""The cores and GPUs that a run may use, and the processes that it starts."""

import itertools
import json
import math
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_WATCH_SECONDS = 1.0
_WEIGH_EVERY = 10  # looks, since reading their memory is slow
_EXIT_SECONDS = 10.0


def usable_cores() -> int:
    """The least of what Slurm, the CPU affinity and a container's quota allow."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(math.ceil(int(quota) / int(period)))
    return max(1, min(limits))


def usable_gpus(device: str) -> int:
    import torch

    return 0 if device == "cpu" else torch.cuda.device_count()


class Brood:
    """The descendants that this process gains from now on. One that loses its parent is still remembered."""

    def __init__(self) -> None:
        self.peak_bytes = 0
        self._elders = set(psutil.Process().children(recursive=True))
        self._members: set[psutil.Process] = set()

    @contextmanager
    def watched(self, *temporary: str) -> Iterator[None]:
        """Keeps count of the members and their memory, and on leaving ends those that still run.

        If this process is killed, a sweeper ends them, and removes the `temporary` folders.
        """
        leaving, script = threading.Event(), Path(__file__).with_name("sweeper.py")
        command = [sys.executable, "-P", str(script), *temporary]
        sweeper = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
        self._elders.add(psutil.Process(sweeper.pid))

        def watch() -> None:
            assert sweeper.stdin is not None
            for number in itertools.count(1):
                if leaving.wait(_WATCH_SECONDS):
                    return
                self.look(weigh=number % _WEIGH_EVERY == 0)
                with suppress(OSError, psutil.Error):
                    sweeper.stdin.write(json.dumps([(p.pid, p.create_time()) for p in self._members]).encode() + b"\n")

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            leaving.set()
            watcher.join()
            self.look()
            for member in self._members:
                with suppress(psutil.Error):
                    member.kill()
            psutil.wait_procs([member for member in self._members if _runs(member)], timeout=_EXIT_SECONDS)
            sweeper.kill()
            sweeper.communicate()

    def look(self, *, weigh: bool = True) -> None:
        found = set(psutil.Process().children(recursive=True)) - self._elders
        self._members = set(filter(_runs, self._members | found))
        if weigh:
            everyone = {psutil.Process(), *self._members, *self._elders}
            self.peak_bytes = max(self.peak_bytes, sum(map(_memory, everyone)))


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _memory(process: psutil.Process) -> int:
    """Proportional set size where the system has it, so that shared libraries count once."""
    with suppress(psutil.Error):
        info = process.memory_full_info()
        return int(getattr(info, "pss", info.rss))
    return 0
