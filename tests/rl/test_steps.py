"""What a step hands its learner, and when, with a learner that only keeps it."""

import asyncio
from dataclasses import dataclass, field

import pytest

from benchmarks.speed.chatter import Chatter
from benchmarks.speed.idle_engines import IdleEngine
from sparring import InputError, Seat, Split, load_config
from sparring.evaluation.report.curves import time_charts
from sparring.evaluation.run_folder import RunFolder
from sparring.rewards.game import Game
from sparring.rewards.pay import Rewards
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.credit import live_groups
from sparring.rl.league import League
from sparring.rl.matchmaker import Matchmaker
from sparring.rl.resources import check_fit
from sparring.rl.stack import Stack
from sparring.rl.state import Win
from sparring.rl.steps import Stepper
from sparring.rollout.manager import RolloutManager
from sparring.rollout.notice import NOTICE
from sparring.rollout.players import Timed
from tests.rollout.harness import family, run


class BareStack(Stack):
    async def push(self, seat, model, version):
        self.pools[seat].version = version


@dataclass
class Keeper:
    """With `requests`, an update ends only once the engine has been asked for more."""

    requests: list | None = None
    batches: list = field(default_factory=list)
    policy = "policy"

    async def update(self, episodes, step):
        self.batches.append(episodes)
        before = len(self.requests or ())
        while self.requests and len(self.requests) == before and step < 3:
            await asyncio.sleep(0)
        return {"grad_norm": 1.0, "logprob_gap": 0.5}


@pytest.fixture
def take(tmp_path):
    def steps(learner, *settings, on_request=lambda state: None):
        config, task = load_config(["user=scripted", "batch.group_size=8", *settings]), Chatter(2)
        requests = [] if learner.requests is None else learner.requests
        engine = IdleEngine(
            family("chatml").template, lambda r: requests.append(r) or on_request(league.checkpoints.state) or 0
        )
        game = Game(task, RolloutManager(0), Timed(engine.player, "target"), None, Rewards(config.reward.terms))
        league = League(config.league, Checkpoints(RunFolder(tmp_path)), 0)
        matchmaker = Matchmaker(game, BareStack(config, {Seat.TARGET: engine}, {}, None), {}, league)
        scenarios = [task.scenario(Split.TRAIN, number) for number in range(config.batch.played)]

        async def every():
            return [
                step async for step in Stepper(Seat.TARGET, matchmaker, learner, lambda _: scenarios).take(range(1, 4))
            ]

        return run(every())

    return steps


def versions(step):
    return {turn.version for bout in step.bouts for turn in bout.conversation.turns if turn.speaker is Seat.TARGET}


def test_under_overlap_the_next_batch_is_played_during_the_update_by_the_weights_before_it(take):
    plain, overlapped = take(Keeper()), take(Keeper(requests=[]), "schedule.overlap=true")
    assert [(versions(step), step.figures["staleness"]) for step in plain] == [({0}, 0), ({1}, 0), ({2}, 0)]
    assert [(versions(step), step.figures["staleness"]) for step in overlapped] == [({0}, 0), ({0}, 1), ({1}, 1)]
    assert ["logprob_gap" in step.figures for step in overlapped] == [True, False, False]


@pytest.mark.parametrize("overlap", ["true", "false"])
def test_a_notice_drops_the_batch_being_played_and_what_it_wrote_in_the_state(take, monkeypatch, overlap):
    monkeypatch.setattr(NOTICE, "heard", False)
    learner, states = Keeper(), []

    def on_request(state):
        if not states:
            states.append(state)
            state.wins.append(Win(0, ["of the first batch"], 1, 1))
        if learner.batches and not NOTICE.heard:
            state.wins[0].played = 9
            state.wins.append(Win(1, ["of the second"], 1, 1))
            NOTICE.hear()

    assert [step.number for step in take(learner, f"schedule.overlap={overlap}", on_request=on_request)] == [1]
    assert states[0].wins == [Win(0, ["of the first batch"], 1, 1)]


@pytest.mark.parametrize(("oversample", "played", "most"), [(3, 16, 4), (0.5, 6, 3)])
def test_oversampling_trains_on_live_groups_alone_and_reports_on_all(take, oversample, played, most):
    learner = Keeper()
    steps = take(learner, "batch.scenarios=4", f"batch.oversample={oversample}")
    for step, episodes in zip(steps, learner.batches, strict=True):
        assert len(live_groups(episodes)) == len(episodes) / 8 == step.figures["trained_groups"] == most
        assert step.figures["conversations"] == 8 * played
        assert step.figures["dead_groups"] >= 0.5


def test_every_step_says_where_its_time_went_and_the_report_plots_it(take):
    lines = [{"step": step.number, "phase": "rl", "seat": "target", **step.figures} for step in take(Keeper())]
    parts = ("generation/target", "rewards", "update", "sync", "idle")
    assert all(0 < line[f"seconds/{part}"] < line["seconds"] for line in lines for part in parts)
    labels = [series.label.partition(",")[0] for series in time_charts(lines)[0].series]
    assert labels == ["target's turns", "rewards", "update", "sync", "idle"]


@pytest.mark.parametrize(
    ("settings", "cap"),
    [([], 0), (["schedule.overlap=true"], 2), (["schedule.overlap=true", "algorithm.importance_cap=0"], 0)],
)
def test_importance_weights_come_with_overlap_unless_they_are_set(settings, cap):
    assert load_config(settings).importance_cap == cap


def test_overlap_is_refused_on_shared_gpus():
    with pytest.raises(InputError, match="share_gpus=false"):
        check_fit(load_config(["schedule.overlap=true", "hardware.device=cuda"]), cpus=8, gpus=8, learning=True)
