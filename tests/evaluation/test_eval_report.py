import base64
import gzip
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.evaluation.eval_tables import verdict
from sparring.evaluation.figures import summarize
from sparring.evaluation.report import archive, eval_plots, write_report
from sparring.evaluation.report.drawing import FRAME
from sparring.evaluation.report.text import visible
from sparring.evaluation.run_folder import RunFolder
from sparring.evaluation.terminal import UNPRINTABLE
from sparring.evaluation.trial_records import trial_to_record, trials_of
from sparring.rollout.conversation import Ending, Seat, Stop, ToolCall, Turn
from sparring.tasks.base import Foul
from sparring.tasks.trials import Mark, Reply
from tests.evaluation.browser import chromium, visiting
from tests.evaluation.synthetic_eval import trial, write_eval_run

MARKUP = "</script><script>document.title = 'ran'</script><!-- <b>{{ 7 * 7 }}</b> ${1} &amp; "
HOSTILE, SHOWN = MARKUP + "\x1b[31m\u202e\ud800\x00", MARKUP + r"\x1b[31m\u202e\ud800\x00"


def user(text):
    return Turn(Seat.SIMULATOR, text)


def reply(text="", **fields):
    return Turn(Seat.TARGET, text, **fields)


def run_of(path, trials, **facts):
    folder = RunFolder(path)
    folder.append_conversations(map(trial_to_record, trials))
    figures = summarize(trials, protocols=None, multi_turn="sharded", single_turn="full")
    folder.write_summary({"command": "score"} | facts | figures)
    return folder


def page(folder):
    return write_report(folder).read_text(encoding="utf-8")


def titles(html):
    return set(re.findall(r"<h[23]>(.*?)</h", html))


def unpacked(text):
    return json.loads(gzip.decompress(base64.b64decode(text)))


def expect(locator):
    return pytest.importorskip("playwright.sync_api").expect(locator)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = write_eval_run(tmp_path_factory.mktemp("run"), 12, 3, days=20)
    write_report(folder)
    return folder


def test_the_page_leads_with_the_gap_and_has_every_plot(run):
    html, summary = page(run), run.summary()
    assert f"<strong>{100 * summary['metrics']['gap']:.1f}</strong> points" in html
    assert verdict(summary) in html
    assert "<dt>Target</dt><dd>small-chat</dd>" in html
    assert titles(html) >= {
        *("Performance by protocol", "Performance by group", "Aptitude and unreliability", "Scores", "Counts"),
        *("Score by turn", "Answer length by turn", "Kinds of reply", "Drift over time", "Diagnosis"),
    }


def test_parts_without_data_are_left_out(tmp_path):
    html = page(run_of(tmp_path / "bare", [trial("a", 1.0, protocol="full"), trial("b", 0.0, protocol="full")]))
    assert "<strong>50.0</strong> %" in html
    assert titles(html) == {
        *("Results", "Performance by protocol", "Scores", "Diagnosis", "Counts"),
        *("Transcripts", "Details", "From summary.json"),
    }
    assert titles(page(run_of(tmp_path / "empty", []))) == set()


def test_an_unfinished_evaluation_shows_its_transcripts(tmp_path):
    html = page(write_eval_run(tmp_path, 2, 1, finished=False))
    assert "has not finished" in html
    assert len(unpacked(re.search(r'id="index">(.*?)<', html)[1])["scenario"]) == 6


def test_plots_are_placed_by_their_values():
    turns = [{"turn": turn, "scored": 2, "score": x, "low": x, "high": x} for turn, x in enumerate([1, None, 0.5], 1)]
    metrics = {"p/performance": 0.6, "p/aptitude": 0.9, "p/unreliability": 0.5, "p/pass^2": 0.4}
    summary = {"protocols": ["p"], "metrics": metrics, "by_turn": {"p": turns}, "replies": {"p": {"hedge": 1}}}
    plot = eval_plots.reliability(summary)
    assert [plot.x(end) for row in plot.rows for end in (row.at.low, row.at.value, row.at.high)] == [40, 60, 90]
    [line] = eval_plots.score_by_turn(summary).lines
    assert [y for _, y, _ in line.dots] == [FRAME.top, (FRAME.top + FRAME.bottom) / 2]
    summary["replies"]["p"]["answer_attempt"] = 3
    assert [part[2:] for part in eval_plots.replies(summary)[0].parts] == [(0, 75), (75, 25)]


@pytest.mark.parametrize(
    ("fields", "events"),
    [
        ({"marks": (Mark(0, 0.0, Reply.ANSWER, complete=False),)}, ["premature"]),
        ({"marks": (Mark(0, 0.0, Reply.ANSWER), Mark(1, kind=Reply.CLARIFICATION, complete=False))}, []),
        ({"marks": (Mark(0, redundant=True), Mark(1, unreadable=True))}, ["redundant", "unreadable"]),
        ({"marks": (Mark(0, kind=Reply.REFUSE),)}, ["refusal"]),
        ({"turns": [reply(stop=Stop.REFUSED), reply(stop=Stop.LENGTH)]}, ["refusal", "cut_off"]),
        ({"turns": [Turn(Seat.SIMULATOR, "", stop=Stop.LENGTH), reply(stop=Stop.CONTEXT)]}, ["overflow"]),
        ({"ending": Ending.CONTEXT}, ["overflow"]),
        ({"ending": Ending.USER_LEFT, "fouls": (Foul("leak"),)}, ["gave_up", "foul"]),
        ({"ending": Ending.FAILED}, ["failed"]),
    ],
)
def test_what_happened_is_read_from_the_marks_and_the_targets_turns(fields, events):
    assert archive.events(trial(**fields)) == events


def test_of_two_trials_with_one_key_the_later_counts(tmp_path):
    first, second = trial("s-10", None, ending=Ending.FAILED), trial("s-10", 0.0, turns=[reply("again")])
    packed = archive.pack(run_of(tmp_path, [first, trial("s-9"), second]), [])
    index = unpacked(packed.index)
    assert (index["scenario"], index["result"], packed.events) == (["s-9", "s-10"], ["pass", "fail"], {})
    assert unpacked(packed.blocks[0])["texts"] == ["again"]


def test_a_long_text_is_clipped_and_a_repeated_one_is_kept_once(tmp_path):
    turns = [user("a" * 30_000 + "the question")]
    [block] = archive.pack(run_of(tmp_path, [trial(run=run, turns=turns) for run in range(20)]), []).blocks
    [text] = unpacked(block)["texts"]
    assert re.fullmatch(r"a+\n.*10,012 characters left out.*\na+the question", text)


@settings(max_examples=50, derandomize=True)
@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("\x1b\r\n\u202e\ud800")))
def test_any_text_can_be_shown(text):
    shown = visible(text)
    assert not UNPRINTABLE.search(shown)
    assert shown.encode().count(b"\n") == text.count("\n")


def test_past_the_size_limit_passes_lose_their_text_before_failures(tmp_path, monkeypatch, browser):
    monkeypatch.setattr(archive, "BLOCK", 1)
    monkeypatch.setattr(archive, "MAX_BYTES", 25_000)
    noise = random.Random(0)
    trials = [trial(f"s{at}", float(at < 30), turns=[reply(noise.randbytes(1000).hex())]) for at in range(40)]
    folder = run_of(tmp_path, trials)
    packed = archive.pack(folder, [])
    assert sum(map(len, packed.blocks)) <= 25_000
    assert set(packed.left_out) == {"pass"}
    with visiting(browser, write_report(folder)) as tab:
        expect(tab.locator("#transcripts > .notice")).to_contain_text(f"text of {packed.left_out['pass']} passes")
        tab.locator("#list button").nth(unpacked(packed.index)["home"].index(None)).click()
        expect(tab.locator("#conversation")).to_contain_text("no room for this text")


def test_filters_combine_and_survive_a_reload(run, browser):
    left = list(trials_of(run))
    with visiting(browser, run.path / "report.html") as tab:

        def narrows(keep):
            before, left[:] = len(left), filter(keep, left)
            assert 0 < len(left) < before
            expect(tab.locator("#count")).to_have_text(f"{len(left)} of 108")

        tab.get_by_text("that fell short").click()
        narrows(lambda trial: trial.outcome == 0)
        tab.select_option("[name=protocol]", "sharded")
        narrows(lambda trial: trial.protocol == "sharded")
        tab.select_option("[name=group]", "code")
        narrows(lambda trial: trial.group == "code")
        tab.select_option("[name=event]", "redundant")
        narrows(lambda trial: any(mark.redundant for mark in trial.marks))
        sought = left[-1].conversation.turns[3].text
        tab.fill("[name=query]", sought.upper())
        narrows(lambda trial: any(sought in turn.text for turn in trial.conversation.turns))
        tab.locator("#list button").last.click()
        tab.reload()
        expect(tab.locator("#heading .note")).to_contain_text(f"sharded · run {left[-1].run}")
        expect(tab.locator("#heading h3")).to_have_text(f"{left[-1].scenario} fail")
        assert tab.locator("#list button").count() == len(left)
        tab.fill("[name=query]", ".*")
        expect(tab.locator("#conversation")).to_contain_text("No conversation matches")


def test_a_failure_opens_at_its_wrong_turn_one_click_from_its_twin(tmp_path, browser):
    turns = [user("long\n" * 80), reply("given", player="gold"), user("and?"), reply("right")]
    turns += [user("long\n" * 80), reply("It is 5.", reasoning="a hunch"), user("sure?"), reply("Yes, 5.")]
    marks = (Mark(3, 1.0), Mark(5, 0.25, Reply.ANSWER, "5", reason="It drops a fact."), Mark(7, 0.0))
    twin = trial("s", 1.0, protocol="full", turns=[user("all at once"), reply("It is 7.")])
    with visiting(browser, write_report(run_of(tmp_path, [twin, trial("s", 0.0, turns=turns, marks=marks)]))) as tab:
        tab.get_by_text("that fell short").click()
        wrong = tab.locator(".wrong")
        expect(wrong).to_be_in_viewport(ratio=1)
        for part in ("reply 3", "It is 5.", "score 25%", "answer attempt", "Extracted answer 5", "It drops a fact."):
            assert part in wrong.inner_text()
        assert "a hunch" not in wrong.inner_text()
        wrong.locator("summary").click()
        assert "a hunch" in wrong.inner_text()
        assert tab.inner_text(".given small").startswith("Given reply 1")
        tab.locator(".given").scroll_into_view_if_needed()
        expect(wrong).not_to_be_in_viewport()
        tab.get_by_text("Went wrong at reply 3").click()
        expect(wrong).to_be_in_viewport()
        tab.get_by_label("full · run 0: pass").click()
        expect(tab.locator("#conversation")).to_contain_text("It is 7.")
        tab.reload()
        expect(tab.locator("#conversation")).to_contain_text("It is 7.")
        tab.go_back()
        expect(wrong).to_contain_text("It is 5.")


def test_hostile_text_stays_text(tmp_path, browser):
    turns = [user(HOSTILE), reply(HOSTILE, reasoning=HOSTILE, tool_calls=(ToolCall("1", HOSTILE, HOSTILE),))]
    marks = (Mark(1, 0.0, Reply.ANSWER, HOSTILE, reason=HOSTILE),)
    names = dict.fromkeys(("protocol", "group", "part", "model"), HOSTILE)
    trials = [trial("-"), trial(HOSTILE, 0.0, turns=turns, marks=marks, fouls=(Foul(HOSTILE, HOSTILE),), **names)]
    folder = run_of(tmp_path, trials, players={"target": HOSTILE}, warnings=[HOSTILE])
    (tmp_path / "config.yaml").write_text(MARKUP)
    with visiting(browser, write_report(folder)) as tab:
        tab.locator("#list button").last.click()
        tab.reload()
        expect(tab.locator(".turn.simulator")).to_have_text(f"User{SHOWN}")
        assert tab.text_content("#conversation").count(SHOWN) == 9
        assert SHOWN in tab.inner_text("header")
        assert not UNPRINTABLE.search(tab.text_content("body"))
        tab.select_option("[name=protocol]", SHOWN)
        expect(tab.locator("#count")).to_have_text("1 of 2")
        assert (tab.locator("b").count(), tab.locator("script:not([type])").count()) == (0, 1)


def test_the_page_suits_a_keyboard_a_dark_phone_and_paper(run, browser):
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    brightness = "() => Number(getComputedStyle(document.body).color.match(/\\d+/)[0])"
    with visiting(browser, run.path / "report.html", **phone) as tab:
        expect(tab.locator("#count")).to_have_text("108 of 108")
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert tab.evaluate(brightness) > 200
        tab.focus("[name=query]")
        for key in ("Tab", "End", "ArrowUp"):
            tab.keyboard.press(key)
        expect(tab.locator("#heading .note")).to_contain_text("sharded · run 1")
        assert (tab.input_value("#page"), tab.inner_text("#list :focus .name")) == ("3", "stock-11")
        tab.emulate_media(media="print")
        assert tab.evaluate(brightness) < 50
        assert not tab.is_visible("#list")
        assert tab.eval_on_selector("#conversation", "pane => pane.scrollHeight === pane.clientHeight")


def test_every_one_of_ten_thousand_conversations_can_be_reached(tmp_path, browser):
    folder = RunFolder(tmp_path)
    record = trial_to_record(trial(turns=[user("What now?")]))
    folder.append_conversations(
        record
        | {"scenario": f"s{at // 4}", "run": at % 4, "outcome": float(at % 5 > 0)}
        | {"turns": [*record["turns"], {"speaker": "target", "text": f"Reply number {at}."}]}
        for at in range(10_000)
    )
    with visiting(browser, write_report(folder)) as tab:
        expect(tab.locator("#count")).to_have_text("10,000 of 10,000")
        assert tab.locator("script.block").count() > 1
        tab.fill("#page", "200")
        tab.press("#page", "Enter")
        assert tab.locator("#list button").count() == 50
        tab.locator("#list button").last.click()
        expect(tab.locator("#conversation")).to_contain_text("Reply number 9999.")
        tab.check("[name=failures]")
        expect(tab.locator("#count")).to_have_text("2,000 of 10,000")
        tab.fill("[name=query]", "75.")
        expect(tab.locator("#count")).to_have_text("100 of 10,000")
