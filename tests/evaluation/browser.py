"""Opens a report in Chromium."""

import shutil
from contextlib import closing, contextmanager

import pytest

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 60_000  # ms, so that a busy machine fails no test


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("no chromium on PATH")
    playwright.expect.set_options(timeout=PATIENCE)
    with (
        playwright.sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=program, args=FLAGS)) as browser,
    ):
        yield browser


@contextmanager
def visiting(browser, report, **options):
    """Fails if the page asks for anything but itself, or writes to the console, where a breach of its policy shows."""
    requests, errors = set(), []
    with closing(browser.new_page(**options)) as tab:
        tab.set_default_timeout(PATIENCE)
        tab.on("request", lambda request: requests.add(request.url))
        tab.on("console", lambda message: errors.append(message.text))
        tab.on("pageerror", lambda error: errors.append(error))
        tab.goto(report.as_uri())
        yield tab
    assert (requests, errors) == ({report.as_uri()}, [])
