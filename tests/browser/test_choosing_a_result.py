import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_results_page import box
from tests.support.stand_in import StandIn
from tests.support.web_pages import FROM_BRAVE

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
PROSE = "Check the replica before the failover, and tell whoever is on call about it. " * 5


@pytest.fixture
def server(hldsearch, folder):
    guide = (
        f"## Before\n\n{PROSE}\n\n```\npg_ctl promote\npg_ctl status\n```\n\n## After\n\n{PROSE}"
    )
    folder.write({f"guide-{n}.md": f"# Guide {n}\n\n{guide}" for n in range(30)})
    folder.write({"failover.sh": "failover --now", "wombat.md": "# Marsupials\n\nA wombat.\n"})
    return hldsearch.serve(folder.root)


def test_five_results_fit_a_laptop_and_the_counts_follow_typing(signed_in, server):
    page = signed_in(server, viewport=LAPTOP)
    box(page).fill("replica failover check")
    expect(page.locator(".total")).to_contain_text("in 31 files")
    expect(page.locator(".hit").nth(4).locator(".parts").first).to_be_in_viewport(ratio=1)
    expect(page.locator("#filters a")).to_have_text(["runbooks 31", ".md 30", ".sh 1"])


def test_a_filter_can_be_tapped_on_a_phone_and_outlasts_typing(signed_in, server):
    page = signed_in(server, viewport=PHONE, has_touch=True)
    page.goto("/?q=failover")
    page.get_by_role("link", name=".sh 1").tap()
    expect(page.locator(".path")).to_have_text(["runbooks/failover.sh"])
    box(page).fill("failover now")
    expect(page.locator(".text mark")).to_have_text(["failover", "now"])
    expect(page.locator(".path")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_down_and_enter_straight_after_typing_open_the_new_first_hit(signed_in, server):
    page = signed_in(server)
    page.goto("/?q=failover")
    held = []
    page.route("**/live/?q=wombat*", lambda route: held.append(route), times=1)
    with page.expect_request("**/live/?q=wombat*"):
        box(page).fill("wombat")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    expect(box(page)).to_be_focused()
    held[0].continue_()
    expect(page).to_have_url(re.compile(r"/wombat\.md\?mark=wombat&at=3#"))


def test_back_returns_to_the_same_hit(signed_in, server):
    page = signed_in(server, viewport=LAPTOP)
    page.get_by_label("Mode").select_option("exact")
    box(page).fill("replica")
    hit = page.locator(".hit").nth(8)
    hit.locator("summary").click()
    hit.locator("details mark").first.click()
    page.wait_for_url("**/sources/**")
    page.go_back()
    expect(hit.locator("details .result")).to_be_focused()
    expect(hit.locator("details .result")).to_be_in_viewport()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".hit").nth(9).locator("h3 a")).to_be_focused()


def test_the_box_keeps_the_focus_after_enter(signed_in, hldsearch):
    with StandIn() as brave:
        brave.replies(FROM_BRAVE)
        server = hldsearch.serve("--demo", HLD_BRAVE_URL=brave.url, BRAVE_SEARCH_API_KEY="key")
        page = signed_in(server)
        for layers, last in (("sources", "#sources"), ("sources,web", "#web")):
            page.goto(f"/?layers={layers}")
            box(page).fill("DEP")
            page.keyboard.press("Enter")
            expect(page.locator(last)).to_be_visible()
            expect(box(page)).to_be_focused()
            page.keyboard.type("-1042")
            expect(box(page)).to_have_value("DEP-1042")


@pytest.mark.parametrize("mode", ["ranked", "exact"])
def test_more_context_never_joins_two_versions(signed_in, hldsearch, folder, mode):
    def write(word, top=""):
        filler = f"{word}\n" * 30
        folder.write({"a.md": f"{top}{filler}\n# Step\n\nThe needle.\n\n# Next\n\n{filler}"})

    write("old")
    page = signed_in(hldsearch.serve(folder.root))
    page.goto(f"/?q=needle&mode={mode}")
    more, lines = page.get_by_role("button", name="More context"), page.locator(".parts")
    more.click()
    expect(lines).to_contain_text("old")
    expect(lines.locator("mark")).to_have_text("needle")
    write("new")
    more.click()
    expect(lines).to_contain_text("new")
    expect(lines).not_to_contain_text("old")
    write("newer", top="moved\n")
    more.click()
    expect(page.locator("#toast")).to_contain_text("has changed")
    expect(lines).not_to_contain_text("newer")


def test_a_hit_opens_with_its_match_on_screen_and_marked(signed_in, hldsearch, folder):
    steps = "".join(f"echo {n}\n" for n in range(80))
    folder.write({"a.md": f"# Steps\n\n```\n{steps}fence wombat\n```\n\n# Next\n\n{PROSE * 9}"})
    page = signed_in(hldsearch.serve(folder.root), viewport=PHONE)
    page.goto("/?q=wombat")
    page.locator("h3 a").click()
    page.wait_for_url("**/sources/**")
    expect(page.locator("main mark")).to_have_text("wombat")
    expect(page.locator("main mark")).to_be_in_viewport()
