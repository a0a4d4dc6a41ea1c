"""Finds a kind of sandbox that works on this machine, and runs programs in it."""

import marshal
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sparring.rollout.errors import EngineError, InputError
from sparring.tasks.sandbox import view
from sparring.tasks.sandbox.process import Exit, Limits, Result, supervise
from sparring.tasks.sandbox.syscalls import seccomp_filter

MODES = ("auto", "bubblewrap", "namespaces", "none")
SCRATCH_BYTES = 16 * 2**20

_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    # A pool of threads, or a heap for each, would use up the address space.
    "MALLOC_ARENA_MAX": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_ADVICE = (
    "Install bubblewrap (`apt install bubblewrap`) on Linux or WSL 2, or allow user namespaces in the container; see "
    "docs/sandbox.md. To run model-written code with full access to your files and network, set task.sandbox=none"
)
_PROBE = "import decimal, json, os, random, sqlite3, sys; print(os.path.exists(sys.stdin.read()))"

_cores = threading.BoundedSemaphore(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)
_probing = threading.Lock()


@dataclass(frozen=True)
class Sandbox:
    """Holds no state, so it is free to build, copy and share between threads."""

    mode: str = "auto"

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise InputError(f"task.sandbox is {self.mode!r}, but it must be one of {', '.join(MODES)}")

    @property
    def kind(self) -> str:
        """The mode that is in use. `auto` never falls back to `none`."""
        faults = []
        for kind in ("bubblewrap", "namespaces") if self.mode == "auto" else (self.mode,):
            with _probing:
                fault = _fault(kind)
            if not fault:
                return kind
            faults.append(f"{kind}: {fault}")
        raise InputError(f"model-written code needs a sandbox, and none works here ({'; '.join(faults)}). {_ADVICE}")

    def require(self) -> None:
        """Raises an `InputError`, which says what to do, unless a trial program runs."""
        _ = self.kind

    def run(
        self,
        program: str,
        stdin: str = "",
        *,
        files: Iterable[Path] = (),
        seconds: float = 10.0,
        memory: int = 2**30,
        output: int = 2**20,
    ) -> Result:
        """Runs Python source as `__main__`, once a core is free. Raises an `EngineError` if the sandbox itself fails.

        The program may compute for `seconds` and sleep as long again. It can read `files`, at their resolved paths.
        `memory` and `output` are in bytes.
        """
        if min(seconds, memory, output) <= 0:
            raise ValueError("the limits of a program must be above 0")
        return _run(self.kind, program, stdin, files, Limits(seconds, memory, output))


@cache
def _fault(kind: str) -> str:
    if os.name != "posix":
        return "it needs Linux or macOS"
    if kind != "none" and not seccomp_filter(isolated=True):
        return "it needs Linux on x86-64 or ARM64"
    try:
        with tempfile.NamedTemporaryFile() as private:
            result = _run(kind, _PROBE, private.name, (), Limits(10.0, 2**30, 2**16))
    except (EngineError, OSError) as error:
        return str(error)
    if result.exit != Exit.DONE:
        return "Python does not run in it: " + (result.stderr.strip().rpartition("\n")[2] or result.exit)
    return "" if kind == "none" or result.stdout == "False\n" else "it does not hide files"


def _run(kind: str, program: str, stdin: str, files: Iterable[Path], limits: Limits) -> Result:
    try:
        visible = view.visible(file.resolve(strict=True) for file in files)
        request = marshal.dumps(
            {
                "program": program,
                "namespaces": kind == "namespaces",
                "visible": visible,
                "links": view.LINKS,
                "packages": view.PACKAGES,
                "filter": seccomp_filter(isolated=kind != "none"),
                "seconds": limits.seconds,
                "wall_seconds": limits.wall_seconds,
                "memory": limits.memory,
                "scratch_bytes": SCRATCH_BYTES,
            }
        )
        feed = len(request).to_bytes(8) + request + stdin.encode(errors="replace")
        with _cores, tempfile.TemporaryDirectory(prefix="sparring-", ignore_cleanup_errors=True) as folder:
            home = folder if kind == "none" else "/tmp"
            return supervise(
                _command(kind, visible), {**_ENVIRONMENT, "HOME": home, "TMPDIR": home}, folder, feed, limits
            )
    except OSError as error:
        raise EngineError(f"the sandbox failed: {error}") from None


def _command(kind: str, visible: list[str]) -> list[str]:
    python = [view.INTERPRETER, "-BPSs", "-c", Path(__file__).with_name("guard.py").read_text(encoding="utf-8")]
    if kind != "bubblewrap":
        return python
    if not (bubblewrap := shutil.which("bwrap")):
        raise EngineError("bwrap is not installed")
    return [bubblewrap, *view.bubblewrap_options(visible, SCRATCH_BYTES), "--", *python]
