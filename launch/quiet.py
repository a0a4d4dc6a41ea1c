"""Keeps the terminal for Sparring's own words."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from rich.console import Console


@contextmanager
def libraries_logging_to(path: Path) -> Iterator[Console]:
    """Sends all output to `path`, that of C code and child processes too, and yields a console on the real one."""
    with ExitStack() as cleanup:
        log = cleanup.enter_context(path.open("a", buffering=1, encoding="utf-8", errors="backslashreplace"))
        screen, encoding = sys.stdout, getattr(sys.stdout, "encoding", None)
        if screen is sys.__stdout__:  # a notebook's or a test's stream does not go through the descriptor
            screen = cleanup.enter_context(os.fdopen(os.dup(1), "w", encoding=encoding, errors="replace"))
        for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
            stream.flush()
            saved = os.dup(descriptor)
            cleanup.callback(os.close, saved)
            cleanup.callback(os.dup2, saved, descriptor)
            os.dup2(log.fileno(), descriptor)
        # Libraries keep the stream that they find on import, so it must stay usable after the log is closed.
        cleanup.enter_context(redirect_stdout(sys.__stdout__))
        cleanup.enter_context(redirect_stderr(sys.__stderr__))
        cleanup.callback(sys.stdout.flush)
        yield Console(file=screen)


@contextmanager
def warnings_sent_to(receive: Callable[[str], None]) -> Iterator[None]:
    """Passes on what Sparring's own modules log as warnings."""

    class Forwarder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            receive(record.getMessage())

    handler = Forwarder(logging.WARNING)
    logging.getLogger("sparring").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("sparring").removeHandler(handler)
