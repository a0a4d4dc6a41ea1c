"""The scenarios of `sharded`, and their split."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from sparring.rollout.conversation import Turn
from sparring.rollout.errors import InputError
from sparring.rollout.seeds import derive_seed
from sparring.tasks.base import Scenario, Split
from sparring.tasks.sharded.problems import Checker, Problem, read_problems
from sparring.tasks.verbatim import BRIEF, VerbatimTask

log = logging.getLogger("sparring")

_ACKNOWLEDGEMENT = "Go on."
_HASHES = 2**63  # the range of `derive_seed`


class Sharded(VerbatimTask):
    """About `held_out` of the problems in `data` are kept from training, or else those in the file `held_out_data`.

    A hash of its question decides a problem's split, so the seed, the order of the records and the file's other
    problems do not move it. The exception: a split that would be empty takes the nearest problem from the other.
    """

    def __init__(self, data: str | Path, held_out: float = 0.1, held_out_data: str | Path | None = None) -> None:
        if isinstance(held_out, bool) or not isinstance(held_out, int | float) or not 0 <= held_out <= 1:
            raise InputError(f"task.held_out is {held_out!r}, but it must be a share from 0 to 1")
        problems = _read("task.data", data)
        held = _share(problems, held_out) if held_out_data is None else _read("task.held_out_data", held_out_data)
        held_hashes = set(map(_hash, held))
        train = [problem for problem in problems if _hash(problem) not in held_hashes]
        if not train:
            log.warning("%s: both splits hold the same problems, so after training none of them is unseen", data)
        elif held_out_data is not None and (shared := len(problems) - len(train)):
            log.warning("%s: %d problem(s) are also in %s, and are not trained on", data, shared, held_out_data)
        self._problems = {Split.TRAIN: train or problems, Split.HELD_OUT: held}

    def size(self, split: Split) -> int:
        return len(self._problems[split])

    def scenario(self, split: Split, index: int) -> Scenario:
        problem = self._problems[split][index]
        return Scenario(
            id=f"{split}/{problem.id}",  # two files may use one `task_id` for different problems
            facts=problem.shards,
            answer=problem.checker,
            system=problem.checker.system,
            brief=BRIEF,
            full=problem.checker.question,
        )

    def score(self, scenario: Scenario, reply: str) -> float:
        return _checker(scenario).score(reply)

    def leaks(self, scenario: Scenario, words: str) -> bool:
        return _checker(scenario).leaks(words)

    def demonstrate(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        return _checker(scenario).solution() if self.complete(scenario, turns) else _ACKNOWLEDGEMENT


def _checker(scenario: Scenario) -> Checker:
    checker: Checker = scenario.answer
    return checker


def _read(option: str, path: object) -> list[Problem]:
    if not isinstance(path, str | Path) or not str(path).strip():
        raise InputError(f"{option} is {path!r}, but it must be the path of a file of sharded problems")
    return sorted(read_problems(path), key=lambda problem: (_hash(problem), problem.id))


def _hash(problem: Problem) -> int:
    """The same for copies of a problem that differ in id, sharding, case, spacing or punctuation."""
    return derive_seed("sharded", *re.findall(r"\w+", unicodedata.normalize("NFKC", problem.checker.question).lower()))


def _share(problems: Sequence[Problem], share: float) -> list[Problem]:
    hashes = sorted(set(map(_hash, problems)))
    count = max(1, min(sum(value < share * _HASHES for value in hashes), len(hashes) - 1))
    return [problem for problem in problems if _hash(problem) <= hashes[count - 1]]
