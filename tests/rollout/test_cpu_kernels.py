import pytest
import torch

from sparring.rollout.engines.base import Request
from sparring.rollout.engines.cpu_linear import linear, mkl_linear
from sparring.rollout.engines.cpu_sampling import draw_tokens
from sparring.rollout.engines.decoding import sample_tokens


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("linear", [linear, mkl_linear])
@pytest.mark.parametrize("shape", [(5, 16), (3, 7, 16), (1, 1, 16), (128, 16), (0, 16), (16,)])
@pytest.mark.parametrize("with_bias", [False, True])
def test_the_fast_linear_layer_has_the_default_ones_values_and_gradients(linear, shape, with_bias):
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


@pytest.mark.parametrize(("top_p", "counts"), [(1.0, [100, 600, 300]), (0.8, [0, 667, 333]), (0.1, [0, 1000, 0])])
def test_sampling_follows_the_distribution_and_reports_log_probs_before_top_p(top_p, counts):
    logits = torch.tensor([0.1, 0.6, 0.3]).log()
    draws = [(i + 0.5) / 1000 for i in range(1000)]
    drawn = sample_tokens(logits.repeat(1000, 1), [Request((0,), 1, top_p=top_p)] * 1000, draws)
    assert [sum(token == wanted for token, _ in drawn) for wanted in range(3)] == counts
    assert all(logprob == pytest.approx(float(logits[token])) for token, logprob in drawn)


def test_each_row_is_sampled_by_its_own_settings():
    settings = [(0, 1.0), (1.0, 1.0), (1.0, 0.8), (0.5, 1.0)]
    requests = [Request((0,), 1, temperature=temperature, top_p=top_p) for temperature, top_p in settings]
    tokens, logprobs = zip(*sample_tokens(torch.tensor([[0.1, 0.3, 0.6]] * 4).log(), requests, [0.05] * 4), strict=True)
    assert tokens == (2, 0, 1, 1)
    assert torch.tensor(logprobs).exp().tolist() == pytest.approx([0.6, 0.1, 0.3, 0.09 / 0.46])


def test_drawn_tokens_follow_each_rows_chances_and_an_impossible_one_never_comes():
    torch.manual_seed(0)
    chances = torch.tensor([[0, 0.7, 0, 0.3, 0], [0.1, 0, 0.2, 0, 0.7]])
    drawn = draw_tokens(chances.repeat(20_000, 1)).view(-1, 2)
    shares = torch.stack([column.bincount(minlength=5) / len(drawn) for column in drawn.T])
    torch.testing.assert_close(shares, chances, atol=0.01, rtol=0)
    assert not shares[chances == 0].any()
