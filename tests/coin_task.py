"""A task on which even a random model's rewards vary, so that a few steps change both seats."""

import json
import zlib
from pathlib import Path

from sparring import Scenario, Seat, Task

WORDS = ["red", "blue", "lamp", "Paris", "want", "Send", "Order"]


class Coin(Task):
    def __init__(self, data=None, scenarios=6, break_after=None):
        self._count = json.loads(Path(data).read_text())["scenarios"] if data else scenarios
        self._scores_left = break_after

    def size(self, split):
        return self._count

    def scenario(self, split, index):
        return Scenario(f"{split}/{index}", (WORDS[index % len(WORDS)],), None, system="Order", brief="Send")

    def score(self, scenario, reply):
        if self._scores_left is not None:
            self._scores_left -= 1
            if self._scores_left < 0:
                raise OSError("the checker broke")
        return zlib.crc32(reply.encode()) % 2

    def max_turns(self, scenario):
        return 2

    def complete(self, scenario, turns):
        return sum(turn.speaker is Seat.SIMULATOR for turn in turns) == 2

    def fouls(self, scenario, turns):
        return []

    def script(self, scenario, rng):
        return rng.sample(WORDS, 2)

    def unmet_users(self, split, draw):
        return {"terse": lambda scenario, rng: [rng.choice(WORDS)], "long": lambda scenario, rng: rng.sample(WORDS, 3)}

    def tactics_used(self, scenario, turns):
        return {"spoke": True, "fled": False}

    def demonstrate(self, scenario, turns):
        return WORDS[zlib.crc32(turns[-1].text.encode()) % len(WORDS)]


def overrides(models, **changes):
    settings = {
        "task": "coin",
        "target.model": models["target"],
        "simulator.model": models["simulator"],
        "schedule.simulator_steps": 3,
        "schedule.target_steps": 3,
        "warmup.steps": 16,
        "warmup.lr": 0.02,
        "batch.scenarios": 4,
        "eval.scenarios": 4,
        "hardware.device": "cpu",
        "wandb.mode": "disabled",
    }
    return [f"{key}={value}" for key, value in (settings | changes).items()]


CONFIG_DIR = Path(__file__).parent / "configs"
