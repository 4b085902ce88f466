"""Text that no longer stands needs a sign-in, and its credentials are masked for everyone."""

import json

import pytest
from django.test import Client

from searchapp.models import FleetNote, NoteChange
from searchapp.operations.registering import add_collection
from tests.collections.git.test_citations import cite, verify
from tests.text.test_credentials import BEGIN, END

HISTORY = "/sources/ops/a.md?view=history"
PAGE = "# Database\n\nAsk {}.\npassword: {}\nThen log in.\ntoken: still-stands-1\n"


@pytest.fixture
def cited(origin, db, settings):
    settings.HLD_PUBLIC_READ = True
    origin.commit({"a.md": PAGE.format("Grace", "hunter2")})
    cited = cite(origin, start=3, end=6)
    origin.commit({"a.md": PAGE.format("Bo", "swordfish9")})
    origin.commit({"a.md": PAGE.format("Bo", "$DB_PASSWORD")}, "Remove password swordfish9")
    add_collection("ops", str(origin.root))
    FleetNote.objects.create(subject="On this", body=cited, status="published")
    return cited


def everything(client, cited):
    addresses = [HISTORY, f"{HISTORY}&skip=1", "/sources/ops/a.md", "/?q=Database"]
    addresses += ["/verify/?notes=changed", "/api/citations/verify/?notes=changed"]
    addresses += ["/api/sources/read/?collection=ops&path=a.md&about=true"]
    pages = [client.get(address).text for address in addresses]
    pages.append(client.get("/verify/", {"citation": cited}).text)
    return "".join([*pages, json.dumps(verify(client, cited))])


def test_the_public_learns_that_lines_changed_but_not_what_they_said(cited):
    shown = everything(Client(), cited)
    assert not [text for text in ("Grace", "hunter", "swordfish") if text in shown]
    assert Client().get(HISTORY).url.startswith("/login/")
    verdict = verify(Client(), cited)
    assert (verdict["state"], verdict.keys() & {"was", "diff", "commit"}) == ("changed", set())


def test_a_user_sees_earlier_text_without_the_credentials_that_were_removed(api, cited):
    shown = everything(api, cited)
    assert not [text for text in ("hunter", "swordfish") if text in shown]
    was = "Ask Grace.\npassword: [masked]\nThen log in.\ntoken: still-stands-1"
    assert verify(api, cited)["was"] == was
    assert "The text is the same" not in api.get(HISTORY).text


def test_a_quoted_credential_is_masked_without_history_too(api, runbooks):
    old = runbooks.write({"a.md": PAGE.format("Bo", "hunter2")}).read("a.md", start=3, end=5)
    runbooks.write({"a.md": PAGE.format("Bo", "$DB_PASSWORD")})
    for quote in (old.text, "password: hunter2"):
        verdict = verify(api, {"citation": old.citation, "quote": quote})
        assert "-password: [masked]" in verdict["diff"]
        assert "hunter2" not in json.dumps(verdict)


def test_a_key_is_masked_where_a_diff_or_a_citation_cuts_it(api, origin):
    def page(*key):
        return "\n".join(["# Access", *(f"Remark {n}." for n in range(40)), *key, "Done.\n"])

    body = [f"keyline{n}" for n in range(20)]
    origin.commit({"a.md": page(BEGIN, *body, END)})
    add_collection("ops", str(origin.root))
    cited = cite(origin, line=55)
    origin.commit({"a.md": page(BEGIN, *body[:12], "keylinenew", *body[13:], END)})
    origin.commit({"a.md": page()})
    assert verify(api, cited)["was"] == "[masked]"
    assert "keyline" not in api.get(HISTORY).text


def test_the_earlier_versions_of_a_note(admin_client):
    def write(subject, password):
        return {"subject": subject, "body": f"Ask Bo.\npassword: {password}"}

    made = admin_client.post("/api/notes/", write("pw=tiger7", "hunter2"), "application/json")
    key = made.json()["id"]
    admin_client.patch(f"/api/notes/{key}/", write("Login", "stands9"), "application/json")
    listed = "/admin/searchapp/notechange/"
    shown = admin_client.get(f"/notes/{key}/?view=history").text + admin_client.get(listed).text
    for change in NoteChange.objects.all():
        shown += admin_client.get(f"{listed}{change.id}/change/").text
        undo = {"action": "undo_selected", "_selected_action": change.id}
        shown += admin_client.post(listed, undo).text
    assert [text for text in ("[masked]", "stands9", "hunter", "tiger") if text in shown] == [
        "[masked]",
        "stands9",
    ]
