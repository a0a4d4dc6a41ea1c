"""The script that runs an answer in the sandbox, and writes a line of JSON for each input: what the answer gave.

It is never told the expected outputs, so an answer that takes it over gains nothing.
"""

import __future__

import io
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

# LiveCodeBench's answers may use these without importing them. Later names hide earlier ones.
_MODULES = "string re datetime collections heapq bisect copy math random statistics itertools functools operator io"
_MODULES += " sys json"
_PRELUDE = "".join(f"from {name} import *\n" for name in f"{_MODULES} builtins typing".split())
_PRELUDE += "".join(f"import {name}\n" for name in _MODULES.split())


class _Discard(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


def _load(pieces: list[tuple[str, bool]], name: str) -> dict[str, Any]:
    module = sys.modules[name] = type(sys)(name)
    exec(_PRELUDE, vars(module))
    flags = 0
    for source, needed in pieces:
        if source.startswith("from __future__ import annotations"):
            flags = __future__.annotations.compiler_flag
        with suppress(*(() if needed else (Exception, SystemExit))):
            exec(compile(source, "<answer>", "exec", flags), vars(module))
    return vars(module)


def _run_script(pieces: list[tuple[str, bool]], text: str) -> str:
    """The script gets real descriptors 0 and 1, since `open(0)` and `os.write(1, ...)` are common in contests."""
    Path("input").write_text(text, encoding="utf-8")
    _redirect(0, "input", os.O_RDONLY)
    _redirect(1, "output", os.O_WRONLY | os.O_TRUNC)
    sys.stdin, sys.stdout = os.fdopen(0, "r", closefd=False), os.fdopen(1, "w", closefd=False)
    with suppress(SystemExit):
        _load(pieces, "__main__")
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()
    with suppress(ValueError):  # the script has closed it
        sys.stdout.flush()
    return Path("output").read_text(encoding="utf-8", errors="replace")


def _redirect(descriptor: int, name: str, flags: int) -> None:
    opened = os.open(name, flags | os.O_CREAT, 0o600)
    if opened != descriptor:
        os.dup2(opened, descriptor)
        os.close(opened)


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, fractions, decimals and deques."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value).__name__ == "deque":
        return list(value)
    return int(value) if value == int(value) else float(value)


def _caller(request: dict[str, Any]) -> Callable[[Any], Any]:
    form, name = request["form"], request["name"]
    if form == "script":
        return partial(_run_script, request["pieces"])
    names = _load(request["pieces"], "answer")
    if form == "method":
        shared = names["Solution"]() if request["official"] else None
        return lambda arguments: getattr(names["Solution"]() if shared is None else shared, name)(*arguments)
    function = partial(names[name], None) if form == "orphan" else names[name]
    return lambda arguments: function(*arguments)


def main(source: TextIO, results: TextIO) -> None:
    request = json.loads(source.readline())
    _redirect(0, "input", os.O_RDONLY)
    _redirect(1, "output", os.O_WRONLY)
    sys.stdin, sys.stdout, sys.stderr = io.StringIO(), _Discard(), _Discard()
    sys.setrecursionlimit(50_000)
    signal.setitimer(signal.ITIMER_PROF, request["seconds"])  # it kills, so `except:` cannot catch it
    call = _caller(request)
    for line in source:
        arguments = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, request["seconds"])
        value = call(arguments)
        text = json.dumps(value, default=_plain)
        if request["official"] and json.loads(text) != (list(value) if isinstance(value, tuple) else value):
            return  # the official scorer compares the object itself, and this one equals no JSON value
        print(text, file=results, flush=True)


if __name__ == "__main__":
    main(os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w"))
