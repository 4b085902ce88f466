import threading

import pytest
from playwright.sync_api import expect

from tests.support.stand_in import Reply, StandIn
from tests.support.web_pages import FROM_DUCKDUCKGO, brave_results

MARKUP = "<img src=x onerror=alert(1)>"


def box(page):
    return page.get_by_label("Query")


def copied(page, button):
    page.get_by_role("button", name=button).last.click()
    expect(page.locator("#toast")).to_have_text("Copied.")
    page.locator("#toast").evaluate("toast => toast.textContent = ''")
    return page.evaluate("navigator.clipboard.readText()")


def test_from_a_search_to_a_line_to_a_copied_citation(signed_in, hldsearch, folder):
    folder.write({"long #1.log": "filler\n" * 2500 + "\nthe needle\n" + "filler\n" * 500})
    page = signed_in(hldsearch.serve(folder.root))
    page.get_by_label("Mode").select_option("exact")
    box(page).fill("needle")
    expect(page.locator("mark")).to_have_text("needle")
    assert copied(page, "Copy Citation") == folder.read("long #1.log", line=2502).citation
    page.get_by_role("button", name="More context").click()
    expect(page.locator(".line")).to_have_count(19)

    page.locator("mark").click()
    expect(page.locator(".chosen")).to_contain_text("the needle")
    expect(page.locator(".chosen")).to_be_in_viewport()
    page.locator("#L2503 .number").click()
    page.locator("#L2500 .number").click(modifiers=["Shift"])
    page.keyboard.press("Shift+ArrowDown")
    expect(page.locator(".chosen .number")).to_have_text(["2501", "2502", "2503"])
    citation = folder.read("long #1.log", start=2501, end=2503).citation
    assert copied(page, "Copy Citation") == citation
    assert "> the needle\n" in copied(page, "Copy quote")
    link = copied(page, "Copy link")
    assert "/long%20%231.log?cited=2501-2503-" in link
    assert page.request.get(link).url.partition("#")[0].endswith("/long%20%231.log?line=2501")

    folder.write({"long #1.log": "other\n" * 3000})
    page.locator("#L2502 .number").click()
    page.get_by_role("button", name="Copy Citation").click()
    expect(page.locator("#toast")).to_contain_text("have changed")
    page.goto("/sources/runbooks/long%20%231.log#L2500-L2502")
    expect(page.locator(".chosen .number")).to_have_text(["2500", "2501", "2502"])


def test_results_follow_typing_and_a_late_reply_never_replaces_a_newer_one(signed_in, hldsearch):
    page = signed_in(hldsearch.serve("--demo"))
    held = []
    page.route("**/live/?q=pgbouncer*", lambda route: held.append(route))
    with page.expect_request("**/live/?q=pgbouncer*"):
        box(page).fill("pgbouncer")
    box(page).fill("DEP-1042")
    expect(page.locator("mark").first).to_have_text("DEP-1042")
    held[0].fulfill(body="<mark>late</mark>")
    page.get_by_label("Notes").uncheck()
    expect(page.locator("#notes")).to_have_count(0)
    expect(page.locator("mark").first).to_have_text("DEP-1042")
    assert page.url.endswith("/?q=DEP-1042&layers=sources")

    box(page).press("Enter")
    box(page).fill("rollback")
    expect(page.locator(".path").first).to_contain_text("rollback")
    page.go_back()
    expect(box(page)).to_have_value("DEP-1042")
    expect(page.locator("mark").first).to_have_text("DEP-1042")
    page.goto("/")
    expect(page.get_by_label("Notes")).not_to_be_checked()


def test_the_keyboard_alone_will_do(signed_in, hldsearch):
    page = signed_in(hldsearch.serve("--demo"))
    page.goto("/?q=DEP-1042")
    for key in ("ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator(".result").first).to_be_focused()
    page.keyboard.press("Escape")
    expect(box(page)).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    for key in ("Escape", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/sources/**")
    page.keyboard.press("Escape")
    expect(page.locator(".chosen")).to_have_count(0)
    page.keyboard.press("/")
    expect(box(page)).to_be_focused()


def test_a_note_edited_in_the_admin_is_found(signed_in, hldsearch):
    page = signed_in(hldsearch.serve("--demo"))
    page.goto("/notes/1000000001/")
    page.get_by_role("link", name="Open in the admin").click()
    page.get_by_label("Body").fill("The **wombat** was restarted.")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("link", name="View site").click()
    box(page).fill("restart wombats")
    page.locator("#notes .result").first.click()
    expect(page.locator(".rendered strong mark")).to_have_text("wombat")


def test_markup_stays_text(signed_in, hldsearch, folder):
    folder.write({f"{MARKUP}.md": f"# {MARKUP}\n" + "\n" * 4 + f"{MARKUP} far"})
    with StandIn() as brave:
        brave.replies(brave_results((MARKUP.replace("<", "&lt;"), "https://a.example/", "x")))
        server = hldsearch.serve(folder.root, HLD_BRAVE_URL=brave.url, BRAVE_SEARCH_API_KEY="key")
        note = {"subject": MARKUP, "body": MARKUP, "tags": [MARKUP]}
        url = server.http.post(
            "/api/notes/", json=note, headers=hldsearch.bearer("--write")
        ).json()["url"]
        page = signed_in(server)
        page.goto("/?q=onerror&mode=exact&layers=sources,notes,web")
    for title in ("#sources h3", ".path", "#notes h3", "#web h3"):
        expect(page.locator(title)).to_contain_text(MARKUP)
    box(page).fill("far")
    expect(page.locator("mark")).to_have_text(["far"])
    page.get_by_role("button", name="More context").click()
    expect(page.locator(".line.context").first).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    for address, shown in ((url, MARKUP), (f"/sources/runbooks/{MARKUP}.md", "far")):
        page.goto(address)
        expect(page.locator(".rendered")).to_contain_text(shown)
        expect(page.locator("main img")).to_have_count(0)


def test_searching_and_reading_need_no_javascript(signed_in, hldsearch):
    page = signed_in(hldsearch.serve("--demo"), java_script_enabled=False)
    page.get_by_role("searchbox").fill("What does DEP-1042 mean?")
    page.get_by_role("searchbox").press("Enter")
    expect(page.get_by_role("button", name="More context").first).to_be_hidden()
    page.locator("mark").first.click()
    expect(page.locator("p:has(#L14)")).to_contain_text("restart limit exceeded")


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


def test_a_paste_of_many_lines_is_searched_and_survives_a_reload(signed_in, hldsearch):
    page = signed_in(hldsearch.serve("--demo"))
    assert box(page).bounding_box()["width"] > page.viewport_size["width"] / 2
    box(page).fill("Labels:")
    box(page).press("Shift+Enter")
    page.keyboard.type(" - alertname = ReplicaLagHigh")
    box(page).press("Enter")
    page.wait_for_url("**ReplicaLagHigh*")
    page.reload()
    expect(box(page)).to_have_value("Labels:\n - alertname = ReplicaLagHigh")
    expect(page.locator("#sources h3").first).to_contain_text("ReplicaLagHigh")

    paste = "2026-02-01T03:00:07Z ERROR DEP-1042: restart limit exceeded\n" * 300
    asked = []
    page.on("request", lambda request: asked.append(request.url.partition("#")[0]))
    box(page).fill(paste)
    expect(page.locator("#read-as")).to_contain_text("Ignored 300 timestamps")
    page.reload()
    expect(box(page)).to_have_value(paste)
    expect(page.locator(".path").first).to_contain_text("troubleshooting")
    expect(page.locator("#sources h3").first).to_be_in_viewport()
    page.get_by_role("link", name="Search as typed").click()
    expect(page.get_by_label("As typed")).to_be_checked()
    expect(page.locator("#summary")).to_be_visible()
    assert max(map(len, asked)) < 1_000
