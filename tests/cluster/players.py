"""Targets for `sparring eval` that need no model, so that a job's own workings can be tested in seconds."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

AWKWARD = """two  words, 'single' "double" $(touch hacked) `touch hacked` $HOME $$ \\n ; & | # %j é\nsecond line"""


def evaluation(player):
    data = f"task.class={Path(__file__).parents[1]}/coin_task.py:Coin"
    small = ["limit=1", "runs=1", "concurrency=1", "wandb.mode=disabled"]
    return ["command=eval", data, f"target.function={__file__}:{player}", *small]


def witness(messages):
    Path("environment.json").write_text(json.dumps(dict(os.environ)))
    return "red"


def doomed(messages):
    os.kill(os.getpid(), signal.SIGKILL)


def doomed_parent(messages):
    Path("orphan").write_text(str(subprocess.Popen(["sleep", "3600"], start_new_session=True).pid))
    doomed(messages)


def doomed_once(messages):
    """In the last member of an array."""
    if os.environ["SLURM_ARRAY_TASK_ID"] == os.environ["SLURM_ARRAY_TASK_MAX"] and not Path("died").exists():
        Path("died").touch()
        doomed(messages)
    return "red"


def held(messages):
    """Answers once the test lets it."""
    Path("asked").touch()
    while not Path("answer").exists():
        time.sleep(0.1)
    return "red"
