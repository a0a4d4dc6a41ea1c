"""How long the command line takes to help, and to refuse."""

import subprocess
import sys
import time

from benchmarks.speed.bench import Bench, Result


def measure(bench: Bench) -> list[Result]:
    def seconds(code: int, *arguments: str) -> float:
        began = time.monotonic()
        ended = subprocess.run([sys.executable, "-m", "sparring", *arguments], capture_output=True, check=False)
        assert ended.returncode == code, ended.stderr
        return time.monotonic() - began

    repeats, out = range(bench.repeats), f"out={bench.out / 'refused'}"
    errors = ("target.lr=-1", "task.turns=1")  # one that the schema finds, and one that the task does
    refusals = [max(seconds(2, "train", error, out) for error in errors) for _ in repeats]
    return [
        Result("`sparring --help`", "", [seconds(0, "--help") for _ in repeats], " s", most=1),
        Result("A config error", "", refusals, " s", most=3),
    ]
