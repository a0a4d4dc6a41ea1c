"""A task of your own: the user names several people's pets, and the assistant must recall the one asked about."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sparring import InputError, Scenario, Split, Turn, VerbatimTask

NAMES = {Split.TRAIN: ["Ann", "Bob", "Eve", "Joe", "Kim", "Sam"], Split.HELD_OUT: ["Amy", "Dan", "Liz", "Max", "Tom"]}
PETS = ["cat", "dog", "fish", "horse", "mouse", "rabbit", "snake"]


@dataclass(frozen=True)
class Pets(VerbatimTask):
    people: int = 3

    def __post_init__(self) -> None:
        if not isinstance(self.people, int) or not 2 <= self.people <= 5:
            raise InputError(f"task.people is {self.people!r}, but it must be a whole number from 2 to 5")

    def size(self, split: Split) -> None:
        return None  # generated, so there is no end

    def scenario(self, split: Split, index: int) -> Scenario:
        rng = random.Random(f"{split}/{index}")
        pets = dict(zip(rng.sample(NAMES[split], self.people), rng.sample(PETS, self.people), strict=True))
        asked = rng.choice(list(pets))
        facts = (*(f"{name} has a {pet}." for name, pet in pets.items()), f"What pet does {asked} have?")
        return Scenario(f"{split}/{index}", facts, answer=pets[asked], system="Answer with the pet.")

    def score(self, scenario: Scenario, reply: str) -> float:
        named = set(re.findall(r"[a-z]+", reply.lower())) & set(PETS)
        return float(named == {scenario.answer})  # listing every pet earns nothing

    def demonstrate(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        return f"A {scenario.answer}." if self.complete(scenario, turns) else "OK."
