"""One update of a learner, and the same update in plain PyTorch."""

import asyncio
from statistics import fmean, stdev

import torch

from sparring import Seat
from sparring.rl.credit import Episode
from sparring.rl.learner import Learner
from tests.stack.reference import load, logprobs

REWARDS = [0.0, 1.0, 0.25, 1.0, 1.0, 1.0]
GROUPS = [0, 0, 0, 1, 1, 1]
# With plain SGD at rate 1 and no clipping, a step subtracts exactly the gradient.
BARE_GRADIENT = ["learner.options.optimizer.optimizer=SGD", "target.lr=1", "algorithm.grad_clip=1e9"]
NORMALIZED = [*BARE_GRADIENT, "algorithm.normalize=true"]


def ready(workers, config, start, seat=Seat.TARGET, checkpoint=None, anchor=None):
    learner = Learner(workers, config, seat, start, anchor)
    asyncio.run(learner.take_out(checkpoint))
    return learner


def update(learner, rows, rewards=REWARDS):
    episodes = [Episode(*given, (row,)) for *given, row in zip(GROUPS, rewards, rows, strict=True)]
    return asyncio.run(learner.update(episodes, step=1))


def exported(workers, name, folder):
    asyncio.run(workers.export(name, folder))
    return load(folder)


def assert_step_is_the_gradient(before, after):
    for (name, old), new in zip(before.named_parameters(), after.parameters(), strict=True):
        assert old.grad.abs().max() > 1e-4, name
        torch.testing.assert_close(old.detach() - new.detach(), old.grad, atol=2e-6, rtol=1e-3, msg=name)


def grpo_loss(model, rows, temperature=1.0, weights=(1,) * 6):
    alive = REWARDS[:3]
    advantages = [(reward - fmean(alive)) / (stdev(alive) + 1e-6) for reward in alive] + [0] * 3
    advantages = [advantage * weight for advantage, weight in zip(advantages, weights, strict=True)]
    total = sum(-a * logprobs(model, row, temperature).sum() for a, row in zip(advantages, rows, strict=True))
    return total / sum(row.trained for row in rows)
