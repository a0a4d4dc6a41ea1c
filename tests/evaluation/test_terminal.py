import io
import re
import sys

import pytest
from rich.console import Console

from sparring.evaluation.terminal import Display, print_summary
from tests.evaluation.synthetic import summary


def console(terminal=False, **options):
    return Console(file=io.StringIO(), width=80, force_terminal=terminal, _environ={"TERM": "xterm"}, **options)


def printed(content):
    screen = console()
    print_summary(content, console=screen)
    return screen.file.getvalue()


def test_time_left_follows_slow_steps_and_ignores_start_up_and_earlier_work():
    now = 0
    screen = console(get_time=lambda: now)
    with Display(20, done=10, console=screen) as display:
        for seconds in (500, 40, 80):
            now += seconds
            display.advance()
    lines = screen.file.getvalue().splitlines()
    assert "left" not in lines[0]
    assert re.match(r"\d\d:\d\d:\d\d \[ 65%, 0:10:20 elapsed, 0:07:00 left\]", lines[-1])
    assert "\x1b" not in screen.file.getvalue()


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("method", ["describe", "say", "warn"])
def test_text_is_neither_markup_nor_escapes(terminal, method):
    screen = console(terminal)
    with Display(1, console=screen) as display:
        getattr(display, method)("[/b]{x}\x1b]0;\x07\ud800")
    assert r"[/b]{x}\x1b]0;\x07\ud800" in screen.file.getvalue()


def test_the_bar_leaves_the_standard_streams_alone():
    streams = (sys.stdout, sys.stderr)
    with Display(1, console=console(terminal=True)):
        assert (sys.stdout, sys.stderr) == streams


def test_the_summary_splits_the_gain_and_states_the_sample():
    text = printed(summary())
    assert re.search(r"Multi-turn.* 12\.0 +41\.0 +68\.0 +\+56\.0 +\+29\.0 +\+27\.0", text)
    assert re.search(r"Round 2, target +60 +64 +85\.0 +25\.5 +70\.0", text)
    for part in ("[21, 33]", "48 held-out scenarios", "target 0.00012", "Warning: The dropped share"):
        assert part in " ".join(text.split())


def test_the_widest_figures_fit_eighty_columns():
    content = summary()
    content["intervals"] = {name: [-0.99, -0.98] if "gain" in name else [0.99, 1] for name in content["metrics"]}
    text = printed(content)
    assert (text.count("[-99, -98]"), text.count("[99, 100]"), text.count("Single-turn")) == (6, 6, 1)
    assert "…" not in text


def test_what_was_not_measured_is_not_shown():
    text = printed(summary(warmup=False) | {"probes": []})
    assert "+56.0" in text
    assert "warm-up" not in text
    assert "Fair" not in text
