"""A note that cites a restricted collection is seen only by its readers and its author."""

import io
import json
import shutil
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import pytest
from django.apps import apps
from django.contrib.auth.models import Group, Permission, User
from django.db import connection
from django.test import Client

from searchapp.access.callers import LOCAL_AGENT, OPERATOR, Caller
from searchapp.access.context import Context
from searchapp.models import Door, FleetNote, NoteChange, Reference, SourceCollection
from searchapp.notes import store
from searchapp.notes.files.importing import import_notes
from searchapp.notes.ranked.index import update_index
from searchapp.notes.records import Incoming
from searchapp.operations.editing.form import audience_of
from searchapp.pages.viewer.citing import _quote
from tests.citations.test_cited_by import cite
from tests.mcp.test_tools import call as call
from tests.support.repositories import Checkout

pytestmark = pytest.mark.both_databases

SECRET = "promote zanzibar now"
CITATION = cite(1, 1, "db/a.md", SECRET, "dba")
QUOTE = _quote(SECRET, CITATION, "/a")
SOMEONE = store.Author("someone", Door.IMPORT)


@pytest.fixture(autouse=True)
def dba(runbooks, tmp_path):
    runbooks.write({"open.md": "Nothing secret.\n"})
    (root := tmp_path / "dba/db").mkdir(parents=True)
    (root / "a.md").write_text(SECRET)
    collection = SourceCollection.objects.create(name="dba", root=str(root.parent), restricted=True)
    collection.groups.add(Group.objects.create(name="dba"))
    return collection


def write(body, author=SOMEONE, **more):
    values = {"subject": "Failover zanzibar", "status": "published", "tags": ["zanzibar"]} | more
    return store.add_note(author, FleetNote(body=body, **values))


def seen_by(user):
    return list(Context(Caller(user)).notes().order_by("id"))


def staff(user):
    user.user_permissions.add(*Permission.objects.filter(codename__endswith="_fleetnote"))
    User.objects.filter(pk=user.pk).update(is_staff=True)
    (client := Client()).force_login(user)
    return client


@pytest.mark.parametrize("is_indexed", [False, True])
def test_no_door_shows_it_to_an_outsider(alice, api, call, runbooks, is_indexed):
    note = write(f"{QUOTE}\nSee {cite(1, 1, 'open.md', 'Was different.')} too.")
    if is_indexed:
        update_index()
    admin, change = staff(alice), NoteChange.objects.get()
    doors = [
        (api, "/api/search/?q=failover&mode=exact"),
        (api, "/api/search/?q=failover&mode=ranked"),
        (api, "/api/search/?q=zanzibra&mode=ranked"),
        (api, "/api/notes/"),
        (api, f"/api/notes/{note.id}/"),
        (api, "/items/fleet_notes"),
        (api, "/items/fleet_notes?aggregate[max]=subject"),
        (api, "/api/sources/read/?collection=runbooks&path=open.md&about=true"),
        (api, "/api/citations/verify/?notes=changed"),
        (admin, "/"),
        (admin, "/?q=failover"),
        (admin, "/sources/runbooks/open.md"),
        (admin, f"/notes/{note.id}/?view=history"),
        (admin, f"/verify/?citation=note:{note.id}%23L0@000000000000"),
        (admin, "/admin/searchapp/fleetnote/"),
        (admin, f"/admin/searchapp/fleetnote/{note.id}/change/"),
        (admin, "/admin/searchapp/notechange/"),
        (admin, f"/admin/searchapp/notechange/{change.id}/change/"),
    ]

    def showing():
        texts = {path: client.get(path).text for client, path in doors}
        undo = {"action": "undo_selected", "_selected_action": change.id}
        texts["undo"] = admin.post("/admin/searchapp/notechange/", undo).text
        texts["mcp"] = json.dumps(call("search", query="failover"))
        return {door: "zanzibar" in text for door, text in texts.items()}

    def counts():

        answer = api.get(
            "/api/search/", {"q": "failover", "mode": "ranked", "count": "true"}
        ).json()["notes"]
        (hit,) = api.get("/api/search/?q=secret").json()["sources"]["results"]
        return answer["count"], answer["coverage"].get("missing_terms"), hit.get("citing_notes")

    assert [door for door, shows in showing().items() if shows] == []
    hidden = counts()
    alice.groups.add(Group.objects.get())
    assert [door for door, shows in showing().items() if not shows] == []
    assert counts()[::2] == (1, 1)
    alice.groups.clear()
    store.delete_notes(SOMEONE, [note.id])
    assert counts() == hidden


@pytest.mark.parametrize(
    "values",
    [
        {"body": CITATION.replace("#", "\\#")},
        {"body": QUOTE.replace("#L1@", "#L9-L1@")},
        {"body": _quote(QUOTE, cite(1, 1, "open.md"), "/a")},
        {"body": "", "subject": CITATION},
        {"body": "", "extra": {"details": [{"text": f"See\n{CITATION}"}]}},
        {"body": f"dba/{'é' * 3_000}#L1@000000000000"},
    ],
)
def test_any_citation_of_it_withholds_a_note(alice, values):
    note, plain = write(**values), write(f"The dba team, and {cite(collection='never-was')}")
    assert (seen_by(alice), seen_by(None), list(Context(LOCAL_AGENT).notes())) == ([plain],) * 3
    assert note in Context(OPERATOR).notes()


def test_its_author_keeps_it(alice, django_user_model):
    note = write(QUOTE, store.Author("alice", Door.MCP, alice.pk))
    assert seen_by(alice) == [note]
    assert seen_by(django_user_model.objects.create_user("bob")) == []


def test_it_follows_the_restriction_and_outlasts_the_collection(alice, dba):
    note = write(QUOTE)
    dba.delete()
    assert seen_by(alice) == []
    SourceCollection.objects.create(name="dba", root=dba.root)
    assert seen_by(alice) == [note]
    SourceCollection.objects.filter(name="dba").update(restricted=True)
    assert seen_by(alice) == []


@pytest.mark.parametrize(("above", "path"), [("/..", "dba/db/a.md"), ("", "db/a.md")])
def test_a_citation_through_an_open_collection_counts_too(alice, dba, above, path):
    SourceCollection.objects.create(name="all", root=dba.root + above)
    inside, beside = (write(cite(path=p, collection="all")) for p in (path, "dba-old/a.md"))
    assert seen_by(alice) == ([beside] if above else [])
    alice.groups.add(Group.objects.get())
    assert seen_by(alice) == [inside, beside]


def test_so_does_one_through_a_symlink_or_a_deeper_checkout(alice, dba, runbooks):
    Checkout(Path(dba.root)).commit({"db/a.md": SECRET})
    shutil.copytree(dba.root, runbooks.root / "vendor/copy")
    above = Path(dba.root).parent
    (above / "link.md").symlink_to("dba/db/a.md")
    plain, _ = (write(cite(path=p)) for p in ("vendor/a\0.md", "vendor/copy/db/a.md"))
    assert seen_by(alice) == [plain]
    SourceCollection.objects.create(name="all", root=str(above), follow_symlinks=True)
    write(cite(path="link.md", collection="all"))
    assert seen_by(alice) == [plain]
    alice.groups.add(Group.objects.get())
    assert "may read all/dba/ will" in audience_of(Context(Caller(alice)), "", f"all/{CITATION}")


def test_a_quote_of_a_withheld_note_is_withheld(alice):
    last = write(QUOTE)
    for _ in range(2):
        last = write(_quote(SECRET, f"note:{last.id}#L2@000000000000", "/a"))
    assert seen_by(alice) == []


@pytest.mark.parametrize("spelling", ["007", "ABCDEF00-0000-4000-8000-000000000000"])
def test_any_spelling_of_a_withheld_notes_key_withholds(alice, spelling):
    write(QUOTE, id=7)
    write(QUOTE, uuid=UUID("abcdef00-0000-4000-8000-000000000000"))
    assert FleetNote.objects.with_key(spelling).exists()
    write(_quote(SECRET, f"note:{spelling}#L2@000000000000", "/a"))
    assert seen_by(alice) == []


def test_imported_and_mirrored_notes_are_no_different(alice):
    for body, count in (("Plain.", 2), (QUOTE, 0), ("Plain again.", 2)):
        file = io.BytesIO(json.dumps([{"id": "a b", "body": body}]).encode())
        import_notes(file, "notes.json", SOMEONE, lambda _: None)
        store.Plan(SOMEONE, [Incoming(7, {"body": body})], "mirrored", FleetNote.objects).save()
        assert len(seen_by(alice)) == count


def test_the_history_stays_withheld_once_the_quote_is_gone(alice):
    note, admin = write(QUOTE, subject="Plain", tags=[]), staff(alice)
    for body in ("Ask the dba team.", "Ask them."):
        store.update_note(SOMEONE, note, {"body": body})
    assert seen_by(alice) == [note]
    assert "zanzibar" not in admin.get(f"/notes/{note.id}/?view=history").text
    outdated = {"subject": "Mine", "body": "Mine.", "status": "draft", "based_on": 1}
    refusal = admin.post(f"/write/{note.id}/", outdated).text
    assert ("has changed since" in refusal, "zanzibar" in refusal) == (True, False)
    store.delete_notes(SOMEONE, [note.id])
    assert not Context(Caller(alice)).clearance.history().exists()


def test_the_migration_records_stored_notes_and_their_history(alice):
    quoting, cleaned, deleted = write(QUOTE), write(QUOTE), write(QUOTE)
    store.update_note(SOMEONE, cleaned, {"body": "Plain."})
    store.delete_notes(SOMEONE, [deleted.id])
    Reference.objects.all().delete()
    migration = import_module("searchapp.migrations.0013_references")
    migration.record_stored_notes(apps, SimpleNamespace(connection=connection))
    assert seen_by(alice) == [cleaned]
    assert not Context(Caller(alice)).clearance.history().exists()
    assert Context(OPERATOR).clearance.references().get().note == quoting


def test_the_preview_says_who_will_see_it(alice):
    client = staff(alice)

    def said(body):
        return client.post("/preview/", {"body": body}).text

    assert "Everyone who is signed in will see" in said(cite())
    for name in ("dba", "never-was"):
        assert f"If {name} is a restricted collection" in said(cite(collection=name))
    alice.groups.add(Group.objects.get())
    assert "those who may read dba will" in said(QUOTE)
    note = write(QUOTE)
    assert f"may read note {note.id} will" in said(f"note:{note.id}#L1@000000000000")
