"""The values and wordings of `orders`. Held-out ones appear in no training scenario and in no warm-up."""

from dataclasses import dataclass
from enum import StrEnum

from sparring.tasks.base import Split


class Slot(StrEnum):
    COLOR = "color"
    ITEM = "item"
    CITY = "city"


class Move(StrEnum):
    """What a sentence does with the value that it names."""

    WANT = "want"
    CORRECT = "correct"
    MENTION = "mention"  # someone else's, an earlier order's, or only considered
    REJECT = "reject"


@dataclass(frozen=True)
class Wordings:
    """Sentences with `{}` for the value: `goods` for a color or an item, `places` for a city, `either` for all."""

    either: tuple[str, ...] = ()
    goods: tuple[str, ...] = ()
    places: tuple[str, ...] = ()

    def fitting(self, slot: Slot) -> tuple[str, ...]:
        return self.either + (self.places if slot is Slot.CITY else self.goods)


_VALUES = {
    Split.TRAIN: {
        Slot.COLOR: "red blue green yellow black white pink brown gray purple silver crimson",
        Slot.ITEM: "lamp chair table desk sofa bed clock mirror rug shelf vase bench basket pillow",
        Slot.CITY: "Paris Rome London Berlin Madrid Tokyo Boston Chicago Dublin Vienna Sydney Toronto Moscow Cairo",
    },
    Split.HELD_OUT: {
        Slot.COLOR: "orange gold beige violet turquoise maroon",
        Slot.ITEM: "stool cabinet blanket kettle curtain bowl",
        Slot.CITY: "Lisbon Athens Denver Seattle Prague Oslo",
    },
}
VALUES = {split: {slot: tuple(words.split()) for slot, words in slots.items()} for split, slots in _VALUES.items()}
SLOT_OF = {value.lower(): slot for slots in VALUES.values() for slot, values in slots.items() for value in values}

WORDINGS = {
    Split.TRAIN: {
        Move.WANT: Wordings(goods=("I want {}", "I'd like {}", "I need {}"), places=("Send it to {}", "Ship it to {}")),
        Move.CORRECT: Wordings(either=("Actually, make it {}", "Sorry, I meant {}", "No, change it to {}")),
        Move.MENTION: Wordings(
            either=("Last time I chose {}", "I almost said {}"),
            goods=("My sister wants {}", "My friend likes {}"),
            places=("My sister lives in {}", "My friend is in {}"),
        ),
        Move.REJECT: Wordings(either=("Not {}", "I don't want {}")),
    },
    Split.HELD_OUT: {
        Move.WANT: Wordings(goods=("I'll take {}", "Please get me {}"), places=("Deliver it to {}", "It goes to {}")),
        Move.CORRECT: Wordings(either=("Wait, switch to {}", "Oops, it should be {}")),
        Move.MENTION: Wordings(
            either=("Last year I picked {}", "I nearly picked {}"),
            goods=("My brother prefers {}", "My neighbor bought {}"),
            places=("My brother works in {}", "My neighbor moved to {}"),
        ),
        Move.REJECT: Wordings(either=("Definitely not {}", "I do not need {}")),
    },
}

_PEOPLE = ("My sister", "My friend", "My mother", "My father", "My boss")


def _each(starts: tuple[str, ...], *verbs: str) -> tuple[str, ...]:
    return tuple(f"{start} {verb} {{}}" for start in starts for verb in verbs)


# No script says these, but a simulator may find them in training, and the referee understands them.
VARIATIONS = {
    Move.WANT: Wordings(
        either=(
            *_each(("I", "I really", "I just"), "want", "need"),
            *_each(("I'd", "I would"), "like", "love"),
            "I prefer {}",
            "I choose {}",
            "Make it {}",
        ),
        goods=_each(("I", "I really", "I just"), "like"),  # to like a city is not to order to it
        places=("I want it in {}", "I need it in {}", "I'd like it in {}"),
    ),
    Move.CORRECT: Wordings(
        either=(
            *_each(("Actually,", "Sorry,", "No,"), "make it", "change it to", "I want", "I'd like", "I need"),
            *_each(("I", "Actually, I", "Sorry, I", "No, I"), "meant", "mean"),
            "Change it to {}",
        ),
        places=_each(("Actually,", "No,"), "send it to", "ship it to"),
    ),
    Move.MENTION: Wordings(
        either=(
            *_each(_PEOPLE, "wants", "likes", "needs", "chose"),
            *_each(("Last time I",), "said", "wanted"),
            "I almost chose {}",
        ),
        places=_each(_PEOPLE, "lives in", "is in"),
    ),
    Move.REJECT: Wordings(either=("I don't like {}",), places=("Don't send it to {}", "Don't ship it to {}")),
}

# Up to two of these may stand before or after a sentence, or alone. None can be taken for a yes or a no.
COURTESIES = ("hi", "hello", "oh", "well", "also", "and", "please", "thanks", "thank you")


def phrase(value: str) -> str:
    """The value as it stands in a sentence."""
    return f"a {value}" if SLOT_OF[value.lower()] is Slot.ITEM else value
