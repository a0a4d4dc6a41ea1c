import codecs
import csv

import pytest

from sparring.evaluation.results_csv import text_cell, write_results
from sparring.evaluation.run_folder import RunFolder
from sparring.evaluation.trial_records import trial_to_record
from sparring.rollout.conversation import Ending, Seat, Turn
from sparring.rollout.errors import InputError
from sparring.tasks.trials import Mark
from tests.evaluation.synthetic_eval import trial


def test_a_row_for_each_conversation_that_counts(tmp_path):
    reply = '=1+1, "é"\nsecond line'
    turns = [turn for text in ("4", "5", reply) for turn in (Turn(Seat.SIMULATOR, "Go on."), Turn(Seat.TARGET, text))]
    marks = (Mark(1, 1.0, answer="4"), Mark(3, 0.0, answer="-5"), Mark(5))
    played = [trial("@a", None, ending=Ending.FAILED), trial("b"), trial("@a", 0.0, turns=turns, marks=marks)]
    run = RunFolder(tmp_path)
    run.append_conversations(map(trial_to_record, played))
    write_results(run)
    assert (tmp_path / "results.csv").read_bytes().startswith(codecs.BOM_UTF8)
    with (tmp_path / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        names = ("scenario", "outcome", "turns", "went_wrong_at", "last_answer", "last_reply")
        rows = [[row[name] for name in names] for row in csv.DictReader(file)]
    assert rows == [["b", "1.0", "0", "", "", ""], ["'@a", "0.0", "3", "2", "-5", "'" + reply]]


def test_a_damaged_log_leaves_the_old_file(tmp_path):
    (tmp_path / "results.csv").write_text("old")
    (tmp_path / "conversations.jsonl").write_text("{\n")
    with pytest.raises(InputError, match="line 1"):
        write_results(RunFolder(tmp_path))
    assert (tmp_path / "results.csv").read_text() == "old"


@pytest.mark.parametrize(
    "text", ["=1", "+1", "-1+2", "@A", "\tx", "  =1", "\n-x", "\uff1d1", "\u3000\uff0b1", "\ufeff=1"]
)
def test_what_could_start_a_formula_stays_text(text):
    assert text_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["-5", "-0.25", "-1e-3", "a=b", ""])
def test_numbers_and_plain_text_are_untouched(text):
    assert text_cell(text) == text


def test_control_characters_are_made_visible():
    assert text_cell("\r=1\x00\x1b\ud800") == r"\r=1\x00\x1b\ud800"


@pytest.mark.parametrize("unit", ["x", " ", "\x00", "😀"])
def test_a_long_reply_fits_a_cell(unit):
    cell = text_cell("a" + unit * 40_000)
    assert cell.endswith("…")
    assert len(cell.encode("utf-16-le")) // 2 < 32_767
