import re

import pytest

from sparring.evaluation.compare import compare
from sparring.evaluation.report import compare_page, write_report
from sparring.evaluation.run_folder import RunFolder
from tests.evaluation.synthetic_eval import write_eval_run


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    root = tmp_path_factory.mktemp("sweep")
    runs = {"base": {}, "<b>weak": {"skill": 0.2, "config": {"target": {"model": "<script>\x1b"}}}, "same": {}}
    options = {"protocols": ("full", "sharded"), "groups": ()}
    return compare([write_eval_run(root / name, 20, 2, **options, **own).path for name, own in runs.items()])


def test_forests_share_a_scale_and_are_coloured_by_which_way_is_better(summary):
    weak, same = compare_page.parts(summary)["forests"]
    rows = {row.label: row for row in weak.rows}
    assert weak.x == same.x
    assert 0 < weak.x(rows["full/performance"].at.low) < weak.x(rows["full/performance"].at.high) < weak.x(0) == 50
    assert rows["full/performance"].colour == "worse"
    assert {row.colour for row in same.rows} == {"plain"}
    assert "sharded/answer_growth" not in rows
    flipped = summary | {"rows": [row | {"higher_is_better": False} for row in summary["rows"]]}
    assert compare_page.parts(flipped)["forests"][0].rows[0].colour == "better"


def test_the_scenarios_that_fell_most_come_first(summary):
    fell = compare_page.parts(summary)["changes"][0]
    changes = [float(row[-1].text) for row in fell.rows]
    assert fell.title == "Fell in <b>weak"
    assert changes == sorted(changes)
    assert changes[0] < changes[-1] < 0


def test_the_page_names_the_settings_that_differ_and_keeps_them_text(summary, tmp_path):
    folder = RunFolder(tmp_path)
    folder.write_summary(summary)
    html = write_report(folder).read_text(encoding="utf-8")
    assert re.search(r">target\.model</th>.*?small-chat.*?&lt;script&gt;\\x1b", html, re.DOTALL)
    assert "<em>same</em> shows no clear difference" in html
    assert "Runs side by side" in html
    assert not re.search(r"<b>|<script|(Fell|Rose) in same", html)
