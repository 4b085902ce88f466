import json

import pytest

from searchapp.models import FleetNote
from tests.admin.conftest import NOTES, fields_of

pytestmark = pytest.mark.both_databases


@pytest.fixture(autouse=True)
def _notes(db):
    FleetNote.objects.create(id=1, subject="ÉCOLE wifi", tags=["Network"], status="published")
    FleetNote.objects.create(id=2, subject="Disk", body="one\r\ntwo", tags=None)


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", [2, 1]),
        ("q=école+w", [1]),
        ("q=network", [1]),
        ("q=two+disk", [2]),
        ('q="wifi+école"', []),
        ("q=2", [2]),
        ("tag=network", [1]),
        ("status=draft", [2]),
    ],
)
def test_the_list_searches_and_filters(staff, query, ids):
    assert [note.id for note in staff.get(f"{NOTES}?{query}").context["cl"].result_list] == ids


@pytest.mark.parametrize(("action", "status"), [("publish", "published"), ("archive", "archived")])
def test_bulk_actions_set_the_status_and_the_date(staff, action, status):
    staff.post(NOTES, {"action": action, "_selected_action": [1, 2]})
    assert set(FleetNote.objects.values_list("status", flat=True)) == {status}
    assert FleetNote.objects.get(id=2).date_updated


def test_a_new_note_is_found_at_once(staff):
    form = {"subject": "New", "body": "a\r\nneedle", "tags": "x, y,, x", "status": "draft"}
    assert staff.post(f"{NOTES}add/", form).status_code == 302
    (hit,) = staff.get("/api/notes/search/?q=needle").json()["results"]
    assert (hit["id"], hit["tags"]) == (1_000_000_001, ["x", "y"])


def test_an_edit_changes_only_what_was_edited(staff):
    form = {"subject": "Disks", "body": "one\r\ntwo", "tags": "", "status": "draft", "based_on": 1}
    assert staff.post(f"{NOTES}2/change/", form).status_code == 302
    note = FleetNote.objects.get(id=2)
    assert (note.subject, note.body, note.tags) == ("Disks", "one\r\ntwo", None)


def act(client, action, **more):
    return client.post(NOTES, {"action": action, "_selected_action": [1, 2], **more}, follow=True)


def test_selected_notes_are_tagged_and_untagged(staff):
    def tags():
        return [note.tags for note in FleetNote.objects.order_by("id")]

    assert "Type the tags" in act(staff, "tag", tags=" , ").text
    assert "Nothing was changed" in act(staff, "tag", tags="x" * 101).text
    act(staff, "tag", tags="network, db")
    assert tags() == [["Network", "db"], ["network", "db"]]
    act(staff, "untag", tags="NETWORK")
    assert tags() == [["db"], ["db"]]


def test_only_the_selected_notes_are_exported(staff):
    FleetNote.objects.create(id=3, subject="Not selected")
    assert [note["id"] for note in json.loads(act(staff, "export_json").getvalue())] == [1, 2]
    as_csv = act(staff, "export_csv")
    assert "notes.csv" in as_csv["Content-Disposition"]
    assert "ÉCOLE wifi" in as_csv.getvalue().decode()


def test_a_selection_with_mirrored_notes_is_deleted_without_them(staff, settings):
    settings.MIND_API_URL = "http://127.0.0.1:9"
    FleetNote.objects.filter(id=1).update(origin="mirrored")
    asked = act(staff, "delete_selected")
    assert "1 mirrored notes were left alone" in asked.text
    assert "permission" not in asked.text
    assert "Successfully deleted 1 " in staff.post(NOTES, fields_of(asked), follow=True).text
    assert [note.id for note in FleetNote.objects.all()] == [1]
