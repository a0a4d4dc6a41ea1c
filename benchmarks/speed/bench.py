"""What each measurement is given, and what it gives."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Result:
    """`values` has one entry a repeat. Their median should be at `least` or at `most` that, if either is given."""

    work: str
    against: str
    values: Sequence[float]
    unit: str = "x"
    least: float | None = None
    most: float | None = None
    detail: str = ""

    def cells(self) -> list[str]:
        middle, aim = median(self.values), ""
        if self.least is not None:
            aim = f"at least {self.least:,g}{self.unit}: {'met' if middle >= self.least else 'MISSED'}"
        if self.most is not None:
            aim = f"at most {self.most:,g}{self.unit}: {'met' if middle <= self.most else 'MISSED'}"
        spread = f"{_short(middle)}{self.unit} [{_short(min(self.values))}, {_short(max(self.values))}]"
        return [self.work, self.against, spread, aim, self.detail]


@dataclass(frozen=True)
class Bench:
    out: Path
    peers: Path
    model: str
    device: str
    dtype: str
    repeats: int

    def run(self, *command: object, environment: Mapping[str, str] | None = None) -> int:
        """Runs it to its end, with its output in the log, and gives its peak memory in KiB."""
        with (self.out / "bench.log").open("ab") as log:
            child = subprocess.Popen(
                [*map(str, command)], stdout=log, stderr=log, env={**os.environ, **(environment or {})}
            )
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed; see {self.out / 'bench.log'}")
        return usage.ru_maxrss

    def sparring(self, command: str, *settings: object) -> int:
        return self.run(sys.executable, "-m", "sparring", command, "-cd", HERE, "wandb.mode=disabled", *settings)


def ratios(tops: Sequence[float], bottoms: Sequence[float]) -> list[float]:
    return [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
