"""`sparring eval` and DeepEval's simulator, with both seats at one endpoint."""

import shutil
from statistics import median

from benchmarks.speed.bench import HERE, Bench, Result, ratios
from benchmarks.speed.slow_server import serve

CONVERSATIONS, EXCHANGES, AT_ONCE, LATENCY = 512, 8, 256, 0.05
_QUIET = {"DEEPEVAL_TELEMETRY_OPT_OUT": "1", "DEEPEVAL_DISABLE_DOTENV": "1", "DEEPEVAL_FILE_SYSTEM": "READ_ONLY"}


def measure(bench: Bench) -> list[Result]:
    ours, theirs, turns, out = [], [], 2 * CONVERSATIONS * EXCHANGES, bench.out / "endpoint"
    peer = [bench.peers / "deepeval/bin/python", HERE / "peers/deepeval_simulator.py"]
    with serve(LATENCY) as served:
        seats = [f"{seat}.{key}" for seat in ("target", "simulator") for key in ("model=slow", f"url={served.url}")]
        task = ["task=chatter", f"task.scenarios={CONVERSATIONS}", f"task.exchanges={EXCHANGES}", "delivery=game"]
        for _ in range(bench.repeats):
            shutil.rmtree(out, ignore_errors=True)
            bench.sparring(
                "eval", *task, *seats, "protocols=[sharded]", "runs=1", f"concurrency={AT_ONCE}", f"out={out}"
            )
            ours.append(served.rate(turns))
            bench.run(*peer, served.url, CONVERSATIONS, EXCHANGES, AT_ONCE, environment=_QUIET)
            theirs.append(served.rate(turns))
    detail = f"{median(ours):,.0f} turns/s against {median(theirs):,.0f}; the endpoint allows {AT_ONCE / LATENCY:,.0f}"
    return [
        Result(
            "`eval` through an endpoint",
            "DeepEval's `ConversationSimulator`",
            ratios(ours, theirs),
            least=3,
            detail=detail,
        )
    ]
