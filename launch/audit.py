"""`sparring audit`: from a config to its summary."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.evaluation.audit import exhibits
from sparring.evaluation.audit.bootstrap import Figures
from sparring.evaluation.audit.calibration import calibration, groups_of
from sparring.evaluation.audit.figures import doubts, summarize
from sparring.evaluation.audit.perplexity import Likelihoods
from sparring.evaluation.audit.stand_in import StandIn
from sparring.evaluation.audit.talks import Kind, User
from sparring.evaluation.audit.turn_log import TurnLog
from sparring.evaluation.config import AuditConfig
from sparring.evaluation.report import write_report
from sparring.evaluation.run_folder import METRICS, SUMMARY, RunFolder
from sparring.evaluation.runner import each
from sparring.evaluation.terminal import Display, print_summary
from sparring.evaluation.tracking import Tracker
from sparring.launch.audit_plan import AuditPlan, check
from sparring.launch.cast import Cast
from sparring.launch.compose import as_mapping
from sparring.launch.processes import usable_gpus
from sparring.launch.quiet import warnings_sent_to
from sparring.launch.run_config import check_folder, write_config
from sparring.launch.seats import absolute, load_model
from sparring.rollout.errors import EngineError, InputError, RunError
from sparring.rollout.manager import RolloutManager
from sparring.rollout.players import Player

__all__ = ["audit", "check"]

_LIKELIHOOD_COST = 0.2  # of a dialogue, against writing its turns


def audit(config: AuditConfig) -> dict[str, Any]:
    """Runs or resumes the audit in `config.out`, and returns its summary."""
    began, plan = time.monotonic(), check(config)
    config, run, notices = plan.config, RunFolder(Path(plan.config.out)), list[str]()
    with run.lock():
        log, likelihoods = _admitted(run, plan), Likelihoods(run)
        earlier = (run.summary() or {}) if log.done else {}
        write_config(run, config)
        if config.junit:
            absolute(config.junit).unlink(missing_ok=True)
        for stale in (SUMMARY, METRICS, "report.html", "junit.xml"):
            (run.path / stale).unlink(missing_ok=True)
        if log.pending or likelihoods.lacking(plan.stand_ins):
            _play(run, plan, log, likelihoods, notices)
        summary = _summary(plan, log, likelihoods, list(dict.fromkeys([*earlier.get("notices", ()), *notices])))
        summary["seconds"] = earlier.get("seconds", 0.0) + time.monotonic() - began
        _publish(run, config, summary)
    print_summary(summary)
    return summary


def _admitted(run: RunFolder, plan: AuditPlan) -> TurnLog:
    """Nothing stored rests on `played`, or on a user that has written nothing yet."""
    check_folder(run, plan.config, resuming=False)
    if begun := {str(record.get("user")) for record in run.conversations() if not record.get("error")}:
        free = ("played", *(f"users.{name}." for name in plan.config.users if name not in begun))
        check_folder(run, plan.config, resuming=True, free=free)
    else:
        run.rewind({})
    log = TurnLog(run, plan.stand_ins, plan.config.max_failed)
    if moved := log.finished_elsewhere:
        raise InputError(f"out={run.path} holds a finished audit of {moved[0]} at another url; choose another folder")
    return log


def _play(run: RunFolder, plan: AuditPlan, log: TurnLog, likelihoods: Likelihoods, notices: list[str]) -> None:
    config, pending, lacking = plan.config, log.pending, likelihoods.lacking(plan.stand_ins)
    manager = RolloutManager(config.seed, config.concurrency)
    with (
        Cast(config, _roles([*pending, *lacking])).console(run.path / "audit.log") as console,
        Display(len(pending) + _LIKELIHOOD_COST * len(lacking), console=console) as display,
        warnings_sent_to(notices.append),
        warnings_sent_to(display.warn),
    ):

        async def write_all(players: Mapping[str, Player]) -> None:
            async def write(stand_in: StandIn) -> None:
                try:
                    log.add(stand_in, await stand_in.write(players[stand_in.simulator.role], manager))
                except EngineError as error:
                    log.fail(stand_in, str(error))
                display.advance()

            await each(pending, write, config.concurrency)

        for notice in plan.notices:
            display.warn(notice)
        if log.done:
            display.say(f"resuming: {len(log.done)} of {len(plan.stand_ins)} dialogues are done")
        for role in _roles(lacking):
            _read(config, role, [one for one in lacking if one.simulator.role == role], likelihoods, display)
        if pending:
            display.describe(f"writing the user's turns of {len(pending)} dialogues")
            try:
                Cast(config, _roles(pending)).perform(write_all, display.say, len(log.done))
            except RunError as error:
                kept = f"\n{len(log.done)} finished dialogues are kept; the same command writes the rest."
                raise RunError(f"{error}{kept if log.done else ''}") from error


def _roles(stand_ins: Sequence[StandIn]) -> list[str]:
    return list(dict.fromkeys(one.simulator.role for one in stand_ins))


def _read(config: AuditConfig, role: str, own: Sequence[StandIn], likelihoods: Likelihoods, display: Display) -> None:
    display.describe(f"perplexity under {own[0].simulator.name}")
    from sparring.rollout.likelihood import surprisal

    model, gpus = load_model(role, config.seat(role)), usable_gpus(config.hardware.device)
    hardware = (config.hardware if gpus else replace(config.hardware, device="cpu")).settled(gpus)
    with surprisal(model.path, hardware.device, hardware.dtype, config.seat(role).trust_remote_code) as nats:
        for stand_in in own:
            likelihoods.measure(stand_in, model, nats)
            display.advance(_LIKELIHOOD_COST)


def _summary(plan: AuditPlan, log: TurnLog, likelihoods: Likelihoods, notices: Sequence[str]) -> dict[str, Any]:
    config, people = plan.config, plan.people
    users = people.users(config.seed)
    users += [*_live(plan, log, users[0]), *_played(plan, users[0])]
    more: dict[str, Figures] = {run.name: calibration(run.rates, people.attempts) for run in plan.played}
    for simulator in (one for one in plan.simulators if one.seat.local):
        more[simulator.name] = likelihoods.figures([one for one in plan.stand_ins if one.simulator is simulator])
    figures = summarize(users, more)
    return {
        "command": "audit",
        "seed": config.seed,
        "data": config.data,
        "split": config.split,
        **figures,
        "calibrated": {run.name: groups for run in plan.played if (groups := groups_of(run.rates, people.attempts))},
        "changes": people.changes,
        "lengths": {"from": exhibits.BINS, "turns": exhibits.lengths(users)},
        "samples": [*exhibits.single_turns(plan.stand_ins, log.done, config.seed), *exhibits.conversations(users)],
        "notices": notices,
        "warnings": [*plan.notices, *notices, *doubts(users, figures["metrics"])],
    }


def _live(plan: AuditPlan, log: TurnLog, people: User) -> Iterator[User]:
    """Each is held against the people in the dialogues that it finished."""
    for simulator in plan.simulators:
        own = (one for one in plan.stand_ins if one.simulator is simulator and one.key in log.done)
        talks = [one.talk(log.done[one.key]) for one in own]
        against = [talk for talk in people.talks if (simulator.name, talk.id) in log.done]
        player = simulator.seat.function or simulator.seat.model
        yield User(simulator.name, Kind.LIVE, talks, against, player, len(people.talks) - len(talks))


def _played(plan: AuditPlan, people: User) -> Iterator[User]:
    """A scenario that one person had goes with that person, or the classifier would be tested on what it had read."""
    speakers: dict[str, set[str]] = {}
    for talk in people.talks:
        speakers.setdefault(talk.scenario, set()).add(talk.unit)
    sole = {scenario: min(units) for scenario, units in speakers.items() if len(units) == 1}
    for run in plan.played:
        talks = [replace(talk, unit=sole.get(talk.scenario, talk.unit)) for talk in run.talks]
        yield User(run.name, Kind.PLAYED, talks, people.talks, run.player)


def _publish(run: RunFolder, config: AuditConfig, summary: Mapping[str, Any]) -> None:
    lines = {user["name"]: {"step": 0, "phase": "audit", "seat": user["name"]} for user in summary["users"]}
    for name, value in summary["metrics"].items():
        user, _, figure = name.partition("/")
        lines[user][figure] = value
    run.append(METRICS, lines.values())
    run.write_summary(summary)
    write_report(run)
    with Tracker(run.path, mode=config.wandb.mode, project=config.wandb.project, config=as_mapping(config)) as tracker:
        for line in lines.values():
            tracker.log(line)
        tracker.log_summary(summary)
