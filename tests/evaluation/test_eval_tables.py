import io
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from sparring.evaluation.compare import compare
from sparring.evaluation.eval_tables import comparison, overview, verdict
from sparring.evaluation.figures import summarize
from sparring.evaluation.terminal import print_summary
from tests.evaluation.synthetic_eval import trial, trials, write_eval_run


def summary_of(played):
    return {"command": "eval"} | summarize(played, protocols=None, multi_turn="sharded", single_turn="full")


def scored(single, multi):
    lists = {"full": single, "sharded": multi}
    return summary_of(trial(str(n), score, protocol=name) for name in lists for n, score in enumerate(lists[name]))


def printed(summary):
    screen = Console(file=io.StringIO(), width=80)
    print_summary(summary, console=screen)
    text = screen.file.getvalue()
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "…" not in text
    return text


@pytest.mark.parametrize(
    ("single", "multi", "expected"),
    [
        ([1] * 40, [1, 0] * 20, r"100.0% in one turn and 50.0% over several. It loses 50.0 points \(.*\), or 50% of"),
        ([1, 0] * 20, [1] * 40, r"It gains 50.0 points"),
        ([1, 1, 0], [1, 0, 0], r"no clear loss.* gain of \d.* loss of \d"),
        ([0] * 19 + [1], [0] * 20, r"too near zero"),
        ([], [1, 0], r"50.0% under sharded .*2 scenarios.* not measured"),
        ([None], [None], r"No conversation was scored"),
    ],
)
def test_the_verdict_says_only_what_is_known(single, multi, expected):
    assert re.search(expected, verdict(scored(single, multi)))


def test_the_table_says_when_there_are_too_few_runs():
    assert "more runs" in overview(scored([1], [0])).note
    assert "more runs" not in overview(summary_of(trials(2, 2))).note


def test_many_protocols_and_odd_names_fit_and_stay_text():
    protocols = ("full", "concat", "shuffle_concat", "sharded", "recap", "snowball", "\x1b[2J" + "長" * 60)
    summary = summary_of(trials(4, 2, protocols=protocols, groups=("[/b]\x07", "x" * 200), days=9))
    text = printed(summary)
    assert "\x1b" not in text
    for part in (
        r"[/b]\x07",
        "Diagnosis",
        "Drift of sharded, by day",
        f"{summary['metrics']['tokens/target/prompt']:,}",
    ):
        assert part in text
    assert text.count("snowball") >= 4  # no table loses a column


def test_a_comparison_colours_by_what_is_better(tmp_path):
    skills = {"steady": 9, "target.model=some_organisation_some-long-model-name-8b-instruct,seed=1": 0.6}
    runs = [write_eval_run(tmp_path / name, 20, 3, protocols=["full"], skill=skills[name]).path for name in skills]
    summary = compare(runs)
    rows = comparison(summary).rows
    differences = {row[0].text: below[2] for row, below in zip(rows[::2], rows[1::2], strict=True)}
    assert [(cell.text[0], cell.sign) for cell in map(differences.get, ("full/performance", "full/unreliability"))] == [
        ("-", -1),
        ("+", -1),
    ]
    assert differences["full/performance"].interval in printed(summary)
