"""`sparring generate method=failures`: from a run or a log to failures.jsonl."""

import inspect
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from sparring.evaluation.config import GenerateConfig
from sparring.evaluation.run_folder import CONVERSATIONS, RunFolder, write_atomically
from sparring.evaluation.screen import Screen
from sparring.evaluation.terminal import literal
from sparring.launch.failures.from_log import log_candidates
from sparring.launch.failures.from_run import run_candidates
from sparring.launch.failures.sieve import Candidate, Sieve
from sparring.launch.failures.sources import Sources
from sparring.launch.quiet import warnings_sent_to
from sparring.launch.run_config import check_folder, stored_config, write_config
from sparring.launch.seats import absolute
from sparring.rollout.errors import InputError, RunError
from sparring.tasks.base import Split
from sparring.tasks.dialogues.corpus import CHANGES
from sparring.tasks.failures.stored import FAILURES, as_lines, to_record

REJECTED = "rejected.jsonl"

_OF_SOURCES = tuple(inspect.signature(Sources).parameters)


def mine(config: GenerateConfig) -> dict[str, Any]:
    if config.data is None:
        raise InputError("method=failures needs the conversations: add data=RUN, or data=FILE for a log")
    data, run = absolute(config.data), RunFolder(absolute(config.out))
    config = replace(config, data=str(data), out=str(run.path))
    if data in (run.path, run.path / FAILURES, run.path / REJECTED):
        raise InputError(f"data={data} would be overwritten; choose another out")
    settings = _source_settings(config.task)
    sieve, changes, notices = Sieve(Sources(**settings)), Counter[str](), list[str]()
    with run.lock():
        _check_folder(run, config)
        with warnings_sent_to(notices.append):
            for candidate in _candidates(data, config, sieve.sources, changes):
                sieve.add(candidate)
                if len(sieve.kept) == config.limit:
                    break
        write_config(run, config)
        write_atomically(run.path / FAILURES, as_lines(map(to_record, sieve.kept.values())))
        write_atomically(run.path / REJECTED, as_lines(sieve.rejected))
        summary = {
            "command": "generate",
            "metrics": _metrics(sieve, changes),
            "warnings": [*notices, *_doubts(sieve)],
            "next": _next_commands(run, settings) if sieve.kept else [],
            "sha256": _digest(run),
        }
        run.write_summary(summary)
    _tell(summary, run)
    if not sieve.kept:
        cause = f"{run.path / REJECTED} gives the reason for each" if sieve.rejected else "none is known to have failed"
        raise RunError(f"no conversation was kept; {cause}")
    return summary


def _source_settings(task: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := sorted(task.keys() - {*_OF_SOURCES}):
        known = ", ".join(f"task.{key}" for key in _OF_SOURCES)
        raise InputError(f"task.{unknown[0]} does not apply: method=failures uses the run's own task, and has {known}")
    moved = {"source_data": str(absolute(str(task["source_data"])))} if task.get("source_data") else {}
    return {**task, **moved}


def _check_folder(run: RunFolder, config: GenerateConfig) -> None:
    check_folder(run, config, resuming=False)
    if (stored := stored_config(run)) and stored.get("method") != "failures":
        raise InputError(f"out={run.path} holds sharded questions; choose another folder")
    if (run.path / FAILURES).exists() and _digest(run) != (run.summary() or {}).get("sha256"):
        raise InputError(f"{run.path / FAILURES} has been edited, and would be overwritten; choose another out")


def _digest(run: RunFolder) -> str:
    return sha256((run.path / FAILURES).read_bytes()).hexdigest()


def _candidates(data: Path, config: GenerateConfig, sources: Sources, changes: Counter[str]) -> Iterator[Candidate]:
    folder = data.parent if data.name == CONVERSATIONS and stored_config(RunFolder(data.parent)) else data
    if folder.is_dir():
        return run_candidates(RunFolder(folder), sources)
    return log_candidates(config.corpus_at(str(data)), changes)


def _metrics(sieve: Sieve, changes: Counter[str]) -> dict[str, int]:
    reasons = Counter(record["reason"].partition(":")[0] for record in sieve.rejected)
    return {
        "conversations": sieve.counts.total() + len(sieve.kept) + len(sieve.rejected),
        "passed": sieve.counts["passed"],
        "unscored": sieve.counts["unscored"],
        "kept": len(sieve.kept),
        "scenarios": len({failure.scenario for failure in sieve.kept.values()}),
        **{f"rejected/{reason}": count for reason, count in sorted(reasons.items())},
        **{f"read/{change}": count for change, count in sorted(changes.items()) if count},
    }


def _doubts(sieve: Sieve) -> Iterator[str]:
    if count := sieve.counts["unscored"]:
        yield f"{count} conversation(s) have neither a score nor an expected answer, so none is known to have failed."
    sources = [failure.source for failure in sieve.kept.values() if failure.source]
    if count := sum(source.split is Split.HELD_OUT for source in sources):
        yield f"{count} failure(s) come from the task's held-out split. Training on them spoils it as a test."


def _next_commands(run: RunFolder, settings: Mapping[str, Any]) -> list[str]:
    values = {key: f"[{','.join(value)}]" if isinstance(value, list) else value for key, value in settings.items()}
    shared = ["task=failures", f"data={run.path / FAILURES}", *(f"task.{key}={one}" for key, one in values.items())]
    return [
        shlex.join(["sparring", "eval", *shared, "target.model=NAME", "target.url=URL", f"out={run.path}-eval"]),
        shlex.join(["sparring", "train", *shared, "user=scripted", "target.model=DIR", f"out={run.path}-train"]),
    ]


def _tell(summary: Mapping[str, Any], run: RunFolder) -> None:
    metrics = summary["metrics"]
    lines = [f"Kept {metrics['kept']} of {metrics['conversations']} conversations: {run.path / FAILURES}"]
    lines.append(f"  {metrics['passed']} passed")
    for name, count in metrics.items():
        kind, _, key = name.partition("/")
        if key:
            lines += [f"  {count} rejected as {key}" if kind == "rejected" else f"  {CHANGES.get(key, key)}: {count}"]
    lines += [f"Warning: {warning}" for warning in summary["warnings"]]
    lines += [f"Next: {command}" for command in summary["next"]]
    for line in lines:
        Screen().print(literal(line), soft_wrap=True)
