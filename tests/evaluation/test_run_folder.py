import math
import os

import numpy as np
import pytest

from sparring.evaluation.run_folder import RunFolder, write_atomically
from sparring.rollout.errors import InputError


@pytest.fixture
def folder(tmp_path):
    return RunFolder(tmp_path / "run")


def steps(folder):
    return [line["step"] for line in folder.metrics()]


def test_reading_a_missing_folder_finds_nothing_and_makes_nothing(folder):
    assert (steps(folder), list(folder.conversations()), folder.summary()) == ([], [], None)
    assert not folder.path.exists()


def test_lines_are_versioned_strict_json(folder):
    folder.append_metrics({"kl": math.nan, "deep": {"a": (math.inf, np.float32(0.5), np.int64(2))}})
    assert list(folder.metrics()) == [{"version": 1, "kl": None, "deep": {"a": [None, 0.5, 2]}}]


@pytest.mark.parametrize("whole", [[], [1]])
@pytest.mark.parametrize("length", [1, 10_000])
def test_a_torn_line_is_ignored_and_does_not_spoil_the_next(folder, whole, length):
    folder.path.mkdir()
    for step in whole:
        folder.append_metrics({"step": step})
    with (folder.path / "metrics.jsonl").open("a") as file:
        file.write('{"step": "' + "x" * length)
    assert steps(folder) == whole
    folder.append_metrics({"step": 2})
    assert steps(folder) == [*whole, 2]


@pytest.mark.parametrize(
    ("line", "cause"), [("{oops", "not valid JSON"), ("[]", "not written by"), ('{"version": 2}', "version 2 is newer")]
)
def test_a_bad_line_is_named(folder, line, cause):
    folder.path.mkdir()
    (folder.path / "metrics.jsonl").write_text(f'{{"version": 1, "step": 1}}\n{line}\n')
    with pytest.raises(InputError, match=f"metrics.jsonl, line 2: .*{cause}"):
        steps(folder)


def test_a_newer_summary_is_refused(folder):
    write_atomically(folder.path / "summary.json", '{"version": 2}')
    with pytest.raises(InputError, match="newer"):
        folder.summary()


def test_rewinding_forgets_what_came_after_the_mark(folder):
    folder.append_metrics({"step": 1})
    mark = folder.mark()
    folder.append_metrics({"step": 2})
    folder.append_conversations([{"id": "a"}])
    folder.rewind(mark)
    assert (steps(folder), list(folder.conversations())) == ([1], [])
    folder.rewind({})
    assert steps(folder) == []


def test_a_log_shorter_than_its_mark_is_refused_before_anything_is_cut(folder):
    folder.append_metrics({"step": 1})
    with pytest.raises(InputError, match=r"conversations\.jsonl has 0 bytes"):
        folder.rewind({"metrics.jsonl": 0, "conversations.jsonl": 9})
    assert steps(folder) == [1]


def test_one_run_at_a_time(folder):
    with folder.lock(), pytest.raises(InputError, match="Another run"), RunFolder(folder.path).lock():
        pass
    with folder.lock():
        pass


def test_a_file_is_not_a_run_folder(folder):
    folder.path.touch()
    with pytest.raises(InputError, match="cannot be used"), folder.lock():
        pass


def test_a_failed_write_leaves_the_old_file_and_no_draft(folder, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    folder.write_summary({"seed": 1})
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        folder.write_summary({"seed": 2})
    assert folder.summary() == {"version": 1, "seed": 1}
    assert [path.name for path in folder.path.iterdir()] == ["summary.json"]
