"""The preStop hook of a RayJob's pods. It returns once the driver has saved its work, and only then does Ray stop."""

import fcntl
import logging
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sparring.launch.cluster.network import listens
from sparring.launch.cluster.order import VARIABLE

_ON_THE_HEAD = {"node:__internal_head__": 0.001}


@contextmanager
def drainable() -> Iterator[None]:
    """Lets `stop_agent` find this process. The lock shows that the number in the file is still its own."""
    with _pid_file().open("w") as file:
        print(os.getpid(), file=file, flush=True)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def stop_agent() -> None:
    with suppress(FileNotFoundError, ProcessLookupError), _pid_file().open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            os.kill(int(file.read()), signal.SIGTERM)
            fcntl.flock(file, fcntl.LOCK_SH)


def main() -> None:
    if VARIABLE in os.environ:  # only the head's pod has it
        stop_agent()
    elif listens(address := os.environ["RAY_ADDRESS"]):
        import ray

        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        with suppress(ray.exceptions.RayError):  # the head has gone meanwhile, and the driver with it
            ray.get(ray.remote(num_cpus=0, resources=_ON_THE_HEAD, max_retries=0)(stop_agent).remote())


def _pid_file() -> Path:
    return Path(tempfile.gettempdir(), "sparring-agent.pid")


if __name__ == "__main__":
    main()
