import json
import re

from sparring.evaluation.report import curves, transcripts, write_report
from sparring.evaluation.report.drawing import FRAME, draw
from sparring.evaluation.run_folder import RunFolder
from tests.evaluation.browser import chromium, visiting
from tests.evaluation.synthetic import record, summary, write_run

MARKUP = "</script><script>document.title = 'ran'</script><!-- <b>{{ 7 * 7 }}</b>"


def page(folder):
    return write_report(folder).read_text(encoding="utf-8")


def embedded(html):
    return json.loads(re.search(r'id="sample">(.*?)</script>', html)[1])


def line(step, seat="target", **values):
    return {"step": step, "phase": "rl", "seat": seat, "round": 1} | values


def test_a_finished_run_shows_its_figures_curves_fouls_and_config(tmp_path):
    html = page(write_run(tmp_path))
    for part in ("+56.0", "[50, 62]", "The dropped share rose", "Warm-up loss", "Simulator reward", "task: orders"):
        assert part in html
    assert html.count('<g class="probe">') == 3 * 5
    assert re.search(r">withheld</th>.*?<td>40</td>", html, re.DOTALL)


def test_an_unfinished_run_shows_what_there_is(tmp_path):
    assert "has not finished" in page(RunFolder(tmp_path))
    html = page(write_run(tmp_path, finished=False))
    assert "Target reward" in html
    assert "Target on held-out scenarios" not in html


def test_a_frozen_seat_and_a_skipped_warm_up_leave_no_empty_charts(tmp_path):
    html = page(write_run(tmp_path, warmup=False, seats=["target"]))
    assert "Target reward" in html
    assert "Simulator reward" not in html
    assert "warm-up" not in html.lower()


def test_single_steps_zeros_and_nulls_can_be_drawn(tmp_path):
    folder = RunFolder(tmp_path)
    folder.append_metrics(line(1, reward=0.0, kl=None, fair=1.0, grad_norm=float("nan"), logprob_gap=1e-9))
    probe = {"step": 0, "round": 0, "seat": None, "conversations": 2, "fair": 0.0, "success": None, "intervals": {}}
    folder.write_summary({"probes": [probe]})
    assert re.findall(r'aria-label="(.*?) by step"', page(folder)) == ["Fair share", "Target reward", "Log-prob gap"]


def test_a_curve_is_placed_by_its_values_and_breaks_while_the_other_seat_trains():
    lines = [line(1, reward=0.0), line(2, reward=1.0), line(3, "simulator"), line(4, reward=-1.0)]
    [chart] = curves.game_charts(lines, [])
    [(_, path)] = draw(chart, curves.phases(lines)).paths
    heights = [[float(y) for y in re.findall(r" ([\d.]+)", part.split("m")[0])] for part in path.split("M")[1:]]
    assert heights == [[(FRAME.top + FRAME.bottom) / 2, FRAME.top], [FRAME.bottom]]


def test_a_long_curve_is_averaged():
    [chart] = curves.game_charts([line(step, reward=step % 2) for step in range(6000)], [])
    drawing = draw(chart, [])
    assert (drawing.window, drawing.paths[0][1].count("L")) == (20, 299)


def test_the_sample_spans_the_run_and_keeps_a_rare_result(tmp_path):
    folder = RunFolder(tmp_path)
    folder.append_conversations(record(step=step, outcome=float(step != 777)) for step in range(3000))
    html = page(folder)
    sample = embedded(html)
    assert f"A sample of {len(sample)} from 3,000" in html
    assert len(sample) <= transcripts.MAX_TRANSCRIPTS
    assert [shown["step"] for shown in sample if shown["result"] == "fair win"] == [777]
    thirds = [sum(shown["step"] // 1000 == third for shown in sample) for third in range(3)]
    assert min(thirds) > 0.9 * max(thirds)


def test_long_conversations_are_clipped_and_fewer_are_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_BYTES", 50_000)
    folder = RunFolder(tmp_path)
    turn = {"speaker": "target", "text": "a" * 9000 + "the answer", "tokens": {"sampled": [1]}}
    folder.append_conversations([record(turns=[turn])] * 50)
    sample = embedded(page(folder))
    assert 5 < len(sample) < 13
    assert re.fullmatch(r"a+\n.*5,010 characters left out.*\na+the answer", sample[0]["turns"][0]["text"])
    assert "tokens" not in sample[0]["turns"][0]


def test_a_failure_of_the_infrastructure_is_nobodys_win():
    assert transcripts.result(record(ending="failed", outcome=0.0)) == "failed"


def test_in_a_browser_filters_work_and_text_stays_text(tmp_path):
    folder = write_run(tmp_path)
    turns = [{"speaker": "target", "text": MARKUP}, {"speaker": "note", "text": "\ud800", "visible_to": ["simulator"]}]
    fouls = [{"reason": MARKUP, "detail": MARKUP, "spoils": False}]
    rows = [[["prompt", False], [MARKUP, True]]]
    folder.append_conversations([record(stage="probe", scenario=MARKUP, turns=turns, fouls=fouls, rows=rows)])
    folder.write_summary(summary() | {"warnings": [MARKUP + "\ud800"]})
    (tmp_path / "config.yaml").write_text(MARKUP)
    with chromium() as browser, visiting(browser, write_report(folder)) as tab:
        tab.select_option("[name=seat]", "target")
        tab.select_option("[name=result]", "foul")
        assert tab.locator("#list button").count() == 21
        tab.locator("#list button").last.click()
        assert MARKUP in tab.inner_text(".turn.target")
        assert tab.locator("mark").all_inner_texts() == [MARKUP]
        assert tab.is_visible(".turn.private")
        tab.uncheck("#private")
        assert not tab.is_visible(".turn.private")
        tab.select_option("[name=stage]", "after")
        assert "No conversation matches" in tab.inner_text("#conversation")
        assert (tab.locator("b").count(), tab.locator("script").count()) == (0, 2)
