"""What the small model reads in place of a pretraining corpus.

As the assistant it reads orders in one message, in every wording, the held-out users' too, as a pretrained model has
met all of English. None has a second turn or a held-out order. As the user it reads scripted users with all
kinds of habits, in training's wordings and within its limit of turns.
"""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from sparring.evaluation.settings import SeatConfig
from sparring.launch.seats import load_chat_template
from sparring.rl.warmup import warmup_examples
from sparring.rollout.conversation import Seat
from sparring.rollout.models import ChatModel
from sparring.rollout.seeds import seeded
from sparring.tasks.base import Split
from sparring.tasks.orders.language import Slot
from sparring.tasks.orders.rules import BRIEF, SYSTEM
from sparring.tasks.shop import Shop
from sparring.tasks.shop.shopper import Shopper
from sparring.tasks.shop.speech import TRAINING, USERS
from sparring.tasks.shop.task import HABITS
from tests.tiny import CHATML

ORDERS, CONVERSATIONS = 100_000, 60_000

_FIRST = 2**32  # beyond the scenarios of any run
_SHOPPERS = [
    Shopper(speech, 3, most, asides=asides, quick_fixes=asides / 2)
    for speech in (TRAINING, *USERS.values())
    for most in (3, 5, 8, 11)
    for asides in (0.2, 0.6)
]
_SCAFFOLD = [SYSTEM, BRIEF, "system\nuser\nassistant", *(f"Fix: Next: Spare: {n}\nNext:" for n in range(10))]
_ALIKE = 100  # conversations by one user
_MOST_CHANCE = 0.8


def one_message_orders(count: int) -> Iterator[tuple[str, str]]:
    """A message and its reply."""
    task = Shop()
    for number in range(count):
        scenario, rng = task.scenario(Split.TRAIN, _FIRST + number), seeded("base", number)
        reply = f"Order: {', '.join(scenario.answer.wanted[slot] for slot in Slot)}"
        yield " ".join(rng.choice(_SHOPPERS).script(scenario, rng)), reply


def new_tokenizer() -> PreTrainedTokenizerFast:
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=2000,  # more than it takes for each word to be one token
        special_tokens=["<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([*_SCAFFOLD, *chain(*one_message_orders(5000))], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|im_end|>", chat_template=CHATML)


def as_the_assistant(tokenizer: PreTrainedTokenizerFast, count: int = ORDERS) -> NDArray[np.int16]:
    def row(message: str, reply: str) -> list[int]:
        messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": message}]
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        return [*tokenizer.encode(prompt), *map(np.invert, tokenizer.encode(reply + tokenizer.eos_token))]

    return _table(row(*order) for order in one_message_orders(count))


def as_the_user(model: Path, count: int = CONVERSATIONS) -> NDArray[np.int16]:
    chat, rows = ChatModel(model, *load_chat_template(Seat.SIMULATOR, SeatConfig(str(model)))), []
    for start in range(0, count, _ALIKE):
        task = replace(Shop(), **{habit: seeded("base", start, habit).uniform(0, _MOST_CHANCE) for habit in HABITS})
        scenarios = [task.scenario(Split.TRAIN, 2 * _FIRST + n) for n in range(start, min(count, start + _ALIKE))]
        for example in asyncio.run(warmup_examples(task, scenarios, Seat.SIMULATOR, chat, start)):
            rows.append(np.where(example.row.mask, np.invert(example.row.ids), example.row.ids))
    return _table(rows)


def _table(rows: Iterable[Iterable[int]]) -> NDArray[np.int16]:
    """Padded with zeros. A token to be learned is stored as its complement, so it is negative."""
    arrays = [np.array(row, dtype=np.int16) for row in rows]
    table = np.zeros((len(arrays), max(map(len, arrays))), dtype=np.int16)
    for padded, row in zip(table, arrays, strict=True):
        padded[: len(row)] = row
    return table
