"""A group that the user spoils, or that the target always loses, can still teach."""

import itertools
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from sparring import InputError, Seat, Split, load_config
from sparring.evaluation.run_folder import RunFolder
from sparring.launch.preflight import phases_of
from sparring.rewards.game import Game
from sparring.rewards.pay import Rewards
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.credit import episodes_of, grpo_examples
from sparring.rl.demonstrations import with_demonstration
from sparring.rl.league import League
from sparring.rl.matchmaker import Matchmaker
from sparring.rollout.conversation import said_by
from sparring.rollout.manager import RolloutManager
from sparring.rollout.model_player import Demonstrator
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.tasks.shop import Shop
from tests.rewards.test_game import Sum
from tests.rollout.harness import family, run

TASK = Shop()
SCENARIO = TASK.scenario(Split.TRAIN, 0)
RIGHT = f"Order: {', '.join(SCENARIO.answer.wanted.values())}"


@pytest.fixture
def model():
    return SimpleNamespace(path=Path(), template=family("chatml").template, context=4096)


def game(model, replies, user=None, task=TASK):
    rest = itertools.cycle(replies)
    target = Demonstrator(FunctionPlayer(lambda _: next(rest)), model.template)  # for its tokens
    return Game(task, RolloutManager(0), target, user, Rewards(load_config([]).reward.terms))


def taught(model, played):
    group = run(played.play(SCENARIO, "group", 2, Seat.TARGET))
    return group, run(with_demonstration(played, model, group))


def texts(seat, bout):
    return [turn.text for turn in said_by(seat, bout.conversation.turns)]


def test_a_lost_group_learns_the_right_replies_to_its_own_user(model):
    group, (*same, shown) = taught(model, game(model, ["No idea"]))
    assert same == group and shown.outcome == 1
    assert texts(Seat.SIMULATOR, shown) == texts(Seat.SIMULATOR, group[0])
    assert "No idea" not in texts(Seat.TARGET, shown)
    examples = grpo_examples(episodes_of(Seat.TARGET, [[*same, shown]]), normalize=False)
    assert [example.columns["advantages"][0] for example in examples] == pytest.approx([-1 / 3, -1 / 3, 2 / 3])


class Showing(Shop):
    shows = None

    def demonstrate(self, scenario, turns):
        return self.shows


class ShowingWrong(Showing):
    shows = "Order: nothing"


@pytest.mark.parametrize(
    ("replies", "user", "task", "context"),
    [
        ([RIGHT], None, TASK, 4096),
        (["No idea"], ScriptPlayer(["Blah"]), TASK, 4096),  # spoiled
        (["No idea"], None, Showing(), 4096),
        (["No idea"], None, ShowingWrong(), 4096),
        (["No idea"], None, TASK, 20),
    ],
)
def test_nothing_is_shown_where_it_would_not_help(model, replies, user, task, context):
    model.context = context
    group, after = taught(model, game(model, replies, user, task))
    assert after == group


@pytest.mark.parametrize(
    ("seat", "spoils", "tries", "paid"),
    [(Seat.TARGET, 0, 1, 2), (Seat.TARGET, 1, 2, 2), (Seat.TARGET, 9, 3, 0), (Seat.SIMULATOR, 9, 1, 2)],
)
def test_a_spoiled_group_is_played_again_for_the_target(tmp_path, model, seat, spoils, tries, paid):
    openings = itertools.count()

    def user(turns):
        told = len(said_by(Seat.SIMULATOR, turns))
        return "Blah" if not told and next(openings) < spoils else SCENARIO.facts[told]

    config = load_config(["batch.rematches=2", "batch.group_size=2", "batch.shared_user=true"])
    league = League(replace(config.league, share=0.0), Checkpoints(RunFolder(tmp_path)), 0)
    matchmaker = Matchmaker(game(model, [RIGHT], FunctionPlayer(user)), SimpleNamespace(config=config), {}, league)
    (group,) = run(matchmaker.play(seat, [SCENARIO], 1)).groups
    assert len({bout.conversation.id for bout in group}) == 2 * tries
    assert sum(bout.reward is not None for bout in group) == paid


def test_demonstrations_need_grpo_and_a_task_that_has_them():
    with pytest.raises(InputError, match="is for GRPO"):
        load_config(["batch.demonstrations=true", "algorithm=ppo"])
    with pytest.raises(InputError, match="Sum demonstrates no replies"):
        phases_of(load_config(["batch.demonstrations=true"]), Sum())
