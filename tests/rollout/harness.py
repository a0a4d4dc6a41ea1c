"""Real templates on tiny tokenizers, and an engine that samples what it is told to."""

import asyncio
from dataclasses import dataclass, field
from functools import cache, cached_property

from sparring.rollout.conversation import Ending, Seat
from sparring.rollout.engines.base import Sample
from sparring.rollout.manager import Match, RolloutManager
from sparring.rollout.model_player import ModelPlayer
from sparring.rollout.template import ChatTemplate
from tests.shared_data import shared_file
from tests.tiny import CHATML, FLAVORS, tiny_tokenizer

SIMULATOR, TARGET = Seat.SIMULATOR, Seat.TARGET

_QWEN = {"special": ("<|im_start|>", "<|endoftext|>"), "eos": "<|im_end|>"}
_THINKER = _QWEN | {"added": ("<think>", "</think>")}
_OPENS_THINK = CHATML.replace("assistant\n{% endif %}", "assistant\n<think>\n{% endif %}")
_SPACED = (
    "{% for message in messages %}{% if message.role == 'user' %}{{ bos_token }}[INST] {{ message.content }} [/INST]"
    "{% elif message.role == 'assistant' %} {{ message.content | trim }} {{ eos_token }}{% endif %}{% endfor %}"
)

# The end-of-turn token and the tokenizer of each. One without a template of its own takes the shared file of its name.
_FAMILIES = {
    "qwen2_5": ("<|im_end|>", _QWEN | {"added": ("<tool_call>", "</tool_call>")}),
    "qwen3": ("<|im_end|>", _QWEN | {"added": ("<think>", "</think>", "<tool_response>", "</tool_response>")}),
    "llama3_1": (
        "<|eot_id|>",
        {
            "special": ("<|start_header_id|>", "<|end_header_id|>", "<|end_of_text|>"),
            "bos": "<|begin_of_text|>",
            "eos": "<|eot_id|>",
        },
    ),
    "gemma3": (
        "<end_of_turn>",
        {"special": ("<start_of_turn>", "<end_of_turn>"), "bos": "<bos>", "eos": "<eos>", "metaspace": "never"},
    ),
    "phi3_5": (
        "<|end|>",
        {
            "special": ("<|system|>", "<|user|>", "<|assistant|>", "<|end|>"),
            "bos": "<s>",
            "eos": "<|endoftext|>",
            "metaspace": "first",
        },
    ),
    "mistral_nemo": ("</s>", {"special": ("[INST]", "[/INST]", "[TOOL_CALLS]"), "bos": "<s>", "eos": "</s>"}),
    "chatml": ("<|im_end|>", FLAVORS["chatml"]),
    "bracket": ("[DONE]", FLAVORS["bracket"]),
    "opens_think": ("<|im_end|>", _THINKER | {"template": _OPENS_THINK}),
    "opens_plain_think": ("<|im_end|>", _QWEN | {"template": _OPENS_THINK}),
    "spaced": ("</s>", {"template": _SPACED, "special": (), "bos": "<s>", "eos": "</s>", "metaspace": "first"}),
}
SHARED = ["qwen2_5", "qwen3", "llama3_1", "gemma3", "phi3_5", "mistral_nemo"]
TEMPLATES = [*SHARED, "qwen3-no-thinking", "chatml", "bracket"]


@dataclass(frozen=True)
class Family:
    """A tokenizer and its template. All but `template` goes straight to the tokenizer, as an independent reference."""

    tokenizer: object
    end: int
    options: dict = field(default_factory=dict)

    @cached_property
    def template(self):
        return ChatTemplate(self.tokenizer, options=self.options)

    def encode(self, text):
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, ids):
        return self.tokenizer.decode(list(ids))

    def words(self, text):
        """The ids of `text` in mid-sequence, where SentencePiece puts no space in front."""
        return self.encode(self.decode([self.end]) + text)[1:]

    def reply(self, text):
        return (*self.words(text), self.end)

    def spelled(self, text):
        """One character at a time: a split that the tokenizer itself would not make."""
        return tuple(token for character in text for token in self.words(character))

    def render(self, *messages, asking=True):
        chat = [{"role": role, "content": content} for role, content in messages]
        return self.encode(
            self.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=asking, **self.options)
        )

    def through_last_reply(self, *messages):
        """The template's rendering of a finished chat, up to the token that ends its last turn."""
        ids = self.render(*messages, asking=False)
        return ids[: len(ids) - ids[::-1].index(self.end)]

    def player(self, *samples, context=4096, max_tokens=256):
        """A model that says `samples` in order: a text and the end of its turn, bare ids, or a whole `Sample`."""
        ids = [self.reply(sample) if isinstance(sample, str) else sample for sample in samples]
        return ModelPlayer("model", self.template, ScriptedEngine(ids), context, max_tokens)


@cache
def family(name):
    base = name.removesuffix("-no-thinking")
    end, settings = _FAMILIES[base]
    if "template" not in settings:
        settings = settings | {"template": shared_file(f"chat-templates/{base}.jinja").read_text(encoding="utf-8")}
    tokenizer = tiny_tokenizer(**settings)
    return Family(tokenizer, tokenizer.convert_tokens_to_ids(end), {} if name == base else {"enable_thinking": False})


@dataclass
class ScriptedEngine:
    """Keeps each request and sample. No two ids that it samples have the same log-prob."""

    script: list
    version: int = 0
    requests: list = field(default_factory=list)
    samples: list = field(default_factory=list)

    @property
    def prompts(self):
        return [request.prompt for request in self.requests]

    async def generate(self, request):
        sample = self.script[len(self.requests)]
        self.requests.append(request)
        if not isinstance(sample, Sample):
            ids = tuple(sample[: request.max_tokens])
            logprobs = tuple(-len(self.requests) - place / 1024 for place in range(len(ids)))
            sample = Sample(ids, logprobs, finished=bool(ids) and ids[-1] in request.stop_ids)
        self.samples.append(sample)
        return sample


def steps(*moves, system="", brief=""):
    """A protocol that asks each seat in `moves` and adds each turn in it."""

    async def protocol(table):
        table.brief(TARGET, system)
        table.brief(SIMULATOR, brief)
        for move in moves:
            if isinstance(move, Seat):
                await table.ask(move)
            else:
                table.add(move)
        return Ending.COMPLETE

    return protocol


def exchanges(count, **texts):
    return steps(*[SIMULATOR, TARGET] * count, **texts)


def run(coroutine):
    """Fails where a test would otherwise hang."""
    return asyncio.run(asyncio.wait_for(coroutine, timeout=20))


def play(protocol, simulator=None, target=None):
    return run(RolloutManager(seed=0).play(Match("match", protocol, {SIMULATOR: simulator, TARGET: target})))


def trained_ids(rows):
    return tuple(token for row in rows for token, bit in zip(row.ids, row.mask, strict=True) if bit)


def assert_rows_match(rows, engine):
    """The masked ids are the engine's samples and no others, each after exactly its prompt and with its log-prob."""
    found = []
    for row in rows:
        assert len(row.mask) == len(row.ids)
        assert row.mask[-1] == 1
        places = [place for place, bit in enumerate(row.mask) if bit]
        found += [(row.ids[: place + 1], logprob) for place, logprob in zip(places, row.logprobs, strict=True)]
    assert found == [
        (prompt + sample.ids[: place + 1], logprob)
        for prompt, sample in zip(engine.prompts, engine.samples, strict=True)
        for place, logprob in enumerate(sample.logprobs)
    ]
