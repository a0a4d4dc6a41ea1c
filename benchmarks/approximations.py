"""Whether a two-layer model still learns under each approximate speed-up.

python -m benchmarks.approximations runs/approximations
"""

import argparse
from pathlib import Path

from benchmarks.reward_model import PAINTED, sparring, warmed_model

ARMS = {
    "plain": [],
    "overlap": ["schedule.overlap=true"],
    "oversample": ["batch.oversample=1"],
    "bfloat16": ["hardware.dtype=bfloat16", "algorithm.importance_cap=2"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out.resolve()
    plan = [f"target.model={warmed_model(out)}", "user=scripted", "warmup.steps=0", "schedule.target_steps=30"]
    for arm, settings in ARMS.items():
        sparring("train", *PAINTED, *plan, *settings, "--multirun", "seed=1,2,3", f"out={out / arm}")


if __name__ == "__main__":
    main()
