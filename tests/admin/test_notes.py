import pytest

from searchapp.models import FleetNote
from tests.admin.conftest import NOTES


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
