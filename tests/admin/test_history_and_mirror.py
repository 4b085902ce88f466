import pytest

from searchapp.models import FleetNote, NoteChange, Token
from searchapp.notes.mirror.sync import sync
from tests.admin.conftest import HISTORY, NOTES, press, undo
from tests.support.mind import note, refusal

pytestmark = pytest.mark.both_databases

RUNS = "/admin/searchapp/syncrun/"
JSON = "application/json"


def test_every_write_is_recorded_with_its_author_and_door(staff, writer):
    key = writer.post("/api/notes/", {"subject": "one", "body": "<b>first</b>"}, JSON).json()["id"]
    staff.post(f"{NOTES}{key}/change/", {"subject": "one", "body": "second", "status": "draft"})
    staff.post(NOTES, {"action": "publish", "_selected_action": key})
    listed = staff.get(f"{NOTES}{key}/history/", follow=True).context["cl"].result_list
    assert len(listed) == 3
    staff.post(NOTES, {"action": "delete_selected", "_selected_action": key, "post": "yes"})
    assert list(NoteChange.objects.reverse().values_list("action", "author", "door")) == [
        ("created", f"robot (token {Token.objects.get().id})", "api"),
        ("changed", "alice", "admin"),
        ("changed", "alice", "admin"),
        ("deleted", "alice", "admin"),
    ]
    for change in NoteChange.objects.reverse()[:2]:
        assert "&lt;b&gt;first" in staff.get(f"{HISTORY}{change.id}/change/").text


def test_a_mirrored_note_cannot_be_changed_but_can_be_copied(staff, mind):
    mind.hold(note(1, status="in_review"))
    sync()
    page = staff.get(f"{NOTES}1/change/").text
    assert "read-only here" in page
    assert 'name="_save"' not in page
    assert staff.post(f"{NOTES}1/change/", {"subject": "x", "status": "draft"}).status_code == 403
    assert staff.post(f"{NOTES}1/delete/", {"post": "yes"}).status_code == 403
    archived = staff.post(NOTES, {"action": "archive", "_selected_action": 1}, follow=True)
    assert "left alone" in archived.text
    assert 'name="_save"' in press(staff, staff.get(f"{NOTES}1/change/"), "Copy as").text
    assert list(FleetNote.objects.order_by("id").values_list("id", "status", "origin")) == [
        (1, "in_review", "mirrored"),
        (1_000_000_001, "in_review", "local"),
    ]


def test_a_note_deleted_upstream_can_be_restored_and_then_stays(staff, mind):
    mind.hold(note(1, body="precious"), note(2))
    sync()
    del mind.rows[1]
    sync()
    assert staff.get("/api/notes/search/?q=precious").json()["results"] == []
    undo(staff, action="deleted", door="sync")
    sync(full=True)
    assert staff.get("/api/notes/search/?q=precious").json()["results"][0]["id"] == 1


def test_undoing_an_upstream_edit_gives_the_old_text_as_a_local_note(staff, mind):
    mind.hold(note(1, body="old"))
    sync()
    mind.patch(1, body="new")
    sync()
    undo(staff, action="changed")
    assert dict(FleetNote.objects.values_list("origin", "body")) == {
        "mirrored": "new",
        "local": "old",
    }


def test_sync_now_and_the_list_of_runs(staff, mind):
    mind.hold(note(1))
    assert "1 created" in staff.post(f"{RUNS}now/", follow=True).text
    mind.server.replies(refusal(401, "INVALID_CREDENTIALS"))
    staff.post(f"{RUNS}now/", follow=True)
    assert "refused the token" in staff.get(RUNS).text
