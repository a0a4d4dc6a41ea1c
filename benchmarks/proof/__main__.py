"""Whether a trained opponent teaches more than a fixed one. The same command again resumes."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.proof import plan
from benchmarks.proof.plan import STAGES, Run

_DONE = "arguments.json"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proof", description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--attempt", type=int, default=1, help="sets the seeds and the held-out users; 0 is for tuning")
    parser.add_argument("--star", type=Path, help="STAR's dialogues, for the transfer to people and for realism")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--arms", nargs="+", choices=STAGES["small"].arms, default=STAGES["small"].arms)
    parser.add_argument("--seeds", type=int, help="the most seeds of a stage")
    options = parser.parse_args()
    if "star" in options.stages and not options.star:
        parser.error("the stage star needs --star FILE; or leave it out with --stages small 135m")
    if options.star and not options.star.is_file():
        parser.error(f"--star {options.star} is not a file")
    out = options.out.resolve()
    for name in options.stages:
        if name == "small":
            _pretrain(out)
        stage, given = STAGES[name], _given(name, options.attempt, options.star)
        for number in range(1, min(stage.seeds, options.seeds or stage.seeds) + 1):
            arms = [arm for arm in stage.arms if arm in options.arms]
            for run in plan.runs(out, name, 100 * options.attempt + number, arms, given):
                carry_out(run)


def _given(stage: str, attempt: int, star: Path | None) -> list[str]:
    people = [f"corpus.data={star.resolve()}"] if star else []
    if stage == "star" and star:
        return [*people, f"data={star.resolve()}"]
    return [*people, f"eval.users={'held_out' if attempt else 'development'}", f"eval.draw={attempt}"]


def _pretrain(out: Path) -> None:
    if not (data := out / "one_message.jsonl").exists():
        from benchmarks.proof.base import write_base

        write_base(out / "random", data)
    carry_out(plan.pretraining(out))


def carry_out(run: Run) -> None:
    """A finished run loses its checkpoints, which would take over 100 GB in all."""
    done, arguments = run.out / _DONE, [run.command, *run.settings]
    if not done.exists():
        print(f"\n{run.out}", flush=True)
        common = ["--config-dir", str(plan.HERE), f"out={run.out}", "wandb.mode=disabled"]
        if code := subprocess.call([sys.executable, "-m", "sparring", run.command, *common, *run.settings]):
            raise SystemExit(code)
        done.write_text(json.dumps(arguments))
    elif json.loads(done.read_text()) != arguments:
        raise SystemExit(f"{run.out} was run with other arguments, which {done} has; choose another folder")
    shutil.rmtree(run.out / "checkpoints", ignore_errors=True)


if __name__ == "__main__":
    main()
