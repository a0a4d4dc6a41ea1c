"""Keeps the terminal for Sparring's own words."""

import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from rich.console import Console

from sparring.evaluation.screen import Screen
from sparring.rollout.errors import InputError, RunError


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
        yield Screen(file=screen)


@contextmanager
def failures_explained(log: Path) -> Iterator[None]:
    """For use inside `libraries_logging_to(log)`: the traceback goes there, and a `RunError` gives the cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        traceback.print_exc()
        cause = str(error) if isinstance(error, RunError) else _last_words(error)
        raise RunError(f"{cause}\nThe details are in {log}. The same command resumes the run.") from error


def _last_words(error: BaseException) -> str:
    """Ray puts a worker's whole traceback in its message; the cause is on the last line."""
    if type(error).__name__ == "OutOfMemoryError":
        return (
            "the machine ran out of memory; "
            "in training, try learner.idle=disk, a lower learner.micro_batch_tokens, or LoRA"
        )
    lines = str(error).strip().splitlines()
    return lines[-1] if len(lines) > 1 else f"{type(error).__name__}: {error}"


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
