"""Kills the driver, an engine or a learner at seeded moments, and holds each run against an unbroken one."""

import argparse
import random
import signal
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.faults.subject import Subject, tiny_settings
from sparring.evaluation.run_folder import RunFolder
from sparring.rollout.conversation import Seat

SETTINGS = {"schedule.rounds": 2, "schedule.simulator_steps": 6, "schedule.target_steps": 6, "faults.restarts": 5}
SETTINGS |= {"learner.checkpoint_every": 4, "league.share": 0.25, "league.scenarios": 2}
STEPS = 7 + 16 + 2 * 12
VICTIMS = ("driver", "engine", "learner")
_TITLES = {"engine": "ray::EngineHost", "learner": "ray::LearnerWorker"}
_KILLS_A_RUN = 5
_PATIENCE = 1200.0


@dataclass(frozen=True)
class Kill:
    """`delay` seconds after `step` is logged. The victim `notice` is every process, sent SIGTERM as Slurm does."""

    victim: str
    step: int
    delay: float = 0.0


@dataclass
class Outcome:
    landed: list[Kill] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def draw(rng: random.Random, count: int) -> list[Kill]:
    """One in ten comes during the start."""
    steps = sorted(0 if rng.random() < 0.1 else rng.randrange(1, STEPS) for _ in range(count))
    return [Kill(rng.choice(VICTIMS), step, rng.uniform(0, 0.5 if step else 10)) for step in steps]


def endure(subject: Subject, kills: Sequence[Kill], rng: random.Random) -> Outcome:
    """Only a driver that was killed or stopped is started again. From all else, the run must recover by itself."""
    outcome, deadline = Outcome(), time.monotonic() + _PATIENCE

    def going() -> bool:
        return subject.driver.poll() is None and time.monotonic() < deadline

    for kill in kills:
        while going() and subject.steps() < kill.step:
            time.sleep(0.02)
        time.sleep(kill.delay)
        while going() and not _strike(subject, kill.victim, rng):
            time.sleep(0.1)
        if kill.victim in _TITLES and not going():
            break
        outcome.landed.append(kill)
        if kill.victim not in _TITLES:
            outcome.faults += [f"{title} outlived {kill}" for title in subject.leftovers()]
            if subject.driver.returncode != (-signal.SIGKILL if kill.victim == "driver" else 130):
                outcome.faults.append(f"exit code {subject.driver.returncode} after {kill}")
            subject.start()
    while going():
        time.sleep(0.2)
    subject.driver.kill()
    outcome.faults += [f"{title} outlived the run" for title in subject.leftovers()]
    outcome.faults += [f"exit code {code}; see {subject.log}"] if (code := subject.driver.returncode) else []
    outcome.faults += [f"{kill} came too late" for kill in kills[len(outcome.landed) :]]
    return outcome


def _strike(subject: Subject, victim: str, rng: random.Random) -> bool:
    if victim == "driver":
        subject.driver.kill()
        return True
    found = subject.processes(_TITLES.get(victim, ""))
    for process in found if victim == "notice" else rng.sample(found, min(1, len(found))):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGTERM if victim == "notice" else signal.SIGKILL)
    return bool(found)


def differences(out: Path, unbroken: Path) -> list[str]:
    def course(folder: Path) -> dict[str, object]:
        run, weights = RunFolder(folder), {seat: folder / "models" / seat / "model.safetensors" for seat in Seat}
        return {
            "steps": [(line["step"], line.get("reward")) for line in run.metrics()],
            "conversations": [(one["id"], [turn["text"] for turn in one["turns"]]) for one in run.conversations()],
            **{f"{seat}'s weights": file.exists() and file.read_bytes() for seat, file in weights.items()},
        }

    expected = course(unbroken)
    return [f"the {part} differ" for part, found in course(out).items() if not found or found != expected[part]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults.soak", description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if (out := options.out.resolve()).exists():
        parser.error(f"{out} exists; give a new folder")
    settings, rng = tiny_settings(out, SETTINGS), random.Random(options.seed)
    plans = [draw(rng, min(_KILLS_A_RUN, left)) for left in range(options.kills, 0, -_KILLS_A_RUN)]
    faults, landed = endure(Subject(out / "unbroken", settings), [], rng).faults, Counter[str]()
    for number, kills in enumerate(plans, start=1):
        subject = Subject(out / f"run-{number}", [*settings, f"engine.sync={('disk', 'broadcast')[number % 2]}"])
        outcome = endure(subject, kills, rng)
        outcome.faults += differences(subject.out, out / "unbroken")
        told = ", ".join(f"{kill.victim} after step {kill.step}" for kill in outcome.landed)
        print(f"run {number}: {told}: {'; '.join(outcome.faults) or 'as the unbroken run'}", flush=True)
        faults += outcome.faults
        landed.update(kill.victim for kill in outcome.landed)
    print(f"{landed.total()} kills ({dict(landed)}) in {len(plans)} runs, {len(faults)} faults")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
