"""Outlives a driver that is killed, to end its processes and remove its temporary folder, which is the argument.

Each line of input lists the processes as they are now. The input ends when the driver does.
"""

import json
import shutil
import signal
import sys
from contextlib import suppress

import psutil


def sweep() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    known, doomed = [], []
    for line in sys.stdin:
        with suppress(ValueError):
            known = json.loads(line)
    for pid, born in known:
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).create_time() == born:  # an id may be used again
                doomed += [process, *process.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    for folder in sys.argv[1:]:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sweep()
