"""The conversations of an `eval`, `score` or `train` run, as candidates."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from sparring.evaluation.finished import MEASURING, fingerprint
from sparring.evaluation.logs import read_messages
from sparring.evaluation.run_folder import CONFIG, RunFolder
from sparring.evaluation.trial_records import STAGE, trials_of
from sparring.launch.failures.sieve import Candidate, has_passed
from sparring.launch.failures.sources import Sources, fingerprint_of
from sparring.launch.run_config import stored_config
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.schedule import Scenarios
from sparring.rollout.errors import InputError
from sparring.tasks.base import Split
from sparring.tasks.failures.stored import Source, read_failures
from sparring.tasks.trials import Trial

log = logging.getLogger("sparring")

_FAILURES_TASK = ("sparring.launch.failures:Failures", "sparring.launch.failures.task:Failures")
_TRAINING_STAGES = {  # the newest model's first, so that `limit` keeps those
    "after": Split.HELD_OUT,
    "personas": Split.HELD_OUT,
    "train": Split.TRAIN,
    "probe": Split.TRAIN,
    "warmed": Split.HELD_OUT,
    "before": Split.HELD_OUT,
}

_Lookup = Callable[[Candidate, Split], Candidate]
"""Adds what checks a candidate, if it knows. The split is the one that its scenario is likelier to be in."""


def run_candidates(run: RunFolder, sources: Sources) -> Iterator[Candidate]:
    stored = stored_config(run)
    if stored is None or stored["command"] not in MEASURING:
        raise InputError(f"data={run.path} is not the folder of a `sparring eval`, `score` or `train` run")
    if run.summary() is None:
        log.warning("The run in %s has not finished, so only a part of it is read.", run.path)
    lookups = list(_lookups(run, stored, sources))
    for trial, split in _trials(run, stored):
        candidate = Candidate(trial, f"{run.path}, conversation {trial.conversation.id}")
        for lookup in lookups:
            if not (has_passed(trial) or candidate.source or candidate.expected):
                candidate = lookup(candidate, split)
        yield candidate


def _trials(run: RunFolder, stored: Mapping[str, Any]) -> Iterator[tuple[Trial, Split]]:
    if stored["command"] == "train":
        return ((trial, split) for stage, split in _TRAINING_STAGES.items() for trial in trials_of(run, stage))
    latest = {trial.key: trial for trial in trials_of(run, STAGE)}  # an earlier one failed, and was played again
    split = Split.TRAIN if stored.get("split") == "train" else Split.HELD_OUT
    return ((trial, split) for trial in sorted(latest.values(), key=lambda one: (one.run, one.scenario, one.key)))


def _lookups(run: RunFolder, stored: Mapping[str, Any], sources: Sources) -> Iterator[_Lookup]:
    """In the order in which `score` tries them."""
    scored, task = stored["command"] == "score", stored.get("task")
    data = stored.get("reference" if scored else "data")
    if not isinstance(task, dict):
        raise InputError(f"{run.path / CONFIG} does not say which task was played")
    if task.get("class") in _FAILURES_TASK:
        yield _in_failures(str(data))
    elif not scored or data or stored.get("format") == "sparring":
        yield _in_task(run, stored, data, sources)
    if scored and stored.get("format") == "messages":
        yield _in_log(stored["data"], stored.get("fields"))


def _in_task(run: RunFolder, stored: Mapping[str, Any], data: str | None, sources: Sources) -> _Lookup:
    finder = sources.finder(stored["task"], data, str(run.path / CONFIG))
    changed = f"{sources.located(data) or 'the task'} has changed since the run in {run.path}"
    played = Checkpoints(run).state.task
    if played and played != Scenarios(finder.task, 0).fingerprint():
        raise InputError(f"{changed}: it gives other scenarios")
    known = (run.summary() or {}).get("fingerprints", {})

    def lookup(candidate: Candidate, likelier: Split) -> Candidate:
        name, found = candidate.trial.scenario, False
        for split, scenario in finder.named(name, likelier):
            if known.get(name) in (None, fingerprint(scenario.single_turn)):
                source = Source(stored["task"], sources.located(data), split, fingerprint_of(scenario))
                return replace(candidate, trial=replace(candidate.trial, scenario=scenario.id), source=source)
            found = True
        if found:
            raise InputError(f"{changed}: the scenario {name!r} is not the one that was played")
        return replace(candidate, unchecked=f"no_checker: the task has no scenario {name!r} that a rule can score")

    return lookup


def _in_failures(data: str) -> _Lookup:
    """What fails again keeps its first source."""
    failures = {failure.id: failure for failure in read_failures(data)}

    def lookup(candidate: Candidate, likelier: Split) -> Candidate:
        if (first := failures.get(candidate.trial.scenario)) is None:
            return replace(candidate, unchecked=f"no_checker: {data} no longer holds this failure")
        trial = replace(candidate.trial, scenario=first.scenario)
        return replace(candidate, trial=trial, source=first.source, expected=first.expected)

    return lookup


def _in_log(data: str, fields: Mapping[str, str] | None) -> _Lookup:
    """A run of `score` does not store the expected answers."""
    logged = {recorded.trial.key: recorded for recorded in read_messages(data, fields)}

    def lookup(candidate: Candidate, likelier: Split) -> Candidate:
        recorded = logged.get(candidate.trial.key)
        if recorded is None or _texts(recorded.trial) != _texts(candidate.trial):
            raise InputError(f"{data} has changed since it was scored: it no longer holds {candidate.place}")
        answers = () if recorded.expected is None else (recorded.expected, *recorded.also_accepted)
        return replace(candidate, expected=answers)

    return lookup


def _texts(trial: Trial) -> list[str]:
    return [turn.text for turn in trial.conversation.turns]
