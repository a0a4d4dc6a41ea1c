"""Sampling with one random number a token. On a CPU, `torch.multinomial` draws one for each word of the vocabulary."""

import torch


def draw_tokens(chances: torch.Tensor) -> torch.Tensor:
    """A token for each row."""
    cumulative = chances.cumsum(-1, dtype=torch.float64)
    if not cumulative[:, -1].isfinite().all():
        raise ValueError("the model gave probabilities that are not finite")
    quantiles = cumulative[:, -1:] * torch.rand(len(chances), 1, dtype=torch.float64)
    return torch.searchsorted(cumulative, quantiles, right=True, out_int32=True)[:, 0]
