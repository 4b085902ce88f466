from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from searchapp.access.collections import as_collection
from searchapp.models import FleetNote, SourceCollection, SyncRun
from tests.pages.conftest import texts
from tests.support.index import index
from tests.support.web_pages import brave_results


@pytest.fixture
def filled(runbooks):
    runbooks.write(
        {"a.md": "# Disks\n\n## Quota\n\nThe disk is full.\n", "b.sh": "disk", ".env": ""}
    )
    index(as_collection(SourceCollection.objects.get()))
    FleetNote.objects.create(subject="Disk one", tags=["on call"], status="published")
    FleetNote.objects.create(subject="Disk two")
    return runbooks


def link(page, label):
    return next(a for a in page.css("a") if label in a.text()).attributes["href"]


def test_a_filter_in_the_box_says_where_to_look(visit, filled):
    page = visit("/", q="disk path:*.sh")
    assert (texts(page, ".path"), page.css("#notes")) == (["runbooks/b.sh"], [])
    assert page.css_first("[name=q]").text() == "disk path:*.sh"
    page = visit("/", q="disk status:published")
    assert texts(page, "h3") == ["Disk one"]
    assert texts(visit(link(visit("/"), "on call")), ".result") == ["Disk one"]
    assert texts(visit("/", q="in:runbooks"), ".result") == ["runbooks/a.md", "runbooks/b.sh"]


def test_what_only_looks_like_a_filter_can_be_searched_for(visit, runbooks):
    runbooks.write({"a.log": "status:500 status:draft"})
    assert texts(visit("/", q="status:500", mode="exact"), "mark") == ["status:500"]
    page = visit("/", q="500 status:draft", mode="exact")
    assert texts(visit(link(page, "as text")), "mark") == ["500 status:draft"]


def test_a_filter_in_the_box_never_widens(visit, filled):
    assert texts(visit("/", q="disk path:*.sh", glob="*.md", mode="exact"), "h3") == []
    assert texts(visit("/", q="disk status:published", layers="sources"), "h3") == []
    assert texts(visit("/", q='-tag:"on call"', layers="notes"), ".result") == ["Disk two"]
    page = visit("/", q="quota? path:*.sh", layers="sources")
    assert "Not within your filters" in texts(page, ".hint")[-1]
    assert texts(visit(link(page, "elsewhere")), ".path") == ["runbooks/a.md"]


@pytest.mark.parametrize("mode", ["ranked", "exact", "regex"])
def test_hits_have_their_heading_path(visit, filled, mode):
    page = visit("/", q="is full", mode=mode)
    assert texts(page, "#sources .result") == ["Disks › Quota"]
    assert "Searched runbooks" in " ".join(texts(page, "#summary")[0].split())
    assert not page.css(".problem")


def test_a_question_is_told_how_it_was_read_and_what_did_not_match(visit, filled):
    page = visit("/", q="quotta of disks")
    assert texts(page, ".hint") == ["Searched for quota instead of quotta. Search as typed"]
    assert "Quota" in texts(page, "mark")
    page = visit(link(page, "as typed"))
    assert texts(page, "#fit p")[0] == "No Source fits well."
    assert "Found nowhere: quotta." in texts(page, ".hint")[0]
    assert "Quota" in texts(visit(link(page, "quota of disks")), "mark")


def test_a_paste_may_be_posted_and_comes_back_in_the_box(filled, alice):
    client = Client(enforce_csrf_checks=True)
    client.force_login(alice)
    page = client.post("/", {"q": "2026-02-01 03:00:07 </textarea>\r\ndisk full"}).text
    assert "03:00:07 &lt;/textarea&gt;\ndisk full</textarea>" in page
    assert "Ignored 1 timestamp or id." in page


def test_an_empty_exact_answer_leads_to_a_loose_match(visit, filled):
    page = visit("/", q="is  fúll", mode="exact")
    assert texts(visit(link(page, "Show where")), "mark") == ["is full"]


def test_no_results_offers_the_next_steps(visit, filled):
    page = visit("/", q="full disk", mode="exact", glob="*.md")
    assert texts(page, "#nothing h2") == ["No results"]
    assert texts(visit(link(page, "words apart")), ".path")[0] == "runbooks/a.md"
    assert "glob" not in link(page, "Drop the filters")
    assert "Hidden files" in visit(link(page, "not searched")).css_first("main li").text()


def test_a_stale_mirror_is_loud(visit, filled, settings):
    settings.MIND_API_URL = "http://127.0.0.1:1"
    run = SyncRun.objects.create(outcome=SyncRun.Outcome.DONE)
    SyncRun.objects.filter(id=run.id).update(started_at=timezone.now() - timedelta(days=1))
    assert "not here yet" in texts(visit("/", q="disk"), ".problem:not(.mild)")[0]


def test_typing_never_asks_the_web(brave, visit):
    brave.replies(brave_results(("Title", "https://a.example/", "x")))
    assert "to search the web" in visit("/live/", q="x", layers=["notes", "web"]).body.text()
    assert brave.requests == []


def test_layers_are_remembered_only_when_they_are_chosen_here(brave, visit, client):
    brave.replies(brave_results())

    def ticked():
        return [box.attributes["value"] for box in visit("/").css("[name=layers][checked]")]

    client.get("/?q=x&layers=web", headers={"Sec-Fetch-Site": "cross-site"}).getvalue()
    once = visit(link(visit("/", q="x"), "Search the web"))
    sent = once.css("#search [name=layers][checked], #search [name=once]")
    visit("/live/", q="y", **{box.attributes["name"]: box.attributes["value"] for box in sent})
    assert ticked() == ["sources", "notes"]
    visit("/", q="x", layers="notes")
    assert ticked() == ["notes"]


def test_a_pasted_citation_leads_to_its_verdict(visit, filled):
    citation = filled.read("a.md", line=5).citation
    filled.write({"a.md": "The disk is full.\n"})
    page = visit(link(visit("/", q=citation), "still holds"))
    assert texts(page, ".badge") + texts(page, ".text") == ["moved", "The disk is full."]


@pytest.mark.parametrize("url", ["/", "/login/", "/nowhere", "/admin/login/"])
def test_every_page_has_a_strict_policy_and_keeps_its_address_to_itself(client, db, url):
    response = client.get(url)
    assert response["Content-Security-Policy"].startswith("default-src 'self';")
    assert response["Referrer-Policy"] == "same-origin"


def test_a_browser_can_fetch_the_opensearch_description_by_itself(client):
    assert 'template="http://testserver/?q={searchTerms}"' in client.get("/opensearch.xml").text
    assert b"<svg" in client.get("/favicon.ico", follow=True).getvalue()


def test_a_huge_paste_is_shortened_before_any_link_repeats_it(visit, client, filled):
    page = client.post("/", {"q": "disk quota\r\n" + "and again\r\n" * 100_000}).text
    assert "only the start and the end" in page
    assert len(page) < 1_000_000


def test_older_versions_are_links_under_the_current_page(visit, runbooks):
    runbooks.write({f"{v}/a b.md": "# Disks\n\nThe disk is full.\n" for v in ("v1", "v2")})
    index(as_collection(SourceCollection.objects.get()))
    page = visit("/", q="disk")
    assert texts(page, ".path") == ["runbooks/v2/a b.md", "v1/a b.md"]
    assert link(page, "v1/a b.md") == "/sources/runbooks/v1/a%20b.md"


@pytest.mark.parametrize("mode", ["ranked", "exact"])
def test_a_result_says_when_its_review_is_overdue(visit, runbooks, mode):
    page = "---\nreview_by: {}-01-01\n---\n# Quorum\n"
    runbooks.write({"old.md": page.format(2001), "new.md": page.format(2999)})
    hits = visit("/", q="quorum", mode=mode).css(".hit")
    overdue = {hit.attrs["data-path"]: "Review overdue" in hit.text() for hit in hits}
    assert overdue == {"old.md": True, "new.md": False}


def test_a_regular_expression_is_offered_only_for_what_looks_like_one(visit, runbooks):
    runbooks.write({"a.md": "quorum\n"})
    advice = texts(visit("/", q="zzyzx", layers="sources"), "#nothing li a")
    assert advice[:2] == ["Search both Sources and notes", "Browse runbooks"]
    assert "regular expression" in texts(visit("/", q="zzy.*zx"), "#nothing")[0]
