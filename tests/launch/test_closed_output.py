"""A reader may leave before the output ends, as `head` does."""

import json
import os
import subprocess
import sys

import pytest

from tests.word_problems import metrics

QUIETLY = """
import sys
from pathlib import Path
from sparring.launch.quiet import libraries_logging_to
with libraries_logging_to(Path(sys.argv[1])) as console:
    console.print("for the reader")
    print("for the log")
"""


def unread(*arguments, stderr=subprocess.STDOUT):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        return subprocess.run([sys.executable, *arguments], stdout=pipe, stderr=stderr)


@pytest.mark.parametrize("option", ["--help", "--cfg"])
def test_a_reader_may_leave_before_the_text_ends(option):
    ended = unread("-m", "sparring", "train", option, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.parametrize(("option", "code"), [("--help", 0), ("--cfg", 0), ("no_such_key=1", 2)])
def test_the_exit_code_keeps_its_meaning(option, code):
    assert unread("-m", "sparring", "train", option).returncode == code


@pytest.mark.parametrize(("sweep", "folder"), [([], "."), (["--multirun"], "run")])
def test_a_run_goes_on_to_its_end(tmp_path, sweep, folder):
    messages = [{"role": "user", "content": "What is it?"}, {"role": "assistant", "content": "A lamp."}]
    log, out = tmp_path / "log.jsonl", tmp_path / "out"
    log.write_text(json.dumps({"messages": messages, "score": 1}))
    assert unread("-m", "sparring", "score", *sweep, f"data={log}", f"out={out}").returncode == 0
    assert metrics(out / folder)["headline"] == 1


def test_the_log_of_a_run_with_engines_goes_on(tmp_path):
    assert unread("-c", QUIETLY, tmp_path / "run.log").returncode == 0
    assert (tmp_path / "run.log").read_text() == "for the log\n"
