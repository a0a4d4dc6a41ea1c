"""Makes the plan's runs, several at once. Each one's output goes to a log beside its folder."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from benchmarks.proof.plan import HERE, Run
from sparring.launch.processes import usable_cores

_DONE = "arguments.json"


def carry_out_all(runs: Sequence[Run], jobs: int) -> int:
    """Starts each as soon as it can, the earliest first. Returns how many are left unfinished."""
    done = {None, *(run.out for run in runs if _is_done(run))}
    waiting, threads = [run for run in runs if run.out not in done], max(1, usable_cores() // jobs)
    running: dict[Future[bool], Path] = {}
    with ThreadPoolExecutor(jobs) as pool:
        while True:
            for run in [run for run in waiting if run.after in done][: jobs - len(running)]:
                waiting.remove(run)
                running[pool.submit(_carry_out, run, threads)] = run.out
            if not running:
                return sum(run.out not in done for run in runs)
            for ended in wait(running, return_when=FIRST_COMPLETED).done:
                out = running.pop(ended)
                done |= {out} if ended.result() else set()


def _is_done(run: Run) -> bool:
    if not (done := run.out / _DONE).exists():
        return False
    if json.loads(done.read_text()) != list(run.settings):
        raise SystemExit(f"{run.out} was run with other arguments, which {done} has; choose another folder")
    return True


def _carry_out(run: Run, threads: int) -> bool:
    """A finished run loses its checkpoints, which would take over 100 GB in all."""
    common = ["--config-dir", str(HERE), f"out={run.out}", "wandb.mode=disabled"]
    command = [sys.executable, "-m", "sparring", "train", *common, *run.settings]
    run.out.parent.mkdir(parents=True, exist_ok=True)
    log = run.out.with_name(f"{run.out.name}.log")
    with log.open("a") as output:
        environment = {"OMP_NUM_THREADS": str(threads), **os.environ}
        code = subprocess.call(command, stdout=output, stderr=output, env=environment)
    if not code:
        (run.out / _DONE).write_text(json.dumps(run.settings))
        shutil.rmtree(run.out / "checkpoints", ignore_errors=True)
    print(f"{run.out} failed: see {log}" if code else f"{run.out} is done", flush=True)
    return not code
