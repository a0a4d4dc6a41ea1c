"""Whether a long run grows in memory, open files, or disk beyond its logs."""

import argparse
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks.faults.subject import Subject, tiny_settings

_PHASE = 25
_WARMUP = 7 + 16
_PARTS = 5
_LOGS = (".jsonl", ".log", ".out", ".err", ".html")
_SLACK = {"memory, MiB": 1.02, "open files": 1.02, "processes": 1.0, "disk, MiB": 1.05}  # of the second part's figure


def sample(subject: Subject) -> dict[str, float]:
    processes = subject.processes()
    temporary = {Path(folder) for process in processes if (folder := process.environ().get("TMPDIR"))}
    files = [file for folder in (subject.out, *temporary) for file in folder.rglob("*") if file.is_file()]
    sizes = {file.stat().st_ino: file.stat().st_size for file in files if file.suffix not in _LOGS}
    return {
        "memory, MiB": sum(process.memory_full_info().uss for process in processes) / 2**20,
        "open files": sum(process.num_fds() for process in processes),
        "processes": len(processes),
        "disk, MiB": sum(sizes.values()) / 2**20,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults.growth", description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("settings", nargs="*", metavar="key=value")
    parser.add_argument("--rounds", type=int, default=10, help=f"of {2 * _PHASE} steps")
    options = parser.parse_intermixed_args()
    if (out := options.out.resolve()).exists():
        parser.error(f"{out} exists; give a new folder")
    schedule = {"schedule.rounds": options.rounds, "schedule.simulator_steps": _PHASE, "schedule.target_steps": _PHASE}
    subject = Subject(out / "run", [*tiny_settings(out, schedule), *options.settings])
    steps, parts = 2 * _PHASE * options.rounds, [list[dict[str, float]]() for _ in range(_PARTS)]
    while subject.driver.poll() is None:
        if 0 < (step := subject.steps() - _WARMUP) < steps:
            with suppress(psutil.Error, FileNotFoundError):  # it went while it was being looked at
                parts[step * _PARTS // steps].append(sample(subject))
        time.sleep(1)
    if subject.driver.returncode:
        raise SystemExit(f"the run failed; see {subject.log}")
    print(f"medians over each {steps // _PARTS} steps, of {[len(part) for part in parts]} samples")
    figures = {name: [median(one[name] for one in part) for part in parts] for name in _SLACK}
    for name, own in figures.items():
        print(f"{name:12}", *(f"{figure:8.1f}" for figure in own))
    if grown := [name for name, own in figures.items() if own[-1] > _SLACK[name] * own[1]]:
        raise SystemExit(f"grown: {'; '.join(grown)}")


if __name__ == "__main__":
    main()
