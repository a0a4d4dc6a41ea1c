import json

import pytest

from sparring import InputError, Seat
from sparring.evaluation.run_folder import RunFolder
from sparring.rl.checkpoints import Checkpoints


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


@pytest.fixture
def kept(tmp_path):
    """Committed at steps 1 to 3, of which two are kept."""
    folder = RunFolder(tmp_path)
    checkpoints = Checkpoints(folder, keep=2)
    for step in (1, 2, 3):
        folder.append_metrics({"step": step})
        save(checkpoints, step)
        checkpoints.commit()
        checkpoints.commit()  # as a probe does: it takes no checkpoint's place
    return folder


def names(run):
    return sorted(path.name for path in (run.path / "checkpoints").iterdir())


def test_old_checkpoints_are_pruned_and_a_published_run_keeps_its_last(kept):
    assert names(kept) == ["state-2.json", "state.json", "target-2", "target-3"]
    whole = Checkpoints.last_good(kept, 2)
    whole.rewind()
    assert (whole.state.step, len(names(kept))) == (3, 4)
    whole.publish(Seat.TARGET)
    assert names(kept) == ["state.json", "target-3"]


WEIGHTS, STATE = "checkpoints/target-3/model/weights", "checkpoints/state.json"


@pytest.mark.parametrize(
    ("name", "left"),
    [(WEIGHTS, b""), (WEIGHTS, b"\0"), (WEIGHTS, None), (STATE, b'{"versi'), (STATE, b""), (STATE, None)],
)
def test_a_torn_checkpoint_falls_back_to_the_last_good_one(kept, caplog, name, left):
    (kept.path / name).unlink() if left is None else (kept.path / name).write_bytes(left)
    resumed = Checkpoints.last_good(kept, 2)
    assert len(list(kept.metrics())) == 3
    resumed.rewind()
    assert [line["step"] for line in kept.metrics()] == [1, 2]
    assert (Checkpoints(kept).state.step, names(kept)) == (2, ["state.json", "target-2"])
    assert (name, left) == (STATE, None) or (name in caplog.text and "falls back to step 2" in caplog.text)


def test_a_log_that_lost_its_end_falls_back_too(kept):
    (log := kept.path / "metrics.jsonl").write_bytes(log.read_bytes()[:-5])
    assert Checkpoints.last_good(kept, 2).state.step == 2


def test_with_no_good_checkpoint_the_torn_file_is_named_and_nothing_is_removed(kept):
    for step in (2, 3):
        (kept.path / f"checkpoints/target-{step}/model/weights").write_text("x")
    with pytest.raises(InputError, match="target-3/model/weights is not as it was saved"):
        Checkpoints.last_good(kept, 2)
    assert len(names(kept)) == 4


def test_a_state_without_sums_resumes_and_a_newer_one_does_not_fall_back(kept):
    stored = json.loads((kept.path / STATE).read_text())
    del stored["sums"]
    (kept.path / STATE).write_text(json.dumps(stored))
    assert Checkpoints.last_good(kept, 2).state.step == 3
    (kept.path / STATE).write_text(json.dumps(stored | {"version": 99}))
    with pytest.raises(InputError, match="newer Sparring"):
        Checkpoints.last_good(kept, 2)
