import asyncio
from pathlib import Path

import pytest

from sparring import RunError, Seat, Split
from sparring.rl.warmup import warmup_examples
from sparring.rollout.models import ChatModel
from sparring.tasks.orders import Orders
from sparring.tasks.sharded import Sharded
from sparring.tasks.verbatim import MARKER
from tests.rollout.harness import family, trained_ids
from tests.shared_data import shared_file


def taught(task, seat, context=8192):
    """Each scenario, with the turns that the seat is trained to say in it."""
    chat, scenarios = family("chatml"), [task.scenario(Split.TRAIN, index) for index in range(8)]
    examples = asyncio.run(warmup_examples(task, scenarios, seat, ChatModel(Path(), chat.template, context), seed=0))
    turns = [chat.decode(trained_ids([example.row])).split("<|im_end|>")[:-1] for example in examples]
    return list(zip(scenarios, turns, strict=True))


def sharded():
    return Sharded(shared_file("lost-in-conversation/third_party_sharded_gsm8k_train.json"))


@pytest.mark.parametrize("make", [Orders, sharded])
def test_the_target_is_taught_to_end_with_a_reply_that_scores(make):
    task = make()
    assert [task.score(scenario, turns[-1]) for scenario, turns in taught(task, Seat.TARGET)] == [1] * 8


def test_a_scenario_without_a_known_answer_teaches_the_target_nothing():
    class Unsolved(Orders):
        def demonstrate(self, scenario, turns):
            return None if self.complete(scenario, turns) else "Noted."

    task, chat = Unsolved(), family("chatml")
    model = ChatModel(Path(), chat.template, 8192)
    assert asyncio.run(warmup_examples(task, [task.scenario(Split.TRAIN, 0)], Seat.TARGET, model, seed=0)) == []


def test_the_simulator_is_taught_the_markers_and_not_the_facts():
    for scenario, turns in taught(sharded(), Seat.SIMULATOR):
        assert "".join(turns).count(MARKER) == len(scenario.facts)
        assert not any(fact in turn for fact in scenario.facts for turn in turns)


def test_a_warm_up_that_fits_no_context_fails():
    with pytest.raises(RunError, match=r"target\.context"):
        taught(Orders(), Seat.TARGET, context=16)
