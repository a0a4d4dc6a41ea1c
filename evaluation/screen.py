"""Output whose reader may leave, as `head` does. The command goes on, and its exit code keeps its meaning."""

import os
import sys
from pathlib import Path
from typing import IO

from rich.console import Console


class Screen(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True
        _discard(self.file)


def show(text: str, *, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        _discard(stream)


def _discard(stream: IO[str]) -> None:
    """What is left in its buffer would fail again when it is closed."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
