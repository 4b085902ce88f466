"""Copied links, renamed and deleted Sources, and earlier versions."""

import json
import os
from urllib.parse import urlsplit

import pytest
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from searchapp.models import FleetNote, SourceCollection
from searchapp.operations.registering import add_collection
from searchapp.text.citation import Citation
from searchapp.text.claims import claims_in
from tests.collections.git.test_citations import (
    COMMAND,
    EDITED,
    END,
    PRODUCTION,
    STAGING,
    TOP,
    cite,
    verify,
)
from tests.pages.conftest import texts

PAGE = PRODUCTION + STAGING + END


@pytest.fixture
def ops(origin, db, settings):
    settings.HLD_PUBLIC_READ = True
    origin.commit({"a.md": PAGE})
    add_collection("ops", str(origin.root))
    return origin


def link_to(client, lines, page="/sources/ops/a.md"):
    return client.get(f"{page}?cite={lines}").json()["link"]


def opened(client, link):
    """Give the path and the fragment that a browser ends at, and the page."""
    response = client.get(link, follow=True)
    end = urlsplit(response.redirect_chain[-1][0] if response.redirect_chain else link)
    return end.path, end.fragment, LexborHTMLParser(response.text)


def test_a_link_follows_its_line_through_an_insertion_and_a_rename(api, ops):
    link = link_to(api, "10-10")
    path, lines, page = opened(api, link)
    assert (path, lines, page.css(".notice")) == ("/sources/ops/a.md", "L10", [])
    ops.commit({"a.md": TOP + PAGE})
    assert opened(api, link)[:2] == ("/sources/ops/a.md", "L14")
    revision = ops.commit({"a.md": None, "b é.md": TOP + PAGE}, "Tidy")
    ops.commit({"a.md": "Another page.\n"})
    path, lines, page = opened(api, link)
    assert (path, lines) == ("/sources/ops/b%20%C3%A9.md", "L14")
    assert f"renamed to b é.md in commit {revision[:8]}" in texts(page, ".notice")[0]
    verdict = verify(api, link)
    assert (verdict["state"], verdict["commit"]["subject"]) == ("moved", "Tidy")
    pasted = api.post("/verify/", {"citation": f"We ran [this]({link}), and <{link}>."})
    assert texts(LexborHTMLParser(pasted.text), ".verdict .badge") == ["moved"]
    assert COMMAND in api.get("/api/sources/read/", {"path": link}).json()["text"]
    public = verify(Client(), link)
    assert "renamed to b é.md." in public["detail"]
    assert revision[:8] not in json.dumps(public)


def test_a_link_says_that_its_lines_changed_and_marks_no_others(api, ops):
    edited, removed = link_to(api, "3-5"), link_to(api, "20-21")
    ops.commit({"a.md": TOP + EDITED + STAGING})
    _, lines, page = opened(api, edited)
    assert (lines, "have changed" in texts(page, ".notice")[0]) == ("L7-L9", True)
    assert api.get(removed).url.endswith("#")
    assert "not as they were" in texts(opened(api, removed)[2], ".notice")[0]
    assert api.get(edited.partition("#")[0][:-1]).status_code == 400


def test_a_link_to_a_note_or_to_a_name_that_is_not_utf_8(api, ops):
    note = FleetNote.objects.create(subject="On this", body=PRODUCTION, status="published")
    link = link_to(api, "3-4", note.get_absolute_url())
    note.body = TOP + PRODUCTION
    note.save()
    assert opened(api, link)[:2] == (note.get_absolute_url(), "L7-L8")
    (ops.root / os.fsdecode(b"caf\xe9.md")).write_text(PRODUCTION)
    link = link_to(api, "3-4", "/sources/ops/caf%25E9.md")
    assert (verify(api, link)["state"], opened(api, link)[1]) == ("unchanged", "L3-L4")


@given(st.sampled_from(["ops", "notes", None]), st.text("a é/(?#%", min_size=1, max_size=9))
def test_a_link_reads_as_its_citation(collection, name):
    cited = Citation(collection, f"x{name.replace('/', '/y')}".encode(), 3, 4, "0123456789ab")
    (found,) = claims_in(f"See (https://notes{cited.link()}#L3-L4).", with_links=True)
    assert Citation.parse(found.claim.citation) == cited


def test_a_deleted_source_names_its_commit_and_its_lines_to_users_only(api, ops):
    ops.commit({"a.md": "Ask Bo.\npassword: hunter2\n" + PAGE})
    link = link_to(api, "1-2")
    ops.git("mv", "a.md", "b.md")
    ops.commit()
    assert opened(api, "/sources/ops/a.md")[0] == "/sources/ops/b.md"
    revision = ops.commit({"b.md": None}, "Retire it")
    verdict = verify(api, link)
    assert (verdict["state"], verdict["was"]) == ("gone", "Ask Bo.\npassword: [masked]")
    assert verdict["commit"]["revision"] == revision
    assert texts(opened(api, link)[2], ".verdict q, .verdict del")[:2] == ["Retire it", "Ask Bo."]
    assert f"deleted in commit {revision[:8]}. Retire it" in api.get("/sources/ops/a.md").text
    never = verify(Client(), link.replace("a.md", "z.md"))
    assert verify(Client(), link) == never | {"citation": link}
    assert "deleted" not in Client().get("/sources/ops/a.md").text
    SourceCollection.objects.update(use_history=False)
    assert verify(api, link) == never | {"citation": link}


@pytest.mark.parametrize("then_deleted", [False, True])
def test_a_rename_out_of_sight_is_not_told(api, ops, then_deleted):
    cited = cite(ops, line=3)
    ops.commit({"a.md": None, ".private/a.md": PAGE}, "Hide it")
    ops.commit({".private/a.md": None} if then_deleted else {})
    shown = json.dumps(verify(api, cited)) + api.get("/sources/ops/a.md").text
    assert not [text for text in ("private", "Hide it", "channel") if text in shown]


def test_an_earlier_version_is_read_whole_by_users_and_masked(api, ops):
    ops.commit({"a.md": PAGE + "\npassword: hunter2\n"}, at="2022-01-02T03:04:05Z")
    ops.git("mv", "a.md", "b.md")
    ops.commit()
    ops.commit({"b.md": TOP})
    history = LexborHTMLParser(api.get("/sources/ops/b.md?view=history").text)
    assert "(2022-01-02)" in texts(history, ".date")
    address = "/sources/ops/b.md" + history.css("[href*=revision]")[2].attrs["href"]
    page = opened(api, address)[2]
    assert "version of 2022-01-02" in texts(page, ".notice")[0]
    assert texts(page, ".old > details pre") == [PAGE + "\npassword: [masked]"]
    assert texts(page, ".rendered h2") == ["Production", "Staging"]
    assert "hunter2" not in page.html
    assert Client().get(address).url.startswith("/login/")
    assert "no such version" in api.get("/sources/ops/b.md?view=history&revision=-p").text
