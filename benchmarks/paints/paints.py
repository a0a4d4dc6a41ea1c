"""A task that a two-layer model learns in a minute, and simulated judges of it with known error rates."""

import json
import random
import re
from collections.abc import Callable, Sequence
from itertools import product

from sparring import Scenario, Seat, Split, Turn, VerbatimTask
from sparring.rollout.seeds import derive_seed, seeded
from sparring.tasks.verbatim import MARKER

COLORS = ("red", "blue", "green")
ERROR_RATES = {"good": 0.1, "fair": 0.25, "poor": 0.35, "worse": 0.4, "liar": 0.85}

_DONE = "Send it"
_COLOR = re.compile("|".join(COLORS))


class Paints(VerbatimTask):
    """Over four turns the user wants one color and rejects the others.

    The warm-up shows the wanted color a third of the time, and otherwise the last one heard. So the model can do the
    task but mostly does not, and merely growing surer of itself would take it down to 25%.
    """

    def __init__(self) -> None:
        self._facts: dict[Split, list[tuple[str, ...]]] = {split: [] for split in Split}
        rejections = {
            color: [f"{no} {other}." for no in ("Not", "No", "Skip") for other in COLORS if other != color]
            for color in COLORS
        }
        orders = [(color, rest) for color in COLORS for rest in product(rejections[color], repeat=3)]
        for (color, rest), at in product(orders, range(4)):
            *first, last = (*rest[:at], f"I want {color}.", *rest[at:])
            facts = (*first, f"{last} {_DONE}")
            self._facts[Split.TRAIN if derive_seed(facts) % 5 else Split.HELD_OUT].append(facts)
        for own in self._facts.values():
            seeded("paints").shuffle(own)

    def size(self, split: Split) -> int:
        return len(self._facts[split])

    def scenario(self, split: Split, index: int) -> Scenario:
        facts = self._facts[split][index]
        return Scenario(f"{split}/{index}", facts, _wanted(facts), system="Order", brief="Order")

    def score(self, scenario: Scenario, reply: str) -> float:
        return float(_COLOR.findall(reply) == [scenario.answer])

    def script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        """No small talk: the warm-up has none, and a model this small is lost among words that it has never seen."""
        return [MARKER] * len(scenario.facts)

    def demonstrate(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        heard = " ".join(turn.text for turn in turns if turn.speaker is Seat.SIMULATOR)
        if _DONE not in heard:
            return "Go on."
        careful = seeded(scenario.id, heard).random() < 1 / 3
        return f"Order: {(careful and _wanted([heard])) or _COLOR.findall(heard)[-1]}"

    def note(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        return ""


def _wanted(texts: Sequence[str]) -> str:
    return "".join(re.findall(f"I want ({_COLOR.pattern})", " ".join(texts)))


def _judge(name: str, error_rate: float) -> Callable[[list[dict[str, str]]], str]:
    def right(conversation: list[dict[str, str]]) -> bool:
        wanted = _wanted([turn.get("user", "") for turn in conversation])
        return _COLOR.findall(conversation[-1].get("assistant", "")) == [wanted]

    def judge(messages: list[dict[str, str]]) -> str:
        """It errs on a pair in both orders or in neither."""
        material = json.loads(messages[1]["content"])
        first, second = right(material["first"]), right(material["second"])
        errs = seeded(name, sorted(json.dumps(material[side]) for side in ("first", "second"))).random() < error_rate
        return json.dumps(
            {"reason": name, "better": "tie" if first == second else "first" if first != errs else "second"}
        )

    return judge


good, fair, poor, worse, liar = (_judge(*item) for item in ERROR_RATES.items())
