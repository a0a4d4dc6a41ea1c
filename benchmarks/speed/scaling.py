"""Ten times the conversations, and ten times the turns."""

import shutil
import sys
from collections.abc import Callable
from statistics import median

from benchmarks.speed.bench import HERE, Bench, Result, ratios
from benchmarks.speed.idle_engines import IdleEngine, play, template_of
from benchmarks.speed.manager import seconds

CONVERSATIONS, EXCHANGES, EVALUATED = 256, 8, 500


def measure(bench: Bench) -> list[Result]:
    # Before this process grows, since a child's peak starts from its parent's.
    memory = [
        _memory(bench, "playing", _playing, CONVERSATIONS * 2),
        _memory(bench, "a whole `eval`", _evaluating, EVALUATED),
    ]
    engine, sizes = IdleEngine(template_of(bench.model)), ((1, 1), (10, 1), (1, 10))
    seconds(engine, CONVERSATIONS, EXCHANGES, seed=-1)
    times = [
        [
            seconds(engine, more * CONVERSATIONS, longer * EXCHANGES, 3 * repeat + at)
            for at, (more, longer) in enumerate(sizes)
        ]
        for repeat in range(bench.repeats)
    ]
    usual, many, long = zip(*times, strict=True)
    return [
        Result("Ten times the conversations: time", f"{CONVERSATIONS}", ratios(many, usual), most=11),
        Result("Ten times the turns: time", f"{EXCHANGES} a seat", ratios(long, usual), most=11),
        *memory,
    ]


def _memory(bench: Bench, work: str, peak: Callable[[Bench, int], int], usual: int) -> Result:
    small, large = ([peak(bench, size) for _ in range(bench.repeats)] for size in (usual, 10 * usual))
    detail = f"{median(large) / 1024:.0f} MiB against {median(small) / 1024:.0f}"
    return Result(
        f"Ten times the conversations: memory of {work}", f"{usual}", ratios(large, small), most=1.1, detail=detail
    )


def _playing(bench: Bench, conversations: int) -> int:
    return bench.run(sys.executable, "-m", __name__, bench.model, conversations)


def _evaluating(bench: Bench, conversations: int) -> int:
    shutil.rmtree(out := bench.out / "scaling", ignore_errors=True)
    played = ["task=chatter", f"task.scenarios={conversations}", "protocols=[sharded]", "runs=1"]
    return bench.sparring("eval", *played, f"target.function={HERE / 'chatter.py'}:reply", f"out={out}")


if __name__ == "__main__":
    play(IdleEngine(template_of(sys.argv[1])), int(sys.argv[2]), exchanges=2)
