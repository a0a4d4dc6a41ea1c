"""A task that costs nothing itself, so that only the machinery is timed."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from sparring import Foul, Scenario, Split, Task, Turn

LINE = "Could you tell me a little more about what the second option would cost us in a year?"


@dataclass(frozen=True)
class Chatter(Task):
    exchanges: int = 8
    scenarios: int = 100_000

    def size(self, split: Split) -> int:
        return self.scenarios

    def scenario(self, split: Split, index: int) -> Scenario:
        return Scenario(f"{split}/{index}", (LINE,), index, system="Be helpful.", brief=f"Ask about offer {index}.")

    def score(self, scenario: Scenario, reply: str) -> float:
        """Every other scenario cannot be solved, and the rest only by some replies."""
        return float(scenario.answer % 2 and len(reply) % 2)

    def max_turns(self, scenario: Scenario) -> int:
        return self.exchanges

    def complete(self, scenario: Scenario, turns: Sequence[Turn]) -> bool:
        return len(turns) >= 2 + 2 * self.exchanges

    def fouls(self, scenario: Scenario, turns: Sequence[Turn]) -> list[Foul]:
        return []

    def script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        return [LINE] * self.exchanges


async def reply(messages: list[dict[str, str]]) -> str:
    return LINE
