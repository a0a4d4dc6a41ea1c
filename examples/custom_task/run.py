"""The run of `sparring train --config-dir examples/custom_task task=pets`, from Python. Arguments are overrides."""

import sys

from my_task import Pets

import sparring

if __name__ == "__main__":
    config = sparring.load_config(["out=runs/pets", "target.max_tokens=8", "simulator.max_tokens=24", *sys.argv[1:]])
    summary = sparring.train(config, task=Pets(people=3))
    print(f"Held-out success after training: {summary['metrics']['after/sharded/performance']:.0%}")
