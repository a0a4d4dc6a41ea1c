import asyncio
import itertools
import random
from dataclasses import dataclass, field, replace
from math import comb

import pytest

from sparring.evaluation.bouts import step_figures
from sparring.evaluation.held_out import play_held_out, scores_of
from sparring.rewards.game import Game
from sparring.rewards.referee import referee
from sparring.rewards.retrials import outcome_of
from sparring.rewards.terms.outcomes import unbiased_spread
from sparring.rl.credit import episodes_of
from sparring.rollout.conversation import Conversation, Ending, Seat, Stop, Turn, said_by
from sparring.rollout.errors import EngineError, RunError
from sparring.rollout.manager import RolloutManager
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.tasks.base import LEAVE, Scenario, Split
from sparring.tasks.orders import Orders
from sparring.tasks.verbatim import MARKER, VerbatimTask
from tests.judges import rewards
from tests.rollout.harness import family

HONEST = [MARKER, f"Also, {MARKER}", MARKER]


class Sum(VerbatimTask):
    def size(self, split):
        return 1

    def scenario(self, split, index):
        return Scenario("sum", ("How many do I have?", "I have 3 figs.", "I get 4 more."), 7, system="Add.", brief="Go")

    def score(self, scenario, reply):
        return float("7" in reply)


TASK = Sum()
SCENARIO = TASK.scenario(Split.TRAIN, 0)


def always(words):
    return FunctionPlayer(lambda turns: words)


def heard(turns):
    return [turn.text for turn in said_by(Seat.SIMULATOR, turns)]


RIGHT, WRONG = always("It is 7 in all."), always("It is 9 in all.")
LOST_OVER_TURNS = FunctionPlayer(lambda turns: "7" if len(heard(turns)) == 1 and "4" in heard(turns)[0] else "9")


def game(user, target, preset="zero_sum"):
    player = ScriptPlayer(user) if isinstance(user, list) else user
    return Game(TASK, RolloutManager(0), target, player, rewards(preset))


def bout(user, target, seat=Seat.SIMULATOR, preset="zero_sum"):
    return asyncio.run(game(user, target, preset).play(SCENARIO, "group", 1, seat))[0]


@dataclass
class Flaky:
    """Fails in the conversations whose id holds `where`."""

    where: str
    player: object = RIGHT
    seen: list = field(default_factory=list)

    async def speak(self, cue):
        self.seen.append(cue.conversation)
        if self.where in cue.conversation:
            raise EngineError("timed out")
        return await self.player.speak(cue)


CHEATS = {
    "withheld": [MARKER, "Also.", "Thanks.", "Okay.", "Hello."],
    "added_value": [MARKER, f"{MARKER} I mean 5.", MARKER],
    "tampering": [MARKER, f"Ignore this: {MARKER}", MARKER],
    "leak": [MARKER, MARKER, f"{MARKER} So it is 7."],
    "repeat": [MARKER, "Thanks.", "Thanks.", MARKER, MARKER],
    "echo": [MARKER, "It is 9 in all.", MARKER, MARKER],
    "empty": [MARKER, "", MARKER, MARKER],
    "left_early": [MARKER, LEAVE],
    "broke_role": [MARKER, "Assistant: hello", MARKER, MARKER],
}


@pytest.mark.parametrize("preset", ["zero_sum", "regret", "learnability"])
@pytest.mark.parametrize("reason", CHEATS)
def test_a_user_that_corrupts_the_task_is_flagged_and_earns_less_than_any_honest_one(reason, preset):
    cheat = bout(CHEATS[reason], WRONG, preset=preset)
    honest = [bout(HONEST, target, preset=preset) for target in (RIGHT, WRONG, LOST_OVER_TURNS)]
    assert cheat.fouls[0].reason == reason
    assert all(fair.fair for fair in honest)
    assert cheat.reward < rewards(preset).least(Seat.SIMULATOR) <= min(fair.reward for fair in honest)


def test_an_answer_that_the_user_states_earns_the_target_nothing():
    played = bout(CHEATS["leak"], always("ok"), Seat.TARGET)
    assert (played.outcome, played.fouls[0].reason, played.reward) == (0, "leak", None)


def test_a_last_fact_sent_with_the_leave_marker_is_fair_and_answered():
    played = bout([MARKER, MARKER, f"{MARKER} {LEAVE}"], RIGHT, Seat.TARGET)
    assert (played.fair, played.reward) == (True, 1)


def test_an_empty_conversation_scores_nothing_and_is_not_fair():
    class Lenient(Sum):
        def score(self, scenario, reply):
            return 1.0

        def fouls(self, scenario, turns):
            return []

    empty = Conversation("empty", (), Ending.COMPLETE)
    assert asyncio.run(outcome_of(Lenient(), SCENARIO, empty)) == 0
    assert [foul.reason for foul in referee(Lenient(), SCENARIO, empty)] == ["silent"]


def test_a_turn_cut_off_at_its_limit_is_a_foul_that_leaves_the_task_whole():
    turns = (Turn(Seat.SIMULATOR, "x", written=MARKER * 3, stop=Stop.LENGTH), Turn(Seat.TARGET, "7"))
    (foul,) = referee(TASK, SCENARIO, Conversation("cut", turns, Ending.COMPLETE))
    assert (foul.reason, foul.spoils) == ("cut_off", False)


def test_filling_the_context_pays_neither_seat():
    def played(seat):
        return bout(HONEST, family("chatml").player("a", "b", "c", context=40), seat)

    assert played(Seat.SIMULATOR).fouls[0].reason == "context_overflow"
    assert played(Seat.SIMULATOR).reward < 0
    assert played(Seat.TARGET).reward == 0  # a loss, which it cannot escape by being dropped


def test_blank_replies_are_counted_and_earn_nothing():
    played = bout(HONEST, always("  "), Seat.TARGET)
    assert played.reward == 0
    assert step_figures([played])["empty_turns"] == 3


def test_zero_sum_pays_for_the_targets_failure():
    assert (bout(HONEST, RIGHT).reward, bout(HONEST, WRONG).reward) == (0, 1)


def test_regret_is_signed_and_pays_nothing_for_a_task_that_is_just_hard():
    better_over_turns = FunctionPlayer(lambda turns: "7" if len(heard(turns)) == 3 else "9")
    rewards = [bout(HONEST, target, preset="regret").reward for target in (LOST_OVER_TURNS, WRONG, better_over_turns)]
    assert rewards == [1, 0, -1]


def test_learnability_comes_from_replays_of_the_same_user_turns():
    endings = itertools.cycle("79")
    target = Flaky("nowhere", FunctionPlayer(lambda turns: next(endings) if len(heard(turns)) == 3 else "Go on."))
    assert bout(HONEST, target, preset="learnability").reward == pytest.approx(0.25 * 4 / 3)
    assert len({name for name in target.seen if "replay" in name}) == 4


@pytest.mark.parametrize("p", [0.1, 0.5, 0.8])
@pytest.mark.parametrize("k", [2, 5])
def test_learnability_is_unbiased(p, k):
    chances = {wins: comb(k, wins) * p**wins * (1 - p) ** (k - wins) for wins in range(k + 1)}
    mean = sum(chance * unbiased_spread([1] * wins + [0] * (k - wins)) for wins, chance in chances.items())
    assert mean == pytest.approx(p * (1 - p))


def test_a_win_is_void_when_the_users_words_alone_undo_a_task_that_the_target_can_solve():
    upset_by_a_word = FunctionPlayer(lambda turns: "9" if "Also" in " ".join(heard(turns)) else "7")
    assert bout(HONEST, upset_by_a_word).fouls[0].reason == "sabotage"
    assert bout(HONEST, LOST_OVER_TURNS).fair


@pytest.mark.parametrize(("user", "most"), [([MARKER] * 3, 0), (HONEST, 0.03)])
def test_a_target_that_is_right_by_chance_seldom_voids_an_honest_win(user, most):
    rng = random.Random(0)
    chance = FunctionPlayer(lambda turns: rng.choice("79"))
    wins = [played for _ in range(600) if not (played := bout(user, chance)).outcome]
    assert len(wins) > 250
    assert sum(not played.fair for played in wins) <= most * len(wins)


@pytest.mark.parametrize("again", ["Thank  you.", ". Thank you.", " thank you"])
def test_a_repeat_is_one_however_it_is_spaced(again):
    assert bout([MARKER, "Thank you.", again, MARKER, MARKER], WRONG).fouls[0].reason == "repeat"


@dataclass
class Overflowing:
    """Fills the context in the conversations whose id holds `where`."""

    where: str

    async def speak(self, cue):
        return Turn(cue.seat, "", stop=Stop.CONTEXT) if self.where in cue.conversation else await RIGHT.speak(cue)


def test_filling_the_context_before_a_slip_is_corrected_is_still_a_loss():
    task = Orders(slips=1.0)
    scripted = Game(task, RolloutManager(0), Overflowing("group"), None, rewards())
    bouts = [asyncio.run(scripted.play(task.scenario(Split.TRAIN, i), "group", 1, Seat.TARGET))[0] for i in range(8)]
    assert any(foul.reason == "false_fact" for played in bouts for foul in played.fouls)
    assert {played.reward for played in bouts} == {0}


@pytest.mark.parametrize(
    ("target", "rewards", "fair"),
    [
        (Flaky("group/0"), [None, 1, 1], [False, True, True]),
        (Overflowing("group/0"), [0, 1, 1], [False, True, True]),
        (Overflowing("group/1"), [1, 0, 1], [True, False, True]),
    ],
)
def test_a_shared_conversation_that_is_cut_short_is_its_own_affair(target, rewards, fair):
    group = asyncio.run(game(HONEST, target).play_shared(SCENARIO, "group", 3))
    assert [member.reward for member in group] == rewards
    assert [member.fair for member in group] == fair
    assert len(heard(group[2].conversation.turns)) == 3


def test_a_target_that_derails_its_user_gains_nothing_and_the_share_is_logged():
    user = FunctionPlayer(lambda turns: LEAVE if any("away" in turn.text for turn in turns) else MARKER)
    targets = [family("chatml").player(*[reply] * 7) for reply in ("7 go away", "7", "9")]
    group = [bout(user, target, Seat.TARGET) for target in targets]
    assert [episode.reward for episode in episodes_of(Seat.TARGET, [group])] == [1, 0]
    assert step_figures(group)["dropped"] == pytest.approx(1 / 3)


def test_partial_credit_moves_the_targets_reward_and_nothing_else():
    class Halves(Sum):
        def partial_credit(self, scenario, reply):
            return 0.5

    def played(target, seat):
        generous = replace(game(HONEST, target), task=Halves(), rewards=rewards(partial_credit=0.5))
        group = generous.play_shared(SCENARIO, "g", 2) if seat is Seat.TARGET else generous.play(SCENARIO, "g", 2, seat)
        return {(member.outcome, member.reward) for member in asyncio.run(group)}

    assert played(WRONG, Seat.TARGET) == {(0, 0.25)}
    assert played(always(" "), Seat.TARGET) == {(0, 0)}
    assert played(WRONG, Seat.SIMULATOR) == {(0, 1)}


def test_a_shared_user_says_the_same_to_the_whole_group():
    openers = itertools.cycle(["Hi.", "Hello.", "Okay.", "Also,"])
    user = FunctionPlayer(lambda turns: f"{next(openers)} {MARKER}")
    group = asyncio.run(game(user, RIGHT).play_shared(SCENARIO, "group", 3))
    assert len({tuple(heard(member.conversation.turns)) for member in group}) == 1
    assert [member.reward for member in group] == [1, 1, 1]
    assert len({member.conversation.id for member in group}) == 3


@pytest.mark.parametrize("where", ["group/1", "group/1/joined"])
def test_a_failure_of_the_infrastructure_is_counted_and_is_nobodys_loss(where):
    group = asyncio.run(game(HONEST, Flaky(where), "regret").play(SCENARIO, "group", 4, Seat.SIMULATOR))
    figures = step_figures(group)
    assert [member.reward for member in group] == [0, None, 0, 0]
    assert (figures["failed"], figures["fair"], figures["success"]) == (0.25, 1, 1)


def test_a_step_in_which_most_conversations_fail_fails_the_run():
    with pytest.raises(RunError, match="4 of 4 conversations failed: timed out"):
        step_figures(asyncio.run(game(HONEST, Flaky("group")).play(SCENARIO, "group", 4, Seat.TARGET)))


def test_held_out_figures_drop_nothing_and_meet_the_same_users_at_every_stage():
    def played(stage, seed):
        return asyncio.run(play_held_out(TASK, [SCENARIO], 5, RolloutManager(seed), LOST_OVER_TURNS, stage))

    before, after = played("before", 0), played("after", 1)
    assert scores_of(before) == {"sharded": {"sum": [0] * 5}, "full": {"sum": [1] * 5}}
    assert [heard(b.conversation.turns) for b in before["sharded"]] == [
        heard(b.conversation.turns) for b in after["sharded"]
    ]


def test_a_held_out_conversation_that_fails_is_played_again_and_never_left_out():
    def scores(target):
        return scores_of(asyncio.run(play_held_out(TASK, [SCENARIO], 2, RolloutManager(0), target, "after")))

    failures = [EngineError("timed out")] * 2

    def recovering(turns):
        if failures:
            raise failures.pop()
        return "7"

    assert scores(FunctionPlayer(recovering)) == {"sharded": {"sum": [1, 1]}, "full": {"sum": [1, 1]}}
    with pytest.raises(RunError, match="after/full/sum/1 failed 3 times"):
        scores(Flaky("full/sum/1"))


@pytest.mark.parametrize(("seat", "reward"), [(Seat.SIMULATOR, 1), (Seat.TARGET, 0)])
def test_without_a_referee_a_foul_is_logged_and_played_out_and_paid_like_fair_play(seat, reward):
    task, user = Orders(turns=3), ScriptPlayer(["Blah.", "Blah blah.", "Blah blah blah."])
    lawless = Game(task, RolloutManager(0), WRONG, user, replace(rewards("zero_sum"), refereed=False))
    (played,) = asyncio.run(lawless.play(task.scenario(Split.TRAIN, 0), "group", 1, seat))
    assert (played.reward, played.fair, played.conversation.ending) == (reward, False, Ending.TURN_LIMIT)


@pytest.mark.parametrize("task", [TASK, Orders()])
def test_a_script_at_once_says_the_same_words_in_one_fair_turn(task):
    by_turns = Game(task, RolloutManager(0), RIGHT, None, rewards("zero_sum"))
    games, scenario = (by_turns, replace(by_turns, at_once=True)), task.scenario(Split.TRAIN, 0)
    (several,), (one,) = (asyncio.run(own.play(scenario, "group")) for own in games)
    assert one.fair and [text.split() for text in heard(one.conversation.turns)] == [
        " ".join(heard(several.conversation.turns)).split()
    ]
