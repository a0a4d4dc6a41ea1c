"""The contract that every engine keeps."""

import asyncio
import copy

import pytest
import torch

from sparring.rollout.engines.base import Request
from sparring.rollout.errors import EngineError, RunError
from sparring.rollout.rows import Row
from tests.stack.reference import CONTEXT, generate, largest_gap, load, sample_rows
from tests.tiny import tiny_model

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("stack")]

PROMPT = tuple(range(20, 50))


@pytest.mark.parametrize("seat", ["target", "simulator"])
@pytest.mark.parametrize("temperature", [0.6, 1.2])
def test_log_probs_are_the_models_own_after_temperature(pools, kind, rig, tiny, seat, temperature):
    rows = sample_rows(pools(kind, seat), temperature=temperature)
    assert largest_gap(load(tiny[seat]), rows, temperature) < rig.rounding(kind)


def test_a_stop_token_ends_the_reply_and_is_returned(pools, kind):
    pool = pools(kind, "target")
    (free,) = generate(pool, [Request(PROMPT, 5, temperature=0)])
    stop = free.ids[-1]
    (stopped,) = generate(pool, [Request(PROMPT, 5, temperature=0, stop_ids=(stop,))])
    assert (len(free.ids), free.finished) == (5, False)
    assert (stopped.ids, stopped.finished) == (free.ids[: free.ids.index(stop) + 1], True)


def test_the_last_token_of_the_context_can_be_sampled(pools, kind):
    (sample,) = generate(pools(kind, "target"), [Request((30,) * (CONTEXT - 1), 1)])
    assert len(sample.ids) == len(sample.logprobs) == 1


def test_tokens_are_drawn_as_often_as_the_model_makes_them_likely(pools, kind, tiny):
    samples = generate(pools(kind, "simulator"), [Request(PROMPT, 1, 0.3, seed=i) for i in range(400)])
    chances = (load(tiny["simulator"])(torch.tensor([PROMPT])).logits[0, -1].detach() / 0.3).softmax(-1)
    drawn = torch.tensor([sample.ids[0] for sample in samples]).bincount(minlength=len(chances)) / len(samples)
    assert (drawn - chances).cumsum(0).abs().max() < 0.13  # Kolmogorov's bound, for a chance of one in 300,000


def test_siblings_differ(pools, kind):
    samples = generate(pools(kind, "target"), [Request(PROMPT, 8, seed=i, conversation=str(i)) for i in range(8)])
    assert len({sample.ids for sample in samples}) == 8


def test_a_seeded_request_gives_the_same_reply_alone_or_in_any_batch_on_any_replica(pools):
    pool = pools("transformers", "target")
    requests = [Request(PROMPT[: 5 + i], 4 + i, seed=i, conversation=str(i)) for i in range(6)]
    alone = [generate(pool, [Request(r.prompt, r.max_tokens, seed=r.seed)])[0].ids for r in requests]
    assert {pool.replica_of(request.conversation) for request in requests} == {0, 1}
    assert [sample.ids for sample in generate(pool, requests)] == alone


def test_a_conversations_prefix_is_cached_until_the_weights_change(pools, kind, rig, tmp_path):
    pool, newer = pools(kind, "target"), tiny_model(tmp_path, seed=5, width=rig.width)
    (first,) = generate(pool, [Request(PROMPT, 4)])
    longer = Request((*PROMPT, *first.ids, 30, 31), 4)
    assert generate(pool, [longer])[0].cached_tokens >= len(PROMPT)
    sample_rows(pool)
    asyncio.run(pool.load_weights(newer, 1))
    assert generate(pool, [longer])[0].cached_tokens == 0
    assert largest_gap(load(newer), sample_rows(pool)) < rig.rounding(kind)


def test_siblings_compute_their_prompt_once_and_get_the_models_own_log_probs(pools, kind, rig, tiny):
    shared = tuple(range(20, 52))  # vLLM shares only whole blocks of 16
    requests = [Request((*shared, 60 + i % 2), 5, seed=i) for i in range(6)]
    samples = generate(pools(kind, "simulator"), requests)
    assert sum(len(shared) + 1 - sample.cached_tokens for sample in samples) <= len(shared) + len(requests)
    pairs = zip(requests, samples, strict=True)
    rows = [Row(r.prompt + s.ids, (0,) * len(r.prompt) + (1,) * 5, s.logprobs) for r, s in pairs]
    assert largest_gap(load(tiny["simulator"]), rows) < rig.rounding(kind)


def test_a_refused_flush_is_an_error(pools, monkeypatch):
    async def one_refuses(method):
        return [True, False]

    pool = pools("transformers", "target")
    monkeypatch.setattr(pool, "_everywhere", one_refuses)
    with pytest.raises(RunError, match="refused to flush"):
        asyncio.run(pool.adopt(7))
    assert pool.version == 0


def test_a_request_that_overruns_is_aborted_and_the_engine_goes_on(pools, kind):
    pool = pools(kind, "simulator")
    impatient = copy.copy(pool)
    impatient._timeout = 0.02
    with pytest.raises(EngineError, match=r"no reply within 0\.02 s"):
        generate(impatient, [Request((30,), CONTEXT - 1, temperature=0)])
    asyncio.run(pool.adopt(1))  # SGLang refuses this while it still holds a request
    assert len(generate(pool, [Request(PROMPT, 1)])[0].ids) == 1
