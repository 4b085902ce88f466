import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.stand_in import Reply, StandIn
from tests.support.web_pages import FROM_DUCKDUCKGO


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


def test_a_hit_opens_its_source_at_its_line(browser, hldsearch, folder):
    folder.write({"long #1.log": "filler\n" * 2500 + "the needle\n" + "filler\n" * 500})
    server = hldsearch.serve(folder.root)
    page = browser.new_page()
    page.goto(f"{server.url}/?q=needle&mode=exact")
    page.get_by_label("User").fill("admin")
    page.get_by_label("Password").fill(server.password)
    page.keyboard.press("Enter")
    page.locator("mark").click()
    expect(page.locator(".chosen")).to_contain_text("the needle")
    expect(page.locator(".chosen")).to_be_in_viewport()

    page.goto(f"{server.url}/sources/runbooks/long%20%231.log#L2500-L2502")
    expect(page.locator(".chosen .number")).to_have_text(["2500", "2501", "2502"])


@pytest.mark.parametrize("javascript", [True, False])
def test_local_results_show_at_once_and_the_web_fills_in(browser, hldsearch, javascript):
    may_answer = threading.Event()
    with StandIn() as brave, StandIn() as duckduckgo:
        brave.replies(Reply(status=503))
        duckduckgo.replies(lambda request: may_answer.wait(30) and FROM_DUCKDUCKGO)
        urls = {"HLD_BRAVE_URL": brave.url, "HLD_DUCKDUCKGO_URL": duckduckgo.url}
        server = hldsearch.serve("--demo", BRAVE_SEARCH_API_KEY="key", **urls)
        page = browser.new_page(java_script_enabled=javascript)
        page.goto(f"{server.url}/?q=DEP-1042&layers=sources,notes,web", wait_until="commit")
        expect(page.locator("#notes mark")).to_be_visible()
        expect(page.get_by_text("Searching the web")).to_be_visible()
        may_answer.set()
        expect(page.get_by_role("link", name="From DuckDuckGo")).to_be_visible()
        expect(page.locator("#web")).to_contain_text("Brave answered with HTTP 503")
        expect(page.get_by_text("Searching the web")).to_be_hidden()
