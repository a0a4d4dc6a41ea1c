"""verl's advantage estimators, given one sample a conversation however many rows it has."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from verl.trainer.ppo.core_algos import compute_gae_advantage_return, compute_grpo_outcome_advantage


def group_advantages(rewards: Sequence[float], groups: Sequence[int], *, normalize: bool) -> list[float]:
    scores = torch.tensor(rewards, dtype=torch.float64)[:, None]
    advantages, _ = compute_grpo_outcome_advantage(
        scores, torch.ones_like(scores), np.array(groups), norm_adv_by_std_in_grpo=normalize
    )
    return list(advantages[:, 0].tolist())


def gae(
    rewards: Sequence[float], values: Sequence[Sequence[float]], gamma: float, lam: float
) -> tuple[list[list[float]], list[list[float]]]:
    """Advantages and returns. `values` has each conversation's trained tokens alone; the last one gets the reward."""
    padded = pad_sequence([torch.tensor(row, dtype=torch.float64) for row in values], batch_first=True)
    lengths = torch.tensor([len(row) for row in values])
    mask = (torch.arange(padded.shape[1]) < lengths[:, None]).double()
    paid = torch.zeros_like(padded)
    paid[torch.arange(len(values)), lengths - 1] = torch.tensor(rewards, dtype=torch.float64)
    if lengths.sum() == 1:  # verl cannot whiten a single token
        return [[0.0]], [[rewards[0]]]
    advantages, returns = compute_gae_advantage_return(paid, padded, mask, gamma, lam)
    return (
        [row[:length].tolist() for row, length in zip(advantages, lengths, strict=True)],
        [row[:length].tolist() for row, length in zip(returns, lengths, strict=True)],
    )
