import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# The first has no windows to draw, so it opens a page at a third of the cost.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
_OPTIONS = ["--disable-quic", "--disable-gpu", "--disable-software-rasterizer"]

# The limit only keeps a failure from hanging the run, which shares its cores with other tests.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    chromium = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    assert chromium, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OPTIONS)


@pytest.fixture
def visitor(browser, hldsearch):
    """Open a new browser for a server. A script error or a broken policy fails the test.

    It asks for `hldsearch` so that pages close before their server stops: a page that is
    still loading would lose some of its scripts, and the others would fail.
    """
    complaints = []

    def visitor(server, **options):
        clipboard = ["clipboard-read", "clipboard-write"]
        page = browser.new_page(base_url=server.url, permissions=clipboard, **options)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "console", lambda said: "Security Policy" in said.text and complaints.append(said.text)
        )
        return page

    yield visitor
    for context in browser.contexts:
        context.close()
    assert not complaints


@pytest.fixture
def signed_in(visitor):
    """Open a page of a server as its admin."""

    def signed_in(server, **options):
        page = visitor(server, **options)
        page.goto("/login/")
        page.get_by_label("User").fill("admin")
        page.get_by_label("Password").fill(server.password)
        page.keyboard.press("Enter")
        page.wait_for_url("/")
        return page

    return signed_in
