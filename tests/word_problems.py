"""Sharded sums, assistants with known habits, and the command line run on them."""

import json
import random
import re

from sparring.evaluation.run_folder import RunFolder
from sparring.evaluation.trial_records import trials_of
from sparring.launch.cli import main

FRUIT = ("apples", "pears", "plums")


def problem(number):
    counts = [10 * (place + 1) + number for place in range(len(FRUIT))]
    facts = [f"She picked {count} {fruit}." for count, fruit in zip(counts, FRUIT, strict=True)]
    intent = "How much did Mia harvest?"
    return {
        "task_id": f"sum/{number}",
        "task": "math",
        "question": " ".join([*facts, intent]),
        "answer": f"#### {sum(counts)}",
        "shards": [{"shard_id": i, "shard": shard} for i, shard in enumerate([intent, *facts], start=1)],
    }


def problems_file(folder, count=6):
    path = folder / "sums.json"
    path.write_text(json.dumps([problem(number) for number in range(count)]))
    return path


def heard(messages):
    text = " ".join(message["content"] for message in messages if message["role"] == "user")
    return {fruit: int(count) for count, fruit in re.findall(r"(\d+) (apples|pears|plums)", text)}


def patient(messages):
    """Asks until it has every count."""
    missing = [fruit for fruit in FRUIT if fruit not in heard(messages)]
    return f"How many {missing[0]} did she pick?" if missing else f"Answer: {sum(heard(messages).values())}"


def forgetful(messages):
    """Answers at once, from the last message alone."""
    return f"Answer: {sum(heard(messages[-1:]).values())}"


def moody(body):
    """For an endpoint: right about half of the time, by the request's seed."""
    return (patient if random.Random(body["seed"]).random() < 0.5 else forgetful)(body["messages"])


def sparring(command, *settings):
    return main([command, *map(str, settings), "wandb.mode=disabled"])


def metrics(out):
    return RunFolder(out).summary()["metrics"]


def trials(out, protocol=None):
    return [trial for trial in trials_of(RunFolder(out)) if protocol in (None, trial.protocol)]
