import json

import pytest

from sparring import InputError, Seat
from sparring.evaluation.run_folder import RunFolder
from sparring.rl.state import Checkpoints


def save(checkpoints, step):
    model = checkpoints.path / f"target-{step}" / "model"
    model.mkdir(parents=True)
    (model / "weights").write_text(str(step))
    checkpoints.state.step, checkpoints.state.latest["target"] = step, f"target-{step}"


@pytest.fixture
def run(tmp_path):
    """Committed at step 2."""
    folder = RunFolder(tmp_path)
    checkpoints = Checkpoints(folder)
    for step in (1, 2):
        folder.append_metrics({"step": step})
        save(checkpoints, step)
        checkpoints.commit()
    return folder


def test_what_was_written_after_the_last_commit_is_discarded(run):
    run.append_metrics({"step": 3})
    save(Checkpoints(run), 3)
    resumed = Checkpoints(run)
    resumed.rewind()
    assert [line["step"] for line in run.metrics()] == [1, 2]
    assert sorted(path.name for path in resumed.path.iterdir()) == ["state.json", "target-2"]


def test_publishing_replaces_the_exported_model(run):
    checkpoints = Checkpoints(run)
    checkpoints.publish(Seat.TARGET)
    save(checkpoints, 3)
    checkpoints.publish(Seat.TARGET)
    checkpoints.publish(Seat.SIMULATOR)
    assert [path.read_text() for path in (run.path / "models").glob("*/weights")] == ["3"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 99}, "newer Sparring"), ({"latest": {"target": "target-7"}}, "target-7"), ({"odd": 1}, "damaged")],
)
def test_a_state_that_cannot_be_resumed_is_refused_and_nothing_is_removed(run, change, cause):
    file = run.path / "checkpoints" / "state.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        Checkpoints(run)
    assert (run.path / "checkpoints" / "target-2").exists()
