"""What a node is to run. It travels as JSON in the environment, so that no shell ever reads an override."""

import json
import os
from dataclasses import asdict, dataclass
from typing import Self

from sparring.rollout.errors import InputError

VERSION = 1
VARIABLE = "SPARRING_JOB"


@dataclass(frozen=True)
class Order:
    """`arguments` are those of `sparring`. `cpus` and `gpus` are each node's."""

    arguments: tuple[str, ...]
    nodes: int
    cpus: int
    gpus: int
    start_timeout: int

    def encoded(self) -> str:
        """One line of ASCII."""
        return json.dumps({"version": VERSION, **asdict(self)})

    @classmethod
    def received(cls) -> Self:
        try:
            given = json.loads(os.environ[VARIABLE])
            if (version := given.pop("version")) != VERSION:
                raise InputError(
                    f"the job has format version {version}, but the Sparring on this node reads version {VERSION}; "
                    "launch it with the same release"
                )
            return cls(**given | {"arguments": tuple(given["arguments"])})
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"{VARIABLE} does not hold a job that `sparring launch` wrote") from None
