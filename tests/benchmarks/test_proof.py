"""The experiment's plan is fair to every arm, and its verdict follows from the summaries."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

from benchmarks.proof import figures, plan, runner, table
from benchmarks.proof.corpus import one_message_orders
from benchmarks.proof.findings import Findings
from sparring import load_config
from sparring.evaluation.run_folder import RunFolder
from sparring.rollout.conversation import Seat
from sparring.tasks.base import Split
from sparring.tasks.shop import Shop


def configs(stage):
    runs = plan.runs(Path("/out"), stage, 1, plan.STAGES[stage].arms, ())
    return {
        str(run.out.parent.relative_to(f"/out/{stage}")): load_config(list(run.settings), config_dir=plan.HERE)
        for run in runs
    }


@pytest.mark.parametrize("stage", plan.STAGES)
def test_every_arm_gives_the_same_target_the_same_budget(stage):
    arms = [config for name, config in configs(stage).items() if name in plan.STAGES[stage].arms]
    budgets = [
        (
            (one.target, one.algorithm, one.reward.terms[Seat.TARGET], one.eval),
            (one.warmup_steps(Seat.TARGET), one.schedule.rounds * one.schedule.target_steps),
            (one.batch.played, one.batch.group_size),
        )
        for one in arms
    ]
    assert sum(one.task != arms[0].task for one in arms) == (plan.TUNED in plan.STAGES[stage].arms)
    assert len(arms) > 1 and all(budget == budgets[0] for budget in budgets)


def test_an_ablation_differs_from_the_game_by_its_one_change():
    found = configs("small")
    game = found[plan.GAME]
    changes = {name: {"reward": replace(game.reward, name=name)} for name in ("zero_sum", "regret", "learnability")}
    changes["no_league"] = {"league": replace(game.league, share=0.0)}
    changes["no_referee"] = {"reward": replace(game.reward, referee=False)}
    assert set(changes) == set(plan.ABLATIONS)
    assert found[plan.TUNED] == replace(found["scripted"], task=game.task | {"asides": 0.8})
    assert {name: found[plan.twin_of(name)] for name in changes} == {k: replace(game, **v) for k, v in changes.items()}


def test_the_default_game_is_the_best_of_the_adversarial_arms():
    found = Findings.from_rows(figures.read(plan.HERE / "results" / "attempt-3", "small"))
    best = max(plan.ABLATIONS, key=lambda arm: fmean(found.of(arm, "worst").values()))
    assert load_config(["task=shop"]) == load_config([f"experiment=proof/{best}"])


@pytest.mark.parametrize(
    ("settings", "reward"),
    [
        ([], "zero_sum"),
        (["task=shop"], "regret"),
        (["task=shop", "reward=learnability"], "learnability"),
        (["task=shop", "experiment=exploit"], "zero_sum"),
        (["task=shop", "experiment=exploit", "reward=regret"], "regret"),
    ],
)
def test_a_tasks_reward_yields_to_an_experiments_and_that_to_the_command_line(settings, reward):
    assert load_config(settings).reward.name == reward


def test_every_target_meets_the_same_attacker():
    attacks = [config for name, config in configs("small").items() if name.startswith(plan.EXPLOIT)]
    assert len({one.target.model for one in attacks}) == 4 and attacks[0].measures_exploitability
    assert all(replace(one, target=attacks[0].target) == attacks[0] for one in attacks)


def test_the_attacker_is_not_the_opponent_that_a_target_trained_on():
    found = configs("small")
    attack, game = found[f"{plan.EXPLOIT}/{plan.GAME}"], found[plan.GAME]
    assert attack.seed != game.seed and attack.simulator.model == found[plan.START].simulator.model
    assert [attack.warmup_steps(seat) for seat in (Seat.SIMULATOR, Seat.TARGET)] == [200, 0]


def test_no_target_meets_a_person_in_the_rl_of_the_transfer_stage():
    for config in configs("star").values():
        assert (config.user, config.league.share, config.batch.scripted_share) == ("model", 0, 0)


def test_the_base_model_reads_no_held_out_order():
    orders = (Shop().scenario(Split.HELD_OUT, index).answer.wanted for index in range(3000))
    held_out = {frozenset(wanted.values()) for wanted in orders}
    read = [reply.removeprefix("Order: ") for _, reply in one_message_orders(300)]
    assert not held_out & {frozenset(order.split(", ")) for order in read}


def write(out, arm, seed, worst, exploitability=None, audience="held_out"):
    found = {"worst": worst, "mean": 0.9, "single_turn": 1 - seed / 1000, "ratio": 0.96, "users/slow": worst}
    summaries = {arm: {f"{audience}/{name}": value for name, value in found.items()}}
    summaries |= {} if exploitability is None else {f"exploit/{arm}": {"exploitability": exploitability}}
    for folder, metrics in summaries.items():
        (path := plan.folder_of(out, "small", folder, seed)).mkdir(parents=True)
        rest = {"work": {}, "probes": [], "seconds": 60}
        RunFolder(path).write_summary({"seed": seed + plan.ATTACKER * (folder != arm), "metrics": metrics} | rest)


@pytest.mark.parametrize(
    ("leads", "exploitability", "met"),
    [
        ((0.11, 0.12, 0.13), 0.19, [True, True]),
        ((0.08, 0.09, 0.10), 0.21, [False, False]),  # enough against any baseline but the best
        ((0.00, 0.12, 0.30), 0.19, [False, True]),  # the interval holds zero
    ],
)
def test_an_aim_is_set_against_the_best_baseline(tmp_path, leads, exploitability, met):
    for seed, lead in enumerate(leads):
        write(tmp_path, "start", seed, 0.1)
        write(tmp_path, "scripted", seed, 0.5 + seed / 10, 0.8)
        write(tmp_path, "frozen", seed, 0.3, 0.4)
        write(tmp_path, "adversarial", seed, 0.5 + seed / 10 + lead, exploitability)
    aims = Findings.from_rows(figures.read(tmp_path, "small")).aims()
    assert [aim.met for aim in aims] == [*met, True, True]
    assert "`scripted`" in aims[0].text and "`frozen`" in aims[1].text
    assert aims[0].found["value"] == pytest.approx(sum(leads) / 3)


def test_the_tables_and_the_plot_need_only_summaries(tmp_path, monkeypatch, capsys):
    for seed in range(3):
        write(tmp_path, "frozen", seed, 0.3 + seed / 10)
    monkeypatch.setattr("sys.argv", ["table", str(tmp_path)])
    table.main()
    assert "| `frozen` | 3 | 40.0 [15, 65] |" in (tables := capsys.readouterr().out)
    assert "frozen" in (tmp_path / "small" / "arms.svg").read_text()
    shutil.rmtree(tmp_path / "small" / "frozen")
    table.main()
    assert capsys.readouterr().out == tables


def test_a_new_run_is_added_to_the_figures_of_runs_that_are_gone(tmp_path):
    write(tmp_path, "frozen", 1, 0.3, 0.2)
    figures.write(figures.read(tmp_path, "small"), tmp_path / "small" / figures.FILE)
    shutil.rmtree(tmp_path / "small" / "frozen")
    write(tmp_path, "scripted", 1, 0.4)
    found = [(row["arm"], row["worst"], row.get("exploitability")) for row in figures.read(tmp_path, "small")]
    assert found == [("scripted", 0.4, None), ("frozen", 0.3, 0.2)]


def test_an_arm_with_runs_of_its_own_does_not_borrow_the_games(tmp_path):
    write(tmp_path, "adversarial", 1, 0.3)
    assert [row["worst"] for row in figures.read(tmp_path, "small")] == [0.3, 0.3]
    write(tmp_path, "zero_sum", 1, 0.4)
    assert [row["worst"] for row in figures.read(tmp_path, "small")] == [0.3, 0.4]


@pytest.mark.parametrize(
    ("seed", "audience", "cause"),
    [(1, "development", "both the development and"), (201, "held_out", "several attempts")],
)
def test_runs_that_met_other_users_are_not_mixed_into_a_result(tmp_path, seed, audience, cause):
    write(tmp_path, "frozen", seed, 0.3, audience=audience)
    write(tmp_path, "frozen", 101, 0.3)
    with pytest.raises(SystemExit, match=cause):
        figures.read(tmp_path, "small")


def test_a_finished_run_is_not_made_again_nor_taken_for_another(tmp_path, monkeypatch):
    run = plan.Run(tmp_path, ("seed=1",))
    (tmp_path / "arguments.json").write_text(json.dumps(["seed=1"]))
    monkeypatch.setattr(subprocess, "call", lambda *_, **__: pytest.fail("it was run again"))
    assert runner.carry_out_all([run], jobs=1) == 0
    with pytest.raises(SystemExit, match="other arguments"):
        runner.carry_out_all([replace(run, settings=("seed=2",))], jobs=1)


def test_a_failed_run_holds_back_only_those_that_need_it(tmp_path, monkeypatch):
    needs = {"bad": None, "good": None, "after_bad": "bad", "after_good": "good", "last": "after_bad"}
    runs = [plan.Run(tmp_path / name, (name,), after and tmp_path / after) for name, after in needs.items()]

    def call(command, **_):
        assert not (after := needs[command[-1]]) or (tmp_path / after / "arguments.json").exists()
        (tmp_path / command[-1]).mkdir()
        return int(command[-1] == "bad")

    monkeypatch.setattr(subprocess, "call", call)
    assert runner.carry_out_all(runs, jobs=3) == 3
    assert {done.parent.name for done in tmp_path.glob("*/arguments.json")} == {"good", "after_good"}
