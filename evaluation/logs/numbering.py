"""Gives each recorded conversation a run number, and an id of its own."""

import logging
from collections import Counter
from pathlib import Path

log = logging.getLogger("sparring")


class Numbering:
    def __init__(self) -> None:
        self._runs: Counter[tuple[str, str]] = Counter()
        self._ids: Counter[str] = Counter()

    def take(self, protocol: str, scenario: str, recorded_id: str) -> tuple[int, str]:
        run = self._runs[protocol, scenario]
        self._runs[protocol, scenario] += 1
        wanted = recorded_id or f"{protocol}/{scenario}/{run}"
        self._ids[wanted] += 1
        return run, wanted if self._ids[wanted] == 1 else f"{wanted}#{self._ids[wanted]}"

    def warn_of_repeats(self, path: str | Path) -> None:
        if repeated := [name for name, count in self._ids.items() if count > 1]:
            log.warning("%s: %d id(s) are repeated, first %r; every record counts", path, len(repeated), repeated[0])
