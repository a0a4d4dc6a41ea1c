"""Packed attention, the prefix cache and the fall-back to padding, against each sequence run alone."""

import asyncio
from unittest.mock import patch

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM

from sparring.rollout.engines import ragged
from sparring.rollout.engines.base import EngineSpec, Request
from sparring.rollout.engines.packed import can_pack, model_inputs, switch_to_packed
from sparring.rollout.engines.prefix_cache import PrefixCache
from sparring.rollout.engines.transformers_engine import TransformersEngine
from sparring.rollout.prefixes import Pack
from sparring.rollout.rows import Row
from tests.stack.reference import largest_gap

SMALL = {"vocab_size": 64, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "pad_token_id": 0}
GROUPED = {"num_key_value_heads": 2, "intermediate_size": 64, "head_dim": 8, "initializer_range": 0.2}
# A window of 9 is longer than the probe's sequences, and shorter than these tests'.
FAMILIES = {
    "llama": (True, "llama", GROUPED),
    "qwen3": (True, "qwen3", GROUPED),
    "a window in every layer": (True, "mistral", GROUPED | {"sliding_window": 9}),
    "a window in some": (
        True,
        "gemma3_text",
        GROUPED | {"sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]},
    ),
    "learned positions": (True, "gpt2", {"initializer_range": 0.2}),
    "alibi": (False, "bloom", {}),
    "convolutions": (False, "lfm2", GROUPED | {"layer_types": ["conv", "full_attention"]}),
    "dynamic rope": (False, "llama", GROUPED | {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}),
}


def model_of(family):
    torch.manual_seed(0)
    _, kind, options = FAMILIES[family]
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SMALL | options)).eval()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(1, 6)), min_size=1, max_size=5),
    st.sampled_from([None, 3]),
    st.sampled_from([8, 100, 2**20]),
)
def test_ragged_attention_equals_one_sequence_at_a_time(requests, window, most_scores):
    torch.manual_seed(0)
    fresh, lengths = [new for _, new in requests], [sum(pair) for pair in requests]
    slots = torch.randperm(100)[: len(requests) * max(lengths)].view(len(requests), -1)
    keys, values, query = torch.randn(100, 2, 8), torch.randn(100, 2, 8), torch.randn(sum(fresh), 6, 8)
    expected = []
    for own, mine, length in zip(query.split(fresh), slots, lengths, strict=True):
        k, v = (cache[mine[:length]].repeat_interleave(3, dim=1) for cache in (keys, values))
        behind = torch.arange(length - len(own), length)[:, None] - torch.arange(length)
        hidden = (behind < 0) | (behind >= (window or length))
        weights = (0.3 * torch.einsum("qhd,khd->hqk", own, k)).masked_fill(hidden, -torch.inf).softmax(-1)
        expected.append(torch.einsum("hqk,khd->qhd", weights, v))
        keys[mine[length:]] = values[mine[length:]] = torch.nan
    with patch.object(ragged, "_MAX_SCORES", most_scores):
        found = ragged.Layout(slots, lengths, fresh).attend(query, keys, values, 0.3, window)
    torch.testing.assert_close(found, torch.cat(expected))


@pytest.mark.parametrize("family", [name for name, (packs, *_) in FAMILIES.items() if packs])
def test_a_packed_pass_gives_the_same_logits_and_gradients(family):
    model, stem = model_of(family), tuple(range(1, 15))
    rows = sorted([stem, (*stem, 20, 21), (*stem[:5], *range(30, 42)), stem, (50, 51)])
    assert can_pack(model)
    alone = torch.cat([model(torch.tensor([row])).logits[0] for row in rows])
    switch_to_packed(model)
    pack = Pack.of(rows)
    packed = model(**model_inputs(pack, "cpu"), use_cache=False).logits[0, [at for path in pack.paths for at in path]]
    torch.testing.assert_close(packed, alone, atol=1e-5, rtol=1e-4)
    ours, theirs = (torch.autograd.grad(logits.square().mean(), [*model.parameters()]) for logits in (packed, alone))
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)


def test_a_model_that_mixes_tokens_where_its_config_does_not_tell_is_found_out():
    model = model_of("llama")
    model.model.layers[0].mlp.register_forward_hook(lambda _, __, output: output.cumsum(1))
    assert not can_pack(model)


async def converse(engine):
    """Four turns of six conversations, of which two and two begin alike. Gives their rows, and the tokens cached."""

    async def one(number):
        row, cached = Row((), ()), 0
        for turn in range(4):
            heard = tuple(range(3 + number // 2, 8 + number // 2 + turn))
            sample = await engine.generate(Request(row.ids + heard, 2 + number, seed=10 * number + turn))
            mask = row.mask + (0,) * len(heard) + (1,) * len(sample.ids)
            row, cached = (
                Row(row.ids + heard + sample.ids, mask, row.logprobs + sample.logprobs),
                cached + sample.cached_tokens,
            )
        return row, cached

    rows, cached = zip(*await asyncio.gather(*map(one, range(6))), strict=True)
    return rows, sum(cached)


@pytest.fixture
def engine(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.nn.functional, "linear", torch.nn.functional.linear)  # an engine replaces it

    def start(family, **options):
        model_of(family).save_pretrained(tmp_path)
        return TransformersEngine(EngineSpec("transformers", str(tmp_path), options=options))

    return start


@pytest.mark.parametrize("family", FAMILIES)
def test_the_engine_samples_the_same_with_its_cache_and_falls_back_by_itself(engine, family):
    rows, cached = asyncio.run(converse(engine(family, max_batch=4)))
    padded, none = asyncio.run(converse(engine(family, cache_mib=0)))
    assert ([row.ids for row in rows], cached > 0, none) == ([row.ids for row in padded], FAMILIES[family][0], 0)
    assert largest_gap(model_of(family), rows) < 1e-4


def test_a_cache_too_small_for_the_conversations_loses_only_time(engine):
    roomy, small = engine("llama"), engine("llama")
    small._cache = PrefixCache(budget=60 * 256)  # a token takes 256 bytes
    (expected, most), (rows, cached) = (asyncio.run(converse(one)) for one in (roomy, small))
    assert [row.ids for row in rows] == [row.ids for row in expected]
    assert largest_gap(model_of("llama"), rows) < 1e-4
    assert cached < most
    assert len(small._cache._slots) < len(roomy._cache._slots)


def test_a_failed_pass_fails_its_requests_and_leaves_nothing_half_cached(engine):
    running = engine("llama")
    with pytest.raises(IndexError):
        asyncio.run(running.generate(Request((3, 4, 5, 6, 10**6), 2)))
    assert largest_gap(model_of("llama"), asyncio.run(converse(running))[0]) < 1e-4
