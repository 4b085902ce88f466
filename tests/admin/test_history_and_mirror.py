from django.contrib.auth.models import Permission

from searchapp.models import FleetNote, NoteChange, Token
from searchapp.notes.mirror.sync import sync
from tests.support.mind import note, refusal

NOTES = "/admin/searchapp/fleetnote/"
HISTORY = "/admin/searchapp/notechange/"
RUNS = "/admin/searchapp/syncrun/"
JSON = "application/json"


def undo(client, **which):
    change = NoteChange.objects.filter(**which).first()
    assert "/undo/" in client.get(f"{HISTORY}{change.id}/change/").text
    return client.post(f"{HISTORY}{change.id}/undo/", follow=True)


def test_every_write_is_recorded_with_its_author_and_door(staff, writer):
    key = writer.post("/api/notes/", {"subject": "one", "body": "<b>first</b>"}, JSON).json()["id"]
    staff.post(f"{NOTES}{key}/change/", {"subject": "one", "body": "second", "status": "draft"})
    staff.post(NOTES, {"action": "publish", "_selected_action": key})
    listed = staff.get(f"{NOTES}{key}/history/", follow=True).context["cl"].result_list
    assert len(listed) == 3
    staff.post(NOTES, {"action": "delete_selected", "_selected_action": key, "post": "yes"})
    assert list(NoteChange.objects.reverse().values_list("action", "author", "door")) == [
        ("created", f"alice (token {Token.objects.get().id})", "api"),
        ("changed", "alice", "admin"),
        ("changed", "alice", "admin"),
        ("deleted", "alice", "admin"),
    ]
    for change in NoteChange.objects.reverse()[:2]:
        assert "&lt;b&gt;first" in staff.get(f"{HISTORY}{change.id}/change/").text


def test_each_kind_of_change_can_be_undone(staff, writer):
    url = writer.post("/api/notes/", {"subject": "one", "body": "first"}, JSON)["Location"]
    writer.patch(url, {"body": "mistake"}, JSON)
    whole = writer.patch(url, {"subject": "two"}, JSON).json()
    writer.delete(url)
    assert "Undo its deletion first" in undo(staff, action="changed").text
    undo(staff, action="deleted")
    assert writer.get(url).json() == whole | {"version": 4}
    assert "exists again" in undo(staff, action="deleted").text
    undo(staff, after__body="mistake")
    assert FleetNote.objects.values_list("subject", "body").get() == ("two", "first")
    undo(staff, action="created")
    assert not FleetNote.objects.exists()


def test_seeing_the_history_gives_no_right_to_undo(staff, alice, writer):
    writer.post("/api/notes/", {"subject": "one"}, JSON)
    alice.user_permissions.set(Permission.objects.filter(codename="view_fleetnote"))
    assert undo(staff).status_code == 403


def test_a_stale_form_is_refused_and_keeps_what_was_typed(staff, writer):
    key = writer.post("/api/notes/", {"subject": "one"}, JSON).json()["id"]
    assert 'name="based_on" value="1"' in staff.get(f"{NOTES}{key}/change/").text
    writer.patch(f"/api/notes/{key}/", {"subject": "theirs"}, JSON)
    page = staff.post(
        f"{NOTES}{key}/change/", {"subject": "mine", "status": "draft", "based_on": 1}
    )
    assert "has changed since" in page.text
    assert 'value="mine"' in page.text
    assert FleetNote.objects.get().subject == "theirs"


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
    assert 'name="_save"' in staff.post(f"{NOTES}1/copy/", follow=True).text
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
