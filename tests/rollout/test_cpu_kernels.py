import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.engines.base import Request
from sparring.rollout.engines.cpu_attention import attend
from sparring.rollout.engines.cpu_linear import linear
from sparring.rollout.engines.transformers_engine import sample_token


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("shape", [(5, 16), (3, 7, 16), (1, 1, 16)])
@pytest.mark.parametrize("with_bias", [False, True])
def test_the_fast_linear_layer_has_the_default_ones_values_and_gradients(shape, with_bias):
    torch.manual_seed(0)
    inputs = [torch.randn(size, requires_grad=True) for size in (shape, (9, 16), (9,))[: 2 + with_bias]]
    ours, theirs = linear(*inputs), torch.nn.functional.linear(*inputs)
    upstream = torch.randn_like(theirs)
    torch.testing.assert_close(ours, theirs)
    with torch.no_grad():
        torch.testing.assert_close(linear(*inputs), theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs, upstream), torch.autograd.grad(theirs, inputs, upstream)
    )


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 6)), min_size=1, max_size=5))
def test_batched_attention_equals_one_request_at_a_time(requests):
    torch.manual_seed(0)
    fresh, lengths = torch.tensor([new for _, new in requests]), torch.tensor([sum(pair) for pair in requests])
    slots = torch.randperm(100)[: len(requests) * lengths.max()].view(len(requests), -1)
    keys, values, query = torch.randn(100, 2, 8), torch.randn(100, 2, 8), torch.randn(fresh.sum(), 6, 8)
    expected = []
    for own, mine, length in zip(query.split(fresh.tolist()), slots, lengths, strict=True):
        k, v = (cache[mine[:length]].repeat_interleave(3, dim=1) for cache in (keys, values))
        future = torch.arange(length) > torch.arange(length - len(own), length)[:, None]
        weights = (0.3 * torch.einsum("qhd,khd->hqk", own, k)).masked_fill(future, -torch.inf).softmax(-1)
        expected.append(torch.einsum("hqk,khd->qhd", weights, v))
        keys[mine[length:]] = values[mine[length:]] = torch.nan
    torch.testing.assert_close(attend(query, keys, values, slots, lengths, fresh, 0.3), torch.cat(expected))


@pytest.mark.parametrize(("top_p", "counts"), [(1.0, [100, 600, 300]), (0.8, [0, 667, 333]), (0.1, [0, 1000, 0])])
def test_sampling_follows_the_distribution_and_reports_log_probs_before_top_p(top_p, counts):
    logits = torch.tensor([0.1, 0.6, 0.3]).log()
    drawn = [sample_token(logits, Request((0,), 1, top_p=top_p), (i + 0.5) / 1000) for i in range(1000)]
    assert [sum(token == wanted for token, _ in drawn) for wanted in range(3)] == counts
    assert all(logprob == pytest.approx(float(logits[token])) for token, logprob in drawn)
