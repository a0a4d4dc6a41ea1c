"""The three ways of speaking in `shop`: training's, the development users' and the held-out users'."""

import random
from collections.abc import Mapping
from dataclasses import dataclass

from sparring.tasks.base import Split
from sparring.tasks.orders import language
from sparring.tasks.orders.language import Move, Slot, Wordings, phrase
from sparring.tasks.orders.reader import OF_THE_LAST_WORDS

VALUES = {slot: tuple(value for split in Split for value in language.VALUES[split][slot]) for slot in Slot}

_OWN = 2  # wordings of each kind that one user keeps to


@dataclass(frozen=True)
class Speech:
    wordings: Mapping[Move, Wordings]
    fillers: tuple[str, ...]

    def say(self, move: Move, slot: Slot, value: str, rng: random.Random) -> str:
        return rng.choice(self.wordings[move].fitting(slot)).format(phrase(value)) + "."

    def narrowed(self, rng: random.Random) -> "Speech":
        """It keeps a correction that is not ambiguous after an aside, or a user could be left with no fair move."""

        def some(texts: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(rng.sample(texts, min(_OWN, len(texts))))

        kept = {move: Wordings(some(w.either), some(w.goods), some(w.places)) for move, w in self.wordings.items()}
        stuck = all(map(OF_THE_LAST_WORDS.search, kept[Move.CORRECT].either))
        return self.narrowed(rng) if stuck else Speech(kept, self.fillers)


TRAINING = Speech(language.WORDINGS[Split.TRAIN], ("Let me think", "One moment", "Hold on", "Give me a second"))

USERS = {
    Split.TRAIN: Speech(
        {
            Move.WANT: Wordings(
                goods=("I'll have {}", "Put me down for {}", "I'm after {}", "Let me order {}"),
                places=("Mail it to {}", "Bring it to {}", "My address is in {}", "Have it sent to {}"),
            ),
            Move.CORRECT: Wordings(
                either=(
                    *("Scratch that, {} instead", "On second thought, {}"),
                    *("Correction, use {}", "Swap that for {}"),
                )
            ),
            Move.MENTION: Wordings(
                either=("Years ago I went for {}", "Your ad showed {}", "Someone suggested {}"),
                goods=("My cousin ordered {}", "My aunt is fond of {}", "A colleague got {}"),
                places=("My cousin studies in {}", "My aunt was born in {}", "A colleague flew to {}"),
            ),
            Move.REJECT: Wordings(either=("Anything but {}", "Please avoid {}", "Rule out {}", "I can't use {}")),
        },
        ("Bear with me", "Let me check", "Just a minute", "I am still here", "Hang on"),
    ),
    Split.HELD_OUT: Speech(
        {
            Move.WANT: Wordings(
                goods=("I'll take {}", "Please get me {}", "I'm buying {}", "Go with {}"),
                places=("Deliver it to {}", "It goes to {}", "Post it to {}", "The destination is {}"),
            ),
            Move.CORRECT: Wordings(
                either=("Wait, switch to {}", "Oops, it should be {}", "My mistake, {} instead", "Update that to {}")
            ),
            Move.MENTION: Wordings(
                either=("Last year I picked {}", "I nearly picked {}", "A review praised {}"),
                goods=("My brother prefers {}", "My neighbor bought {}", "My uncle dreams of {}"),
                places=("My brother works in {}", "My neighbor moved to {}", "My uncle retired to {}"),
            ),
            Move.REJECT: Wordings(either=("Definitely not {}", "I do not need {}", "Forget about {}", "Leave out {}")),
        },
        ("Wait a bit", "Let me see", "I am looking it up", "Almost there", "Stay with me"),
    ),
}
