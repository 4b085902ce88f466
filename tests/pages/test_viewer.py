import gc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from searchapp.markup.rendering import Rendering, syntax
from searchapp.models import FleetNote
from searchapp.sources import listing
from searchapp.text.citation import citations_in
from tests.formats.conftest import sample
from tests.pages.conftest import texts

BOMBS = {
    "cells left out": (
        "a.md",
        ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "|x\n" * 250 + "\n") * 70,
    ),
    "quoted": ("a.md", ">" * 5_000 + " deep"),
    "nested": ("a.html", "<div>" * 90_000),
}


def test_a_script_is_coloured(visit, runbooks):
    runbooks.write({"deploy": "#!/usr/bin/env bash\nif true; then echo 'a<b'; fi # note\n"})
    page = visit("/sources/runbooks/deploy")
    assert texts(page, "#L2 .string") + texts(page, "#L2 .comment") == ["'a<b'", "# note"]


@given(
    st.lists(st.text("a `'\"#<&\t\r\f{}:-$\\", max_size=8), max_size=6),
    st.sampled_from(["md", "bash", "python", "yaml", "json", "html", "console"]),
)
def test_colour_never_changes_the_text(lines, language):
    for line, html in zip(lines, syntax.coloured(lines, syntax.lexer_named(language)), strict=True):
        if html and "\r" not in line:
            assert LexborHTMLParser(f"<pre>x{html}</pre>").css_first("pre").text() == f"x{line}"


def test_the_tree_of_a_page_is_freed_at_once(visit, runbooks, monkeypatch):
    runbooks.write({"a.md": "# Full disk\n"})
    # The test client would keep a copy of each template's context.
    monkeypatch.setattr("django.test.client.store_rendered_templates", lambda *_, **__: None)
    gc.collect()
    gc.disable()
    try:
        assert texts(visit("/sources/runbooks/a.md"), ".rendered h1") == ["Full disk"]
        assert not any(type(kept) is Rendering for kept in gc.get_objects())
    finally:
        gc.enable()


def test_a_note_is_rendered_with_its_facts(visit, admin_client):
    note = FleetNote.objects.create(subject="S", body="**one**\ntwo", tags=["db"])
    page = visit(f"/notes/{note.id}/")
    assert texts(page, ".rendered strong") + texts(page, ".badge") == ["one", "draft"]
    assert "Written here" in page.body.text()
    assert "/admin/" not in page.html
    assert (
        f"/admin/searchapp/fleetnote/{note.id}/change/"
        in admin_client.get(note.get_absolute_url()).text
    )


@pytest.mark.parametrize("bomb", BOMBS)
def test_what_is_too_costly_to_render_is_shown_as_lines(visit, runbooks, bomb):
    name, text = BOMBS[bomb]
    runbooks.write({name: text, "fine.md": "**fine**"})
    urls = [f"/sources/runbooks/{name}?view=rendered"]
    if name.endswith(".md"):
        urls += [FleetNote.objects.create(subject="S", body=text).get_absolute_url()]
    for url in urls:
        page = visit(url)
        assert "too intricate to render" in page.css_first("article").text()
        assert text[:6] in page.css_first("#L1").text()
    assert texts(visit("/sources/runbooks/fine.md?view=rendered"), ".rendered strong") == ["fine"]


def test_a_deep_list_is_rendered_whole(visit, runbooks):
    runbooks.write({"a.md": "".join(f"{'  ' * n}- item\n" for n in range(15)) + "\nAfter it"})
    page = visit("/sources/runbooks/a.md?view=rendered")
    assert (len(page.css(".rendered li")), texts(page, ".rendered p")) == (15, ["After it"])


@pytest.mark.parametrize("body", [None, "", "one"])
def test_a_short_note_has_a_page_of_lines(visit, body):
    note = FleetNote.objects.create(subject="S", body=body)
    assert texts(visit(f"{note.get_absolute_url()}?view=lines"), "#L1 .number") == ["1"] * bool(
        body
    )


def test_chosen_lines_give_a_link_a_citation_and_a_quote(visit, client, runbooks):
    citation = (
        runbooks.write({"a b.md": "x\n```\ny\n" * 300}).read("a b.md", start=2, end=3).citation
    )
    copied = client.get("/sources/runbooks/a%20b.md?cite=2-3").json()
    link = "http://testserver/sources/runbooks/a%20b.md?cited=2-3-" + citation[-12:] + "#L2-L3"
    assert (copied["link"], copied["citation"]) == (link, citation)
    assert copied["quote"] == f"> ````\n> ```\n> y\n> ````\n> [`{citation}`](<{link}>)\n"
    assert citations_in(copied["quote"]) == [citation]
    for refused in ("1-600", "901-902", "3-2", "x"):
        assert client.get(f"/sources/runbooks/a%20b.md?cite={refused}").json()["detail"]


def test_a_collection_is_browsed_as_folders(visit, runbooks, client, monkeypatch):
    runbooks.write({"a.md": "", "d #1/b.md": "", "logo.png": b"\x89PNG\r\n"})
    page = visit("/sources/runbooks/")
    assert texts(page, ".result") == ["d #1/", "a.md", "logo.png"]
    assert "A picture, which is not searched." in page.body.text()
    inner = page.css_first(".result").attributes["href"]
    assert texts(visit(inner), ".result") == ["b.md"]
    assert client.get(inner.removesuffix("/")).url == inner
    assert texts(visit(inner + "b.md"), ".crumbs a") == ["runbooks", "d #1"]

    monkeypatch.setattr(listing, "_ENTRIES", 1)
    following = visit("/sources/runbooks/").css_first("[rel=next]").attributes["href"]
    assert texts(visit(f"/sources/runbooks/{following}"), "li .result") == ["d #1/"]


@pytest.mark.parametrize("folder_name", [".git/", "link/", "link/inner/", "../", "node_modules/"])
def test_a_folder_that_holds_no_sources_cannot_be_browsed(visit, runbooks, tmp_path, folder_name):
    runbooks.write({".git/config": "", "node_modules/a": ""})
    (tmp_path / "outside/inner").mkdir(parents=True)
    (runbooks.root / "link").symlink_to(tmp_path / "outside")
    assert texts(visit(f"/sources/runbooks/{folder_name}", 404), "h1") == ["Not found"]


@pytest.mark.parametrize(
    ("address", "is_rendered"),
    [
        *(("a.md", True), ("a.md?mark=x&line=1", True), ("a.html?mark=x", True)),
        *(("a.md?view=lines&mark=x", False), ("a.md?line=1", False), ("a.html", False)),
        ("a.md?mark=x&line=1&column=2", False),
    ],
)
def test_which_view_opens(visit, runbooks, address, is_rendered):
    runbooks.write({"a.md": "x y", "a.html": "x y"})
    assert bool(visit(f"/sources/runbooks/{address}").css(".rendered")) is is_rendered


def test_the_end_of_a_long_log_is_one_link_away(visit, client, runbooks):
    runbooks.write({"a.log": "x\n" * 4_500})
    links = {a.text(): a.attrs["href"] for a in visit("/sources/runbooks/a.log").css(".pager a")}
    assert texts(visit("/sources/runbooks/a.log" + links["End"]), ".number")[-1] == "4500"


def test_nothing_is_copied_from_a_rendered_page_that_is_out_of_date(visit, client, runbooks):
    runbooks.write({"a.md": "run this"})
    version = visit("/sources/runbooks/a.md").css_first(".rendered").attributes["data-version"]
    cite = f"/sources/runbooks/a.md?cite=1-1&version={version}"
    assert client.get(cite).json()["text"] == "run this"
    runbooks.write({"a.md": "run that"})
    assert client.get(cite).json() == {"detail": "This has changed. Reload the page."}


def test_a_line_past_the_end_shows_the_last_page(visit, runbooks):
    runbooks.write({"a.log": "entry\n" * 2_100})
    page = visit("/sources/runbooks/a.log", line=9_000)
    assert "which has 2,100 lines" in texts(page, ".notice")[0]
    assert texts(page, ".number")[::99] == ["2001", "2100"]
    assert not visit("/sources/runbooks/a.log", line="last").css(".notice")


def test_many_pictures_open_from_their_folder_and_bury_no_document(visit, client, runbooks):
    runbooks.write({f"{n}.png": b"\x89PNG\r\n" for n in range(378)} | {"z.pages": b"PK\x03\x04\0"})
    link = visit("/sources/runbooks/").css_first(".list a").attrs["href"]
    assert client.get(link).getvalue() == b"\x89PNG\r\n"
    page = visit("/files/", skipped="true")
    assert texts(page, ".not-searched summary") == ["Unsupported document 1", "Binary 378"]
    assert texts(page, ".not-searched[open] a") == ["runbooks/z.pages"]


def test_a_workbook_has_its_own_rows_and_sheets(visit, client, runbooks):
    runbooks.write({"rates.xlsx": sample("rates.xlsx")})
    page = visit("/sources/runbooks/rates.xlsx")
    last = page.css(".line:has(.sheet-row)")[-1]
    place = {"collection": "runbooks", "path": "rates.xlsx", "line": last.attrs["data-line"]}
    read = client.get("/api/sources/read/", place).json()
    assert texts(last, ".sheet-row") == [f"Row {read['row']}"]
    assert texts(page, "[aria-label=Sheets] a")[-1] == read["sheet"]
