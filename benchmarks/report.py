"""Times and sizes an evaluation's report: python -m benchmarks.report [--conversations 10000] [--words 150]"""

import argparse
import random
import string
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path

from sparring.evaluation.figures import summarize
from sparring.evaluation.report import archive, write_report
from sparring.evaluation.run_folder import CONVERSATIONS, RunFolder
from sparring.evaluation.trial_records import trial_to_record, trials_of
from sparring.rollout.conversation import Seat
from tests.evaluation.browser import chromium
from tests.evaluation.synthetic_eval import trials

VOCABULARY = 5000
READY = "#transcripts[aria-busy=false]"


def write_run(folder: RunFolder, conversations: int, words: int) -> None:
    """Each reply is padded with made-up words at Zipf's frequencies. No phrase repeats, so they pack badly."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    for trial in islice(trials(scenarios=conversations), conversations):
        turns = tuple(
            replace(turn, text=" ".join([*rng.choices(vocabulary, cum_weights=weights, k=words), turn.text]))
            if turn.speaker is Seat.TARGET
            else turn
            for turn in trial.conversation.turns
        )
        padded = replace(trial, conversation=replace(trial.conversation, turns=turns))
        folder.append_conversations([trial_to_record(padded)], sync=False)
    figures = summarize(trials_of(folder), protocols=None, multi_turn="sharded", single_turn="full")
    folder.write_summary({"command": "eval"} | figures)


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"| {name} | {time.perf_counter() - start:.2f} s |")


def measure_writing(folder: RunFolder) -> Path:
    with timed("write the page"):
        report = write_report(folder)
    tracemalloc.start()  # it slows Python, so it gets a pass of its own
    write_report(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sizes = {"Python's peak allocation": peak}
    sizes |= {path.name: path.stat().st_size for path in (folder.path / CONVERSATIONS, report)}
    for name, size in sizes.items():
        print(f"| {name} | {size / 1e6:.1f} MB |")
    packed = archive.pack(folder, ())
    print(f"| conversations without their text | {packed.left_out.total() if packed else 0} |")
    return report


def measure_reading(report: Path) -> None:
    with chromium() as browser:
        tab = browser.new_page()
        with timed("open, to the first transcript"):
            tab.goto(report.as_uri())
            tab.wait_for_selector(READY)
        with timed("filter to the failures"):
            tab.check("[name=failures]")
            tab.wait_for_selector(READY)
        with timed("search all text"):
            tab.fill("[name=query]", "17 gloves")
            tab.wait_for_selector(READY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=10_000)
    parser.add_argument("--words", type=int, default=150, help="added to each reply")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as path:
        folder = RunFolder(Path(path))
        write_run(folder, options.conversations, options.words)
        print(f"| {options.conversations:,} conversations | |\n|---|---|")
        measure_reading(measure_writing(folder))


if __name__ == "__main__":
    main()
