"""Replays of past wins, and the pay for a long conversation."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from sparring import InputError, Seat, Split, load_config
from sparring.evaluation.run_folder import RunFolder
from sparring.rewards.game import Game
from sparring.rewards.pay import Rewards
from sparring.rewards.terms.base import Aids, Play
from sparring.rewards.terms.stretch import Stretch
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.league import League
from sparring.rl.matchmaker import Matchmaker
from sparring.rl.replays import MOST_KEPT, Replays
from sparring.rl.schedule import Scenarios
from sparring.rl.state import Win
from sparring.rollout.conversation import Conversation, Ending, Turn, said_by
from sparring.rollout.manager import RolloutManager
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.tasks.shop import Shop
from tests.rewards.test_game import Sum
from tests.rollout.harness import run

TASK = Shop()
WRONG, RIGHT = FunctionPlayer(lambda _: "No idea"), FunctionPlayer(lambda turns: TASK.demonstrate(None, turns))


def step(folder, number, target, seat=Seat.TARGET, user=None, task=TASK):
    """As a run that has just resumed from `folder` would take it."""
    config = load_config(["batch.replay_share=0.5", "batch.group_size=2", "batch.shared_user=true"])
    checkpoints, scenarios = Checkpoints(RunFolder(folder)), Scenarios(task, 0)
    game = Game(task, RolloutManager(0), target, user, Rewards(config.reward.terms))
    league, replays = League(config.league, checkpoints, 0), Replays(checkpoints.state.wins, scenarios)
    matchmaker = Matchmaker(game, SimpleNamespace(config=config), {}, league, replays)
    card = run(matchmaker.play(seat, scenarios.training(seat, number, 4), number))
    checkpoints.commit()
    return card, checkpoints.state.wins


def heard(groups):
    return {
        (bout.scenario.id, *(turn.text for turn in said_by(Seat.SIMULATOR, bout.conversation.turns)))
        for group in groups
        for bout in group
    }


@pytest.mark.parametrize("task", [TASK, Sum()], ids=["free", "verbatim"])
@pytest.mark.parametrize("seat", Seat)
def test_a_win_is_said_again_word_for_word_in_place_of_a_new_group(tmp_path, task, seat):
    first, _ = step(tmp_path, 1, WRONG, seat, task=task)
    second, _ = step(tmp_path, 2, WRONG, task=task)
    assert not first.replayed and len(first.groups) == len(second.groups) == 4
    assert second.replayed and heard(second.replayed) <= heard(first.groups)
    assert all(bout.fair and bout.reward == 0 for group in second.replayed for bout in group)


def test_the_simulator_is_never_trained_on_a_replay(tmp_path):
    step(tmp_path, 1, WRONG)
    card, _ = step(tmp_path, 2, WRONG, Seat.SIMULATOR)
    assert not card.replayed and len(card.contested) == 4


@pytest.mark.parametrize(("target", "user"), [(RIGHT, None), (WRONG, ScriptPlayer(["Blah"]))])
def test_only_fair_wins_are_kept(tmp_path, target, user):
    assert step(tmp_path, 1, target, user=user)[1] == []


def test_a_win_that_the_target_has_learned_is_seldom_drawn(tmp_path):
    step(tmp_path, 1, WRONG)
    _, wins = step(tmp_path, 2, RIGHT)
    assert sorted((win.won, win.played) for win in wins) == [(1, 3), (1, 3), (2, 2), (2, 2)]
    replays = Replays(wins, Scenarios(TASK, 0))
    drawn = Counter(win.won for number in range(400) for win in replays.draw(1, number))
    assert drawn[2] > 3 * drawn[1] > 0


def test_the_win_that_wins_least_makes_room():
    wins = [Win(index, [], float(index != 7), 1.0) for index in range(MOST_KEPT + 1)]
    Replays(wins, Scenarios(TASK, 0)).keep([])
    assert {win.index for win in wins} == set(range(MOST_KEPT + 1)) - {7}


def test_the_present_opponent_keeps_a_group():
    with pytest.raises(InputError, match="leave none of a step's 8 groups"):
        load_config(["batch.scenarios=8", "batch.replay_share=0.5", "batch.scripted_share=0.5"])


class Steady(Shop):
    def script(self, scenario, rng):
        return ["a b c"] * 4


@pytest.mark.parametrize(
    ("lines", "value"),
    [(["a b c"] * 4, 0), (["a"] * 2, 0), (["a b"] * 6, 2 / 8), (["a b c d"] * 4, 4 / 8), (["a b c"] * 40, 1)],
)
def test_stretch_is_the_lead_over_the_script_in_turns_and_words(lines, value):
    task, term = Steady(), Stretch()
    conversation = Conversation("c", tuple(Turn(Seat.SIMULATOR, line) for line in lines), Ending.COMPLETE)
    play = Play(conversation, Seat.SIMULATOR, 1.0, task.scenario(Split.TRAIN, 0), TASK)
    run(term.measure(play, Aids()))  # another task's script must not stay with it
    assert run(term.measure(replace(play, task=task), Aids())).value == pytest.approx(value)
    assert run(term.measure(replace(play, task=None), Aids())).value is None
