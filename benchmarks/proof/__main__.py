"""Whether a trained opponent teaches more than a fixed one. The same command again resumes."""

import argparse
from pathlib import Path

from benchmarks.proof import plan
from benchmarks.proof.plan import STAGES
from benchmarks.proof.runner import carry_out_all

_SEEDS = range(1, 1 + max(stage.seeds for stage in STAGES.values()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proof", description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--attempt", type=int, default=3, help="sets the seeds and the held-out users; 0 is for tuning")
    parser.add_argument("--star", type=Path, help="STAR's dialogues, for the transfer to people and for realism")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--arms", nargs="+", choices=STAGES["small"].arms, default=STAGES["small"].arms)
    parser.add_argument("--seeds", nargs="+", type=int, choices=_SEEDS, default=_SEEDS, help="which of a stage's seeds")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; they divide the cores and share a GPU")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings for every run")
    options = parser.parse_args()
    if options.attempt < 0 or options.jobs < 1:
        parser.error("--jobs must be at least 1, and --attempt at least 0")
    if "star" in options.stages and not options.star:
        parser.error("the stage star needs --star FILE; or leave it out with --stages small 135m")
    if options.star and not options.star.is_file():
        parser.error(f"--star {options.star} is not a file")
    out, runs = options.out.resolve(), []
    for name in options.stages:
        stage, given = STAGES[name], [*_given(name, options.attempt, options.star), *options.set]
        arms = [arm for arm in stage.arms if arm in options.arms]
        for number in (number for number in _SEEDS[: stage.seeds] if number in options.seeds):
            runs += plan.runs(out, name, plan.SEEDS_APART * options.attempt + number, arms, given)
    if failed := carry_out_all(runs, options.jobs):
        raise SystemExit(f"{failed} run(s) failed or could not start. The same command takes them up again.")


def _given(stage: str, attempt: int, star: Path | None) -> list[str]:
    people = [f"corpus.data={star.resolve()}"] if star else []
    if stage == "star" and star:
        return [*people, f"data={star.resolve()}"]
    return [*people, f"eval.users={'held_out' if attempt else 'development'}", f"eval.draw={attempt}"]


if __name__ == "__main__":
    main()
