"""verl's workers on one rank and on two over gloo, against plain PyTorch and the running engines."""

import asyncio
import os
from dataclasses import replace
from statistics import fmean
from typing import get_args

import numpy as np
import psutil
import pytest
import torch
from transformers import AutoModelForTokenClassification

from sparring import RunError, Seat, load_config
from sparring.rewards.preferences.reliability import certain, loss_and_slopes
from sparring.rl.config import PolicyLoss
from sparring.rl.learner import policy_spec
from sparring.rl.specs import Example, LossSpec
from sparring.rl.stack import Stack
from sparring.rollout.rows import Row
from tests.stack.reference import largest_gap, load, logprobs, sample_rows
from tests.stack.updates import (
    BARE_GRADIENT,
    NORMALIZED,
    assert_step_is_the_gradient,
    exported,
    grpo_loss,
    ready,
    update,
)

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("stack")]


def configure(tmp_path, *overrides):
    base = ["hardware.device=cpu", "hardware.dtype=float32", "learner.micro_batch_tokens=64", f"out={tmp_path}"]
    return load_config([*base, "target.lr=1e-2", "simulator.lr=1e-2", *overrides])


@pytest.mark.parametrize("pack", [True, False])
def test_one_updates_gradient_matches_plain_pytorch(workers, pools, tiny, tmp_path, pack):
    """The rows share their beginnings, and the second group is dead."""
    rows = sample_rows(pools("transformers", "target"), temperature=0.6)
    config = configure(tmp_path, *NORMALIZED, "target.temperature=0.6", f"learner.pack={pack}")
    learner = ready(workers, config, tiny["target"])
    assert set(asyncio.run(workers.call("packs", learner.policy))) == {pack}
    update(learner, rows)
    model = load(tiny["target"])
    grpo_loss(model, rows, 0.6).backward()
    assert_step_is_the_gradient(model, exported(workers, learner.policy, tmp_path / "after"))


def test_rows_that_share_trained_tokens_or_are_the_same_each_keep_their_own_credit(workers, tiny, tmp_path):
    ids = [(20, 21, 22, 23, 24), (20, 21, 22, 25), (20, 21, 22, 23, 24), (20, 21, 22), (30, 31, 32), (20, 31, 32)]
    rows = [Row(own, (0, 0) + (1,) * (len(own) - 2), (-1.0,) * (len(own) - 2)) for own in ids]
    learner = ready(workers, configure(tmp_path, *NORMALIZED, "learner.gradient_checkpointing=true"), tiny["target"])
    model = load(tiny["target"])
    for row, own in zip(rows, asyncio.run(workers.score(learner.policy, [*map(Example, rows)])), strict=True):
        assert logprobs(model, row).tolist() == pytest.approx(own, abs=1e-5)
    update(learner, rows)
    grpo_loss(model, rows).backward()
    assert_step_is_the_gradient(model, exported(workers, learner.policy, tmp_path / "after"))


def test_importance_weights_are_the_ratio_to_the_engines_chance_up_to_the_cap(workers, pools, tiny, tmp_path):
    """The engine is made out to have found the first row's tokens twice as likely, and the others a tenth."""
    rows, ratios = sample_rows(pools("transformers", "target")), [0.5, 10, 10, 1, 1, 1]
    stale = [
        replace(row, logprobs=tuple(np.array(row.logprobs) - np.log(by))) for row, by in zip(rows, ratios, strict=True)
    ]
    learner = ready(workers, configure(tmp_path, *NORMALIZED, "algorithm.importance_cap=3"), tiny["target"])
    capped = (rows[1].trained + rows[2].trained) / sum(row.trained for row in rows[:3])
    assert update(learner, stale)["importance_capped"] == pytest.approx(capped)
    model = load(tiny["target"])
    grpo_loss(model, rows, weights=[0.5, 3, 3, 1, 1, 1]).backward()
    assert_step_is_the_gradient(model, exported(workers, learner.policy, tmp_path / "after"))


def test_the_kl_terms_gradient_matches_plain_pytorch(workers, pools, tiny, tmp_path):
    rows = sample_rows(pools("transformers", "target"))
    learner = ready(workers, configure(tmp_path, *NORMALIZED, "target.kl=0.5"), tiny["target"])
    assert update(learner, rows)["kl"] == pytest.approx(0, abs=1e-6)
    model, start = exported(workers, learner.policy, tmp_path / "first"), load(tiny["target"])
    update(learner, rows)
    drift = torch.cat([logprobs(start, row).detach() - logprobs(model, row) for row in rows])
    (grpo_loss(model, rows) + 0.5 * (drift.exp() - drift - 1).clamp(max=10).mean()).backward()
    assert drift.abs().mean() > 0.1
    assert_step_is_the_gradient(model, exported(workers, learner.policy, tmp_path / "second"))


def test_an_anchor_takes_the_starting_models_place_in_the_kl_term(workers, pools, tiny, tmp_path):
    rows = sample_rows(pools("transformers", "target"))
    moved = ready(workers, configure(tmp_path, *NORMALIZED), tiny["target"])
    update(moved, rows)
    anchor, model = exported(workers, moved.policy, tmp_path / "anchor"), load(tiny["target"])
    config = configure(tmp_path, *NORMALIZED, "target.kl=0.5")
    learner = ready(workers, config, tiny["target"], anchor=tmp_path / "anchor")
    update(learner, rows)
    drift = torch.cat([logprobs(anchor, row).detach() - logprobs(model, row) for row in rows])
    (grpo_loss(model, rows) + 0.5 * (drift.exp() - drift - 1).clamp(max=10).mean()).backward()
    assert drift.abs().mean() > 0.1
    assert_step_is_the_gradient(model, exported(workers, learner.policy, tmp_path / "after"))


def test_the_warm_ups_gradient_is_cross_entropy_on_the_trained_tokens(workers, pools, tiny, tmp_path):
    rows = sample_rows(pools("transformers", "target"), count=5)
    asyncio.run(
        workers.call("build", "warm", policy_spec(configure(tmp_path, *BARE_GRADIENT), Seat.TARGET, tiny["target"]))
    )
    figures = asyncio.run(workers.train("warm", [Example(row) for row in rows], LossSpec("supervised")))
    model = load(tiny["target"])
    loss = -torch.cat([logprobs(model, row) for row in rows]).mean()
    loss.backward()
    assert figures["loss"] == pytest.approx(loss.item(), abs=1e-4)
    assert_step_is_the_gradient(model, exported(workers, "warm", tmp_path / "after"))


@pytest.mark.parametrize(("sync", "lora_rank"), [("disk", 0), ("broadcast", 0), ("disk", 4), ("broadcast", 4)])
def test_the_gap_opens_with_an_update_and_closes_with_the_sync(workers, pools, kind, tiny, tmp_path, sync, lora_rank):
    temperatures = {Seat.TARGET: 0.6, Seat.SIMULATOR: 1.2}
    settings = [f"{seat}.temperature={value}" for seat, value in temperatures.items()]
    settings += [f"{seat}.lora_rank={lora_rank}" for seat in Seat]
    config = configure(tmp_path, f"engine.sync={sync}", *settings)
    stack = Stack(config, {seat: pools(kind, seat.value) for seat in Seat}, {}, workers)
    learners = {seat: ready(workers, config, tiny[seat], seat) for seat in Seat}

    def rows(seat):
        return sample_rows(stack.pools[seat], temperature=temperatures[seat])

    def gap(seat):
        return asyncio.run(learners[seat].logprob_gap(rows(seat)))

    for seat in Seat:
        assert update(learners[seat], rows(seat))["logprob_gap"] < 1e-4
        assert gap(seat) > 1e-2
        asyncio.run(stack.push(seat, learners[seat].policy, version=9))
        assert stack.pools[seat].version == 9
        assert max(map(gap, Seat)) < 1e-4  # the other seat is untouched


def test_a_lora_export_is_a_plain_model_that_scores_as_the_learner_does(workers, pools, tiny, tmp_path):
    rows = sample_rows(pools("transformers", "target"))
    learner = ready(workers, configure(tmp_path, "target.lora_rank=4", "target.kl=0.1"), tiny["target"])
    update(learner, rows)
    assert abs(update(learner, rows)["kl"]) > 1e-3
    merged = exported(workers, learner.policy, tmp_path / "merged")
    for row, own in zip(rows, asyncio.run(workers.score(learner.policy, [Example(row) for row in rows])), strict=True):
        assert logprobs(merged, row).tolist() == pytest.approx(own, abs=1e-4)


def test_an_update_that_is_not_finite_is_skipped_and_counted_until_there_are_too_many(workers, pools, tiny, tmp_path):
    rows, overflowing = sample_rows(pools("transformers", "target")), [torch.inf, 0, 0, 1, 1, 1]
    learner = ready(workers, configure(tmp_path), tiny["target"])
    update(learner, rows)
    expected = exported(workers, learner.policy, tmp_path / "expected")
    learner = ready(workers, configure(tmp_path), tiny["target"])
    assert update(learner, rows, overflowing) == {"skipped_updates": 1}
    update(learner, rows)
    assert all(
        map(torch.equal, exported(workers, learner.policy, tmp_path / "found").parameters(), expected.parameters())
    )
    example = Example(rows[0], {"advantages": (torch.inf,) * rows[0].trained, "engine_log_probs": rows[0].logprobs})
    for _ in range(8):
        assert asyncio.run(workers.train(learner.policy, [example], LossSpec("policy"))) == {"skipped_updates": 1}
    with pytest.raises(RunError, match=r"9 update\(s\) of target-policy in a row were not finite"):
        asyncio.run(workers.train(learner.policy, [example], LossSpec("policy")))


def test_a_checkpoint_that_holds_code_is_refused_and_not_run(workers, tiny, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    learner = ready(workers, configure(tmp_path), tiny["target"])
    asyncio.run(learner.save(tmp_path / "saved"))
    for file in (tmp_path / "saved" / "policy").glob("model_*.pt"):
        torch.save(Payload(), file)
    with pytest.raises(Exception, match="Weights only load failed"):
        ready(workers, configure(tmp_path), tiny["target"], checkpoint=tmp_path / "saved")
    assert not (tmp_path / "ran").exists()


def test_a_dead_batch_changes_no_weight_even_under_kl(workers, pools, tiny, tmp_path):
    rows = sample_rows(pools("transformers", "target"))
    learner = ready(workers, configure(tmp_path, "target.kl=0.1"), tiny["target"])
    assert update(learner, rows, rewards=[0.7] * 6) == {}
    assert largest_gap(exported(workers, learner.policy, tmp_path / "after"), rows) < 1e-4


def test_the_critic_learns_the_rewards_and_the_policy_follows_them(workers, pools, tiny, tmp_path):
    rows = sample_rows(pools("transformers", "target"))
    settings = ["algorithm=ppo", "algorithm.critic_lr=3e-3", "algorithm.epochs=2", "algorithm.minibatches=2"]
    learner = ready(workers, configure(tmp_path, *settings, "target.lr=1e-3", "target.entropy=0.01"), tiny["target"])
    losses = [update(learner, rows)["value_loss"] for _ in range(4)]
    assert losses[-1] < losses[0] / 2
    model = exported(workers, learner.policy, tmp_path / "after")
    gains = [logprobs(model, row).mean().item() - fmean(row.logprobs) for row in rows]
    assert gains[0] < 0 < fmean(gains[3:])


@pytest.mark.parametrize("idle", ["disk", "host"])
def test_a_learner_that_was_put_away_goes_on_as_one_that_was_not(workers, pools, tiny, tmp_path, idle):
    rows = sample_rows(pools("transformers", "target"))
    learner = ready(
        workers, configure(tmp_path, "algorithm=ppo", "target.kl=0.1", f"learner.idle={idle}"), tiny["target"]
    )
    update(learner, rows)
    asyncio.run(learner.save(tmp_path / "saved"))
    asyncio.run(learner.put_away())
    if idle == "disk":
        with pytest.raises(KeyError):
            asyncio.run(learner.logprob_gap(rows))
    asyncio.run(learner.take_out(tmp_path / "saved"))
    resumed = [update(learner, rows) for _ in range(2)]
    unbroken = ready(workers, configure(tmp_path, "algorithm=ppo", "target.kl=0.1"), tiny["target"])
    assert [update(unbroken, rows) for _ in range(3)][1:] == resumed


@pytest.mark.parametrize("lora_rank", [0, 4])
def test_bfloat16_trains_and_broadcasts(workers, pools, tiny, tmp_path, lora_rank):
    pool = pools("transformers", "target")
    settings = ["hardware.dtype=bfloat16", "engine.sync=broadcast", "learner.gradient_checkpointing=true"]
    config = configure(tmp_path, *settings, f"target.lora_rank={lora_rank}", "target.kl=0.1")
    learner = ready(workers, config, tiny["target"])
    assert 1e-4 < update(learner, sample_rows(pool))["logprob_gap"] < 0.05
    assert asyncio.run(learner.logprob_gap(sample_rows(pool))) > 0.1
    asyncio.run(Stack(config, {Seat.TARGET: pool}, {}, workers).push(Seat.TARGET, learner.policy, 1))
    assert asyncio.run(learner.logprob_gap(sample_rows(pool))) < 0.05


@pytest.mark.parametrize("loss", get_args(PolicyLoss))
def test_each_of_verls_losses_moves_the_policy_towards_its_advantages(workers, pools, tiny, tmp_path, loss):
    rows = sample_rows(pools("transformers", "target"))
    settings = [
        *NORMALIZED,
        "target.lr=0.01",
        f"algorithm.loss={loss}",
        "learner.options.loss.policy_loss.dro_beta=0.05",
    ]
    learner = ready(workers, configure(tmp_path, *settings), tiny["target"])
    assert update(learner, rows)["grad_norm"] > 0
    start, moved = load(tiny["target"]), exported(workers, learner.policy, tmp_path / "after")
    grpo_loss(start, rows).backward()
    pairs = zip(start.parameters(), moved.parameters(), strict=True)
    assert sum(float((old.grad * (new - old)).detach().sum()) for old, new in pairs) < 0


def test_weighted_outputs_give_the_gradient_of_bradley_terrys_loss(workers, pools, tiny, tmp_path):
    rows = [Row(one.ids, (0,) * (len(one.ids) - 1) + (1,)) for one in sample_rows(pools("transformers", "target"))[:4]]
    spec = policy_spec(configure(tmp_path, *BARE_GRADIENT), Seat.TARGET, tiny["target"])
    asyncio.run(workers.call("build", "scorer", replace(spec, role="critic")))

    def step(folder, label):
        outputs = np.array(asyncio.run(workers.score("scorer", [*map(Example, rows)]))).reshape(2, 2)
        _, slopes = loss_and_slopes(outputs[:, 0] - outputs[:, 1], certain(np.full(2, label)))
        weights = [slopes[0], -slopes[0], slopes[1], -slopes[1]]
        examples = [Example(row, {"weights": (weight,)}) for row, weight in zip(rows, weights, strict=True)]
        asyncio.run(workers.train("scorer", examples, LossSpec("weighted")))
        asyncio.run(workers.export("scorer", folder))
        return AutoModelForTokenClassification.from_pretrained(folder, num_labels=1).eval()

    model, after = step(tmp_path / "first", 0.0), step(tmp_path / "second", 1.0)  # the head starts at zero
    scores = torch.stack([model(torch.tensor([row.ids[:-1]])).logits[0, -1, 0] for row in rows])
    (-torch.nn.functional.logsigmoid(scores[::2] - scores[1::2]).mean()).backward()
    assert model.model.embed_tokens.weight.grad.abs().max() > 1e-2
    for old, new in zip(model.parameters(), after.parameters(), strict=True):
        torch.testing.assert_close(old - new, old.grad, atol=1e-3, rtol=1e-2)


def test_ranks_meet_though_their_chosen_port_is_taken_and_listen_on_loopback(workers, pools, kind, tiny, tmp_path):
    """The fixtures give verl and SGLang a port that is in use."""
    learner = ready(workers, configure(tmp_path), tiny["target"])
    assert update(learner, sample_rows(pools(kind, "target")))["logprob_gap"] < 1e-4
    ranks = [one for one in psutil.Process().children(recursive=True) if one.name().startswith(("ray::", "sglang"))]
    listening = {link.laddr.ip for one in ranks for link in one.net_connections() if link.status == "LISTEN"}
    assert listening and listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
