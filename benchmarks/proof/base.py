"""What the small model starts from: random weights, and orders in one message to learn the language on.

Those stand in for pretraining, so they have every wording, the held-out users' too. None has a second turn or a
held-out order.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from sparring.rollout.seeds import seeded
from sparring.tasks.base import Split
from sparring.tasks.orders.language import Slot
from sparring.tasks.shop import Shop
from sparring.tasks.shop.shopper import Shopper
from sparring.tasks.shop.speech import TRAINING, USERS
from tests.tiny import CHATML

ORDERS = 48_000
WIDTH, LAYERS = 96, 3

_FIRST = 2**32  # beyond the scenarios of any run
_SHOPPERS = [Shopper(speech, 3, most) for speech in (TRAINING, *USERS.values()) for most in (3, 5, 7)]
_SCAFFOLD = ["system\nuser\nassistant\nPlace your order.", *(f"Fix: Next: Spare: {n}" for n in range(10))]


def one_message_orders(count: int) -> Iterator[dict[str, Any]]:
    task = Shop()
    for number in range(count):
        scenario, rng = task.scenario(Split.TRAIN, _FIRST + number), seeded("base", number)
        texts = {
            "system": scenario.system,
            "user": " ".join(rng.choice(_SHOPPERS).script(scenario, rng)),
            "assistant": f"Order: {', '.join(scenario.answer.wanted[slot] for slot in Slot)}",
        }
        yield {"id": number, "messages": [{"role": role, "content": text} for role, text in texts.items()]}


def write_base(model: Path, data: Path, orders: int = ORDERS) -> None:
    """`data` comes last, so that it marks both as whole."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    records = list(one_message_orders(orders))
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=2000,  # more than it takes for each word to be one token
        special_tokens=["<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([*_SCAFFOLD, *(one["content"] for r in records for one in r["messages"])], trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|im_end|>", chat_template=CHATML)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        max_position_embeddings=1024,
        initializer_range=0.05,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(model)
    tokenizer.save_pretrained(model)
    data.write_text("".join(json.dumps(record) + "\n" for record in records))
