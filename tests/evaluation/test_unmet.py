import asyncio

import numpy as np
import pytest

from sparring.evaluation.contest_tables import unmet_users
from sparring.evaluation.held_out import scores_of
from sparring.evaluation.unmet import play_unmet, unmet_estimates, unmet_names
from sparring.rollout.conversation import Seat, said_by
from sparring.rollout.manager import RolloutManager
from sparring.rollout.players import FunctionPlayer
from sparring.tasks.base import Split
from sparring.tasks.orders.reader import Reader
from sparring.tasks.shop import Shop
from sparring.tasks.shop.speech import TRAINING, USERS, VALUES

TASK = Shop()
READER = Reader(VALUES, [TRAINING.wordings, USERS[Split.HELD_OUT].wordings])


def lost_after_seven_turns(turns):
    return " ".join(READER.read(turn.text for turn in said_by(Seat.SIMULATOR, turns)[:7]).standing.values())


def played(seed, runs=2):
    scenarios, users = [TASK.scenario(Split.HELD_OUT, i) for i in range(4)], TASK.unmet_users(Split.HELD_OUT, 0)
    return asyncio.run(
        play_unmet(TASK, users, scenarios, runs, RolloutManager(seed), FunctionPlayer(lost_after_seven_turns))
    )


def test_a_target_that_fails_only_the_long_users_has_that_mean_and_a_worst_of_nothing():
    found = unmet_estimates("held_out", scores_of(played(0)))
    assert sorted(found) == sorted(unmet_names("held_out", TASK.unmet_users(Split.HELD_OUT, 0), 2))
    values = {name: one.value for name, one in found.items()}
    expected = {"mean": 3 / 8, "worst": 0, "single_turn": 1, "ratio": 3 / 8, "unreliability": 0, "users/plain": 1}
    assert {name: values[f"held_out/{name}"] for name in expected} == expected


@pytest.mark.parametrize(("runs", "unreliability"), [(1, None), (2, "0.0")])
def test_one_run_of_each_order_gives_no_unreliability(runs, unreliability):
    values = {name: one.value for name, one in unmet_estimates("held_out", scores_of(played(0, runs))).items()}
    assert sorted(values) == sorted(unmet_names("held_out", TASK.unmet_users(Split.HELD_OUT, 0), runs))
    rows = {row[0].text: row[1].text for row in unmet_users({"metrics": values, "intervals": {}}).rows}
    assert (rows["slow"], rows["Mean"], rows.get("Unreliability")) == ("0.0", "37.5", unreliability)


def test_runs_with_different_seeds_meet_the_same_words():
    first, second = ([bout.conversation.turns for bout in played(seed)["rambling"]] for seed in (0, 1))
    assert first == second and len(set(first)) == 8


def test_there_is_no_ratio_where_nothing_is_solved_in_one_message():
    assert "held_out/ratio" not in unmet_estimates("held_out", {"a": {"s": [1.0]}, "single_turn": {"s": [0.0]}})


@pytest.mark.parametrize("rates", [[0.5] * 8, [0.3] + [0.8] * 7])
def test_the_worst_users_interval_holds_the_true_worst_also_among_equals(rates):
    def holds(rng):
        outcomes = (rng.random((9, 40)) < np.array([*rates, 1])[:, None]).astype(float).tolist()
        users = zip([*"abcdefgh", "single_turn"], outcomes, strict=True)
        worst = unmet_estimates("x", {name: {str(i): [v] for i, v in enumerate(own)} for name, own in users})["x/worst"]
        return worst.low <= min(rates) <= worst.high

    assert sum(holds(np.random.default_rng(seed)) for seed in range(100)) >= 93
