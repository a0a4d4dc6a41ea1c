"""The scenarios and users of `shop`."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from sparring.rollout.conversation import Seat, Turn, said_by
from sparring.rollout.errors import InputError
from sparring.rollout.seeds import derive_seed, seeded
from sparring.tasks.base import AT_ONCE, Foul, Scenario, Script, Split
from sparring.tasks.orders.customer import Order
from sparring.tasks.orders.language import VARIATIONS, Move, Slot
from sparring.tasks.orders.reader import OrderSoFar, Reader
from sparring.tasks.orders.rules import BRIEF, SYSTEM, Ordering
from sparring.tasks.shop.shopper import Shopper
from sparring.tasks.shop.speech import TRAINING, VALUES
from sparring.tasks.shop.spelling import is_well_spelled
from sparring.tasks.shop.users import drawn_users

_ONE_IN = 5  # orders is held out
_MOST_TURNS = 20  # beyond that, a script could run out of ways not to repeat itself
HABITS = ("stalls", "delays", "quick_fixes", "asides", "rejections", "elsewhere")

# It knows no wording of the development or held-out users, so no fair training conversation holds one.
_REFEREE = Reader(VALUES, [TRAINING.wordings, VARIATIONS], TRAINING.fillers)


@dataclass(frozen=True)
class Shop(Ordering):
    """The chances are the scripted user's; see `Shopper`."""

    turns: int = 7
    stalls: float = 0.3
    delays: float = 0.3
    quick_fixes: float = 0.1
    asides: float = 0.3
    rejections: float = 0.3
    elsewhere: float = 0.3

    def __post_init__(self) -> None:
        self.check(*HABITS)
        if self.turns > _MOST_TURNS:
            raise InputError(f"task.turns is {self.turns}, but it must be at most {_MOST_TURNS}")

    def scenario(self, split: Split, index: int) -> Scenario:
        rng = seeded("shop", split, index)
        drawn = ({slot: rng.choice(VALUES[slot]) for slot in Slot} for _ in count())
        wanted = next(one for one in drawn if (derive_seed(*one.values()) % _ONE_IN == 0) == (split is Split.HELD_OUT))
        return Scenario(
            id=f"shop/{split}/{index}",
            facts=tuple(TRAINING.say(Move.WANT, slot, value, rng) for slot, value in wanted.items()),
            answer=Order(split, {slot: wanted[slot] for slot in rng.sample(list(Slot), len(Slot))}, {}),
            system=SYSTEM,
            brief=BRIEF,
        )

    def read(self, scenario: Scenario, messages: Iterable[str]) -> OrderSoFar:
        return _REFEREE.read(messages)

    def fouls(self, scenario: Scenario, turns: Sequence[Turn]) -> list[Foul]:
        """Spelling is judged last, since words that the referee cannot read have no right one."""
        odd = [turn.text for turn in said_by(Seat.SIMULATOR, turns) if turn.text and not is_well_spelled(turn.text)]
        return super().fouls(scenario, turns) or [Foul("spelling", f"not as the script writes: {t}") for t in odd[:1]]

    def script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        return self._shopper.script(scenario, rng)

    def plain_script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        """The script itself, so that RL begins with a target that has learned what the script can show it."""
        lines = self.script(scenario, rng)
        return [" ".join(lines)] if rng.random() < AT_ONCE else lines

    def unmet_users(self, split: Split, draw: int) -> dict[str, Script]:
        return {name: shopper.script for name, shopper in drawn_users(split, draw, self.turns).items()}

    def note(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        """What is owed, and how many turns may go on anything else. A small model cannot keep count by itself."""
        heard = self.heard(scenario, turns)
        owed = scenario.answer.owed(heard)
        parts = {"Fix" if slot in heard.standing else "Next": value for slot, value in reversed(owed.items())}
        spare = max(0, self.turns - heard.turns - len(owed))
        return " ".join([*(f"{label}: {parts[label]}." for label in sorted(parts)), f"Spare: {spare}"])

    @cached_property
    def _shopper(self) -> Shopper:
        return Shopper(TRAINING, len(Slot), self.turns, **{habit: getattr(self, habit) for habit in HABITS})
