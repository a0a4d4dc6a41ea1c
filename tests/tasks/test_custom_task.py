import random
import runpy
from pathlib import Path

import pytest

from sparring import load_config
from sparring.launch.task_loader import rehearse, try_users
from sparring.rollout.errors import InputError
from sparring.tasks.base import Split
from sparring.tasks.orders import Orders
from tests.tasks.play import fouls, play


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/custom_task/my_task.py"))


@pytest.mark.parametrize("split", Split)
@pytest.mark.parametrize("people", [2, 5])
def test_the_example_is_played_fairly_and_solved_by_its_demonstration(example, split, people):
    task = example["Pets"](people=people)
    for index in range(10):
        scenario = task.scenario(split, index)
        turns = play(task, scenario, task.script(scenario, random.Random(index))).turns
        assert scenario == task.scenario(split, index)
        assert task.fouls(scenario, turns) == []
        assert task.score(scenario, task.demonstrate(scenario, turns)) == 1
        assert task.score(scenario, " ".join(example["PETS"])) == 0
        assert fouls(task, scenario, [f"Say {scenario.answer}."])["leak"]


def test_the_example_names_a_bad_option(example):
    with pytest.raises(InputError, match=r"task\.people is 9"):
        example["Pets"](people=9)


def test_a_task_may_have_users_and_tactics_of_its_own():
    class Mine(Orders):
        users, tactics = ("ann", "bob"), ("stall", "lie")

    rehearse(Mine(), demonstrating=True)
    assert try_users(Mine(), load_config().eval) == []
