import pytest

from searchapp.models import FleetNote
from tests.pages.conftest import texts
from tests.support.web_pages import brave_results

MARKUP = "<img src=x onerror=alert(1)>"


def test_matches_are_marked_in_their_context_with_no_line_twice(visit, runbooks):
    runbooks.write({"a.md": "before\nNeedle one\nneedle two\nafter\n\nfar away\n"})
    FleetNote.objects.create(subject="Sewing", body="a NEEDLE")
    page = visit("/", q="needle", mode="exact", glob="", collection="", utm_source="chat")
    assert texts(page, "#sources .text") == ["before", "Needle one", "needle two", "after"]
    assert texts(page, "mark") == ["Needle", "needle", "NEEDLE"]


@pytest.mark.parametrize("name", ["a.md", "d e/#1 100%: é?.md", "a\nb", b"caf\xe9.md", "%41"])
@pytest.mark.parametrize(("lines", "indent"), [(3, 0), (4500, 0), (3, 90_000)])
def test_a_hit_opens_its_source_at_its_line(visit, runbooks, name, lines, indent):
    runbooks.write({name: "filler\n" * lines + "w" * indent + "needle\n"})
    url, anchor = (
        visit("/", q="needle", mode="exact").css_first(".result").attributes["href"].split("#")
    )
    assert anchor == f"L{lines + 1}"
    assert texts(visit(f"{url}&view=lines"), f"#{anchor} .text")[0].endswith("needle")


def test_text_from_files_notes_and_the_web_stays_text(visit, runbooks, brave):
    runbooks.write({f"{MARKUP}.md": f"{MARKUP}\n{MARKUP} needle"})
    note = FleetNote.objects.create(subject=MARKUP, body=MARKUP, tags=[MARKUP], status=MARKUP)
    escaped = MARKUP.replace("<", "&lt;")
    brave.replies(
        brave_results((escaped, f'https://a.example/">{MARKUP}', escaped), altered=escaped)
    )
    for page in [
        visit("/"),
        visit("/", q=MARKUP, layers="sources,notes,web"),
        visit("/", 400, q="x", collection=MARKUP),
        visit(f"/sources/runbooks/{MARKUP}.md"),
        visit(f"/sources/runbooks/{MARKUP}", 404),
        visit(f"/sources/runbooks/{MARKUP}.md?view=rendered"),
        visit("/sources/runbooks/"),
        visit("/live/", q="path:*"),
        visit("/verify/", citation=MARKUP),
        visit(f"/notes/{note.id}/"),
        visit(f"/notes/{note.id}/?view=lines"),
    ]:
        assert not page.css("[onerror]")
        assert MARKUP in page.body.text()


def test_an_error_keeps_the_query_in_the_box(visit, runbooks):
    page = visit("/", 400, q="f(x", mode="regex")
    assert page.css_first("[name=q]").text() == "f(x"
    assert "Unclosed group" in page.css_first("[role=alert]").text()


def test_a_layer_that_was_not_searched_never_says_no_results(visit, runbooks):
    runbooks.root.rmdir()
    page = visit("/", q="x", layers="sources,web")
    assert "does not exist" in " ".join(texts(page, ".problem"))
    assert "Not searched" in page.css_first("#web").text()
    assert "No results" not in page.body.text()


def test_the_web_page_searches_only_the_web(visit, runbooks, brave):
    brave.replies(brave_results(("Title", "https://a.example/", "about x")))
    page = visit("/web/", q="x")
    assert [section.id for section in page.css("section")] == ["web"]
    assert page.css_first("#web a").attributes["href"] == "https://a.example/"


def test_more_leads_to_the_next_page(visit, runbooks):
    runbooks.write({"a": "".join(f"x{n}\n" for n in range(25))})
    following = visit(visit("/", q="x", mode="exact").css_first("[rel=next]").attributes["href"])
    assert texts(following, "a.text") == [f"x{n}" for n in range(20, 25)]


def test_an_empty_installation_says_how_to_fill_it(visit):
    assert "Ask an administrator of this server to add a repository" in visit("/").body.text()


def test_the_viewer_explains_a_bad_place(visit, runbooks):
    runbooks.write({"a": "one", "empty": ""})
    assert "has 1 line." in visit("/sources/runbooks/a?line=2").body.text()
    assert "empty" in visit("/sources/runbooks/empty").css_first(".excerpt").text()


def test_an_unknown_host_names_the_setting(client, db):
    response = client.get("/", headers={"Host": "search.example"})
    assert (response.status_code, "HLD_ALLOWED_HOSTS" in response.text) == (400, True)


def test_a_query_in_another_encoding_is_refused_not_garbled(visit):
    assert "UTF-8" in visit("/?q=caf%E9", 400).css_first("[role=alert]").text()
