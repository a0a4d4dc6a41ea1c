import math
from typing import get_args

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rl.config import Estimator
from sparring.rl.credit import Episode, grpo_examples, live_groups, ppo_examples
from sparring.rl.specs import Example
from sparring.rl.verl_backend.batches import at_trained_tokens, to_batch
from sparring.rollout.rows import Row, rows_of
from tests.rollout.harness import SHARED, SIMULATOR, TARGET, exchanges, family, play


def row(*mask):
    return Row(tuple(range(1, len(mask) + 1)), mask)


def column(examples, name):
    return [value for example in examples for value in example.columns[name]]


@pytest.mark.parametrize("rewards", [[0] * 4, [1] * 4, [0.7] * 7, [1], [0.1 + 0.2, 0.3]])
def test_a_group_without_variance_has_no_advantage(rewards):
    dead = [Episode(0, reward, (row(0, 1),)) for reward in rewards]
    alive = [Episode(1, reward, (row(0, 1),)) for reward in (0, 1)]
    assert live_groups(dead + alive) == {1}
    assert column(grpo_examples(dead, normalize=True), "advantages") == [0] * len(rewards)
    assert column(grpo_examples(dead + alive, normalize=True), "advantages") == pytest.approx(
        [0] * len(rewards) + [-math.sqrt(0.5), math.sqrt(0.5)], abs=1e-5
    )


@pytest.mark.parametrize("count", [1, 3])
def test_a_dead_batch_teaches_the_critic_but_not_the_policy(count):
    episodes = [Episode(0, 1.0, (row(0, 1),))] * count
    examples = ppo_examples(episodes, [[0.1 * i] for i in range(count)], gamma=1, lam=1)
    assert column(examples, "advantages") == [0] * count
    assert column(examples, "returns") == pytest.approx([1] * count)


def test_a_conversation_counts_once_in_its_baseline_however_many_rows_it_has():
    loser = Episode(0, 0.0, (row(0, 1),))
    merged = [Episode(0, 1.0, (row(0, 1, 0, 1, 1),)), loser]
    split = [Episode(0, 1.0, (row(0, 1), row(0, 0, 1), row(0, 0, 0, 1))), loser]
    for episodes in (merged, split):
        assert column(grpo_examples(episodes, normalize=False), "advantages") == [0.5, 0.5, 0.5, -0.5]


def test_gae_runs_across_rows():
    loser = Episode(0, 0.0, (row(0, 1),))
    merged = ppo_examples([Episode(0, 1.0, (row(0, 1, 0, 1, 1),)), loser], [[0.2, 0.4, 0.6], [0.5]], gamma=0.9, lam=0.5)
    split = ppo_examples(
        [Episode(0, 1.0, (row(0, 1), row(0, 0, 1, 1))), loser], [[0.2], [0.4, 0.6], [0.5]], gamma=0.9, lam=0.5
    )
    assert column(split, "advantages") == column(merged, "advantages")
    # Worked by hand: the deltas are 0.16, 0.14 and 0.4, and each step back multiplies by 0.45.
    assert column(split, "returns") == pytest.approx([0.2 + 0.304, 0.4 + 0.32, 1.0, 0.0])


def test_the_other_seats_last_turn_does_not_swallow_the_reward():
    chat = family("chatml")
    conversation = play(exchanges(2), chat.player("red", "lamp"), chat.player("Order", "Order: red"))
    returns = []
    for turns in (conversation.turns, conversation.turns[:-1]):
        rows = tuple(rows_of(SIMULATOR, turns))
        values = [[0.0] * part.trained for part in rows]
        returns.append(column(ppo_examples([Episode(0, 1.0, rows)], values, gamma=0.5, lam=1), "returns"))
    assert conversation.turns[-1].speaker is TARGET
    assert returns[0] == returns[1] == [0.5**distance for distance in reversed(range(len(returns[0])))]


@pytest.mark.parametrize("name", SHARED)
@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.lists(st.integers(1, 8), min_size=1, max_size=3))
def test_masked_ids_are_the_sampled_ids_after_padding_and_the_shift(name, lengths):
    from verl.workers.utils.padding import no_padding_2_padding

    rows, sampled = [], []
    for turns in lengths:
        target = family(name).player(*[f"Order: {'red ' * turn}lamp" for turn in range(turns)])
        conversation = play(exchanges(turns, system="Hello"), family("chatml").player(*["Paris"] * turns), target)
        rows += rows_of(TARGET, conversation.turns)
        sampled += [token for sample in target.engine.samples for token in sample.ids]
    examples = [Example(r, {"advantages": tuple(t for t, m in zip(r.ids, r.mask, strict=True) if m)}) for r in rows]
    batch = to_batch(examples, [*range(len(rows)), None])
    oracle = batch["input_ids"].values().roll(-1)  # a model whose output at each position is the next token
    mask = batch["response_mask"].to_padded_tensor(0).bool()
    assert no_padding_2_padding(oracle, batch)[mask].tolist() == sampled
    assert batch["advantages"].to_padded_tensor(0)[mask].tolist() == sampled
    assert not batch["advantages"].to_padded_tensor(0)[~mask].any()
    assert [t for r in rows for t in at_trained_tokens(torch.tensor(r.ids).roll(-1), r)] == sampled


def by_turns(*paid, at_the_end=0.0):
    """Each turn has two tokens, and the second turn starts a new row."""
    rows = (row(0, 1, 1), row(0, *[1, 1] * (len(paid) - 1)))[: len(paid)]
    return Episode(0, sum(paid) + at_the_end, rows, tuple((2, reward) for reward in paid))


@pytest.mark.parametrize(("gamma", "expected"), [(1, [0.5, 0.5, 0]), (0.5, [0.25, 0.5, 0]), (0, [0, 0.5, 0])])
def test_under_grpo_a_turns_reward_reaches_it_and_earlier_turns_but_no_later_one(gamma, expected):
    examples = grpo_examples([by_turns(0, 1, 0), by_turns(0, 0, 0)], normalize=False, turn_gamma=gamma)
    doubled = [value for value in expected for _ in range(2)]
    assert column(examples, "advantages") == doubled + [-value for value in doubled]


def test_a_reward_at_the_end_reaches_every_turn_of_conversations_of_any_length():
    examples = grpo_examples([by_turns(0, 0, 0, at_the_end=1), by_turns(0)], normalize=False, turn_gamma=0)
    assert column(examples, "advantages") == [0.5] * 6 + [-0.5] * 2


def test_equal_totals_that_came_at_different_turns_still_teach():
    episodes = [by_turns(1, 0), by_turns(0, 1)]
    assert live_groups(episodes) == {0}
    assert column(grpo_examples(episodes, normalize=False), "advantages") == [0, 0, -0.5, -0.5, 0, 0, 0.5, 0.5]
    assert any(column(ppo_examples(episodes, [[0, 0]] * 4, gamma=1, lam=1), "advantages"))


def test_under_ppo_a_turns_reward_lies_on_its_last_token():
    examples = ppo_examples([by_turns(4, 2, 0, at_the_end=1)], [[0, 0], [0] * 4], gamma=1e-9, lam=1)
    assert column(examples, "returns") == pytest.approx([0, 4, 0, 2, 0, 1], abs=1e-6)


@pytest.mark.parametrize("estimator", get_args(Estimator))
def test_each_of_verls_estimators_favours_the_better_conversation(estimator):
    rewards = {0: [1.0, 0.0, 0.25], 1: [0.5, 0.5], 2: [0.9]}
    episodes = [Episode(group, one, (row(0, 1),)) for group, own in rewards.items() for one in own]
    best, worst, _, *rest = column(grpo_examples(episodes, normalize=False, estimator=estimator), "advantages")
    assert best > 0 >= worst
    assert any(rest) == (estimator == "reinforce_plus_plus")
    if "rloo" in estimator:
        assert (best, worst) == pytest.approx((1 - 0.125, -0.625))
