"""The classic RLHF path on a small model: noisy judges, a reward model, and RL against that alone.

python -m benchmarks.reward_model runs/rlhf
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.paints.paints import ERROR_RATES
from tests.tiny import tiny_model

PAINTS = Path(__file__).parent / "paints"
PAINTED = ["task=paints", "engine=transformers"]


def sparring(command: str, *settings: object) -> None:
    common = ["--config-dir", str(PAINTS), "wandb.mode=disabled"]
    subprocess.run([sys.executable, "-m", "sparring", command, *common, *map(str, settings)], check=True)


def warmed_model(out: Path) -> Path:
    if not (out / "tiny").exists():
        tiny_model(out / "tiny")
    sparring(
        "train", *PAINTED, f"target.model={out / 'tiny'}", "user=scripted", "schedule.rounds=0", f"out={out / 'warm'}"
    )
    return out / "warm"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", nargs="*", default=["1", "2", "3"], help="of the RL runs, which share one scorer")
    options = parser.parse_args()
    out = options.out.resolve()
    warm = warmed_model(out)
    played = ["split=train", "protocols=[sharded]", "runs=6", "target.max_tokens=6", "concurrency=256"]
    sparring("eval", *PAINTED, f"target.model={warm}", *played, f"out={out / 'played'}")
    judges = [f"judges.{name}.function={PAINTS / 'paints.py'}:{name}" for name in ERROR_RATES]
    scorer = [f"scorer.model={warm}", "scorer.lr=2e-3", "ties=true", "epochs=6", "batch_size=32"]
    sparring("reward-model", f"data={out / 'played'}", *judges, *scorer, f"out={out / 'scorer'}")
    reward = ["reward.target.outcome=null", f"reward.target.learned.model={out / 'scorer'}"]
    plan = ["user=scripted", "warmup.steps=0", "schedule.target_steps=100"]
    for seed in options.seeds:
        sparring("train", *PAINTED, f"target.model={warm}", *reward, *plan, f"seed={seed}", f"out={out / 'rl' / seed}")


if __name__ == "__main__":
    main()
