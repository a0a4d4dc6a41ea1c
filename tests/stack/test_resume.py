"""A run that is stopped and resumed against one that is not, on the `transformers` engine."""

import asyncio
import io
from pathlib import Path

import pytest
from rich.console import Console

from sparring import Seat, load_config
from sparring.evaluation.run_folder import RunFolder
from sparring.evaluation.seating import model_player
from sparring.evaluation.terminal import Display
from sparring.evaluation.tracking import Tracker
from sparring.launch.preflight import check, load_models, settle_hardware
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.journal import Journal
from sparring.rl.loop import Trainer
from sparring.rl.schedule import plan
from sparring.rl.stack import Stack
from tests.coin_task import CONFIG_DIR, overrides

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("stack")]

# Steps 1-6 and 7-18 warm up, 19-22 train the simulator, and 23-26 the target. An epoch is a step and a half.
SETTINGS = {
    "engine": "transformers",
    "algorithm": "ppo",
    "simulator.kl": 0.1,
    "target.lora_rank": 4,
    "warmup.steps": 12,
    "warmup.target_share": 0.5,
    "schedule.simulator_steps": 4,
    "schedule.target_steps": 4,
    "learner.checkpoint_every": 1,
    "eval.probes": 2,
    "batch.scripted_share": 0.25,
}


class Stopped(Exception):
    pass


@pytest.fixture(scope="module")
def train(workers, pools, tiny):
    """Trains as a new process would: on engines with the first weights, and knowing only the run folder."""

    def run(out, stop_in=None, **changes):
        config, task = check(load_config(overrides(tiny, out=out, **SETTINGS | changes), config_dir=CONFIG_DIR))
        config = settle_hardware(config, gpus=0)
        models, folder = load_models(config, task), RunFolder(Path(out))
        engines = {seat: pools("transformers", seat.value) for seat in Seat}
        players = {seat: model_player(config.seat(seat), models[seat], engines[seat]) for seat in Seat}
        checkpoints = Checkpoints(folder)
        checkpoints.rewind()

        class Mortal(Journal):
            def step(self, phase, step, figures):
                super().step(phase, step, figures)
                if step == stop_in:  # after it is logged, and before its checkpoint
                    raise Stopped

        tracker = Tracker(folder.path, mode="disabled", project="test", config={})
        journal = Mortal(config, folder, checkpoints, Display(1, console=Console(file=io.StringIO())), tracker)
        asyncio.run(
            Trainer(task, models, Stack(config, engines, players, workers), checkpoints, journal).run(plan(config))
        )
        return folder

    return run


def course(folder, seats=Seat):
    """All that a run did, but for times and the engine's rounding."""
    return {
        "steps": [
            {key: value for key, value in line.items() if not key.startswith(("seconds", "logprob_gap", "stale_gap"))}
            for line in folder.metrics()
        ],
        "conversations": [
            (record["id"], record["scenario"], [(turn["text"], turn.get("version")) for turn in record["turns"]])
            for record in folder.conversations()
        ],
        "weights": [(folder.path / "models" / seat / "model.safetensors").read_bytes() for seat in seats],
    }


@pytest.mark.parametrize("workers", [1], indirect=True)
def test_a_run_stopped_in_a_warm_up_mid_epoch_at_an_epochs_end_and_at_a_change_of_seat_equals_an_unbroken_one(
    train, tmp_path
):
    unbroken = course(train(tmp_path / "unbroken"))
    for step in (9, 20, 22, 23, 25):
        with pytest.raises(Stopped):
            train(tmp_path / "broken", stop_in=step)
    resumed = course(train(tmp_path / "broken"))
    assert [line["step"] for line in unbroken["steps"]] == list(range(1, 27))
    assert all("grad_norm" in line and "value_loss" in line for line in unbroken["steps"][18:])
    assert [(line["conversations"], "scripted_success" in line) for line in unbroken["steps"][18:]] == [
        *[(16, False)] * 4,
        *[(12, True)] * 4,
    ]
    for part in unbroken:
        assert resumed[part] == unbroken[part], part


@pytest.mark.parametrize("workers", [1], indirect=True)
def test_the_gap_is_measured_for_a_target_whose_user_never_lets_it_speak(train, tmp_path):
    brief = {"warmup.steps": 0, "schedule.simulator_steps": 0, "schedule.target_steps": 1, "batch.scripted_share": 0}
    (line,) = train(tmp_path, task="orders", **brief).metrics()
    assert (line["turns"], line["dropped"]) == (1, 1)
    assert line["logprob_gap"] < 1e-3


@pytest.mark.parametrize("workers", [1], indirect=True)
def test_an_overlapped_run_is_never_more_than_an_update_behind_and_resumes_as_an_unbroken_one(train, tmp_path):
    changes = {"algorithm": "grpo", "schedule.overlap": True, "batch.oversample": 0.5, "learner.checkpoint_every": 3}
    changes |= {"schedule.simulator_steps": 0, "schedule.target_steps": 5, "warmup.frozen": True, "target.lr": 0.003}
    changes |= {"algorithm.importance_cap": 0}  # the weights would carry the engine's rounding into the gradient
    folder = train(tmp_path / "unbroken", **changes)
    lines = list(folder.metrics())[18:]
    assert [line["staleness"] for line in lines] == [0, 1, 1, 0, 1]
    assert all(line["stale_gap"] > 1e-3 if line["staleness"] else line["logprob_gap"] < 1e-4 for line in lines)
    played = [record for record in folder.conversations() if record["stage"] == "train"]
    tags = {(one["step"], turn["version"]) for one in played for turn in one["turns"] if turn["speaker"] == "target"}
    assert sorted(tags) == [(19, 6), (20, 6), (21, 19), (22, 21), (23, 21)]
    with pytest.raises(Stopped):
        train(tmp_path / "broken", stop_in=22, **changes)
    resumed = train(tmp_path / "broken", **changes)
    assert course(resumed, [Seat.TARGET]) == course(folder, [Seat.TARGET])


@pytest.mark.parametrize("workers", [1], indirect=True)
def test_replays_and_demonstrations_are_trained_on_and_resume_as_in_an_unbroken_run(train, tmp_path):
    changes = {"algorithm": "grpo", "algorithm.importance_cap": 0, "schedule.simulator_steps": 0, "warmup.frozen": True}
    changes |= {"batch.scenarios": 8, "batch.group_size": 2, "batch.scripted_share": 0, "batch.replay_share": 0.25}
    changes |= {"batch.demonstrations": True, "batch.rematches": 1}
    folder = train(tmp_path / "unbroken", **changes)
    lines = list(folder.metrics())[18:]
    assert [line.get("replays", 0) for line in lines] == [0, 2, 2, 2]
    assert any(line["demonstrations"] for line in lines)
    assert all(line["grad_norm"] > 0 and line["logprob_gap"] < 1e-4 for line in lines)
    with pytest.raises(Stopped):
        train(tmp_path / "broken", stop_in=21, **changes)
    assert course(train(tmp_path / "broken", **changes), [Seat.TARGET]) == course(folder, [Seat.TARGET])
