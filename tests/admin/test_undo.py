import pytest
from django.contrib.auth.models import Permission

from searchapp.models import FleetNote, NoteChange
from tests.admin.conftest import HISTORY, ask_to_undo, confirm, difference_in, fields_of, undo

pytestmark = pytest.mark.both_databases

JSON = "application/json"


@pytest.fixture
def edit(writer):
    """Make a note of three lines, and give a function that changes it."""
    note = {"subject": "one", "body": "stop\nwait\nstart", "tags": ["db"]}
    url = writer.post("/api/notes/", note, JSON)["Location"]
    return lambda **values: writer.patch(url, values, JSON).json()


def body():
    return FleetNote.objects.get().body


def test_each_kind_of_change_can_be_undone(staff, writer, edit):
    edit(body="mistake")
    whole = edit(subject="two")
    writer.delete(url := f"/api/notes/{whole['id']}/")
    assert "Undo its deletion first" in undo(staff, action="changed").text
    undo(staff, action="deleted")
    assert writer.get(url).json() == whole | {"version": 4}
    assert "exists again" in undo(staff, action="deleted").text
    undo(staff, after__body="mistake")
    assert FleetNote.objects.values_list("subject", "body").get() == ("two", "stop\nwait\nstart")


def test_undoing_a_creation_asks_before_it_deletes(staff, edit):
    edit(body="much work")
    asked = ask_to_undo(staff, action="created")
    assert "This deletes note" in asked.text
    assert "much work" in difference_in(asked)[0]
    assert body() == "much work"
    confirm(staff, asked)
    assert not FleetNote.objects.exists()


def test_later_edits_of_other_lines_and_tags_stay(staff, edit):
    edit(body="STOP\nwait\nstart", tags=["wrong"])
    edit(body="STOP\nwait\nstart\ncheck", tags=["wrong", "later"])
    asked = ask_to_undo(staff, after__body="STOP\nwait\nstart")
    assert difference_in(asked) == [["STOP", "wrong, later"], ["stop", "later, db"]]
    assert "undone too" not in asked.text
    confirm(staff, asked)
    assert (body(), FleetNote.objects.get().tags) == ("stop\nwait\nstart\ncheck", ["later", "db"])


def test_a_later_edit_that_has_to_go_is_named_and_shown(staff, edit):
    edit(body="stop\nwait 5 s\nstart")
    edit(body="stop\nwait 50 s\nstart")
    asked = ask_to_undo(staff, after__body="stop\nwait 5 s\nstart")
    assert "That edit is undone too" in asked.text
    assert difference_in(asked) == [["wait 50 s"], ["wait"]]


def test_only_what_was_shown_is_done_and_only_once(staff, edit):
    edit(body="second")
    asked = ask_to_undo(staff, action="changed")
    edit(body="third")
    assert "has changed since you looked" in confirm(staff, asked).text
    assert body() == "third"

    asked = ask_to_undo(staff, action="changed")
    confirm(staff, asked)
    assert "was sent before" in confirm(staff, asked).text
    assert (body(), NoteChange.objects.count()) == ("second", 4)
    assert staff.post(HISTORY, fields_of(asked) | {"seen": "[[4, [1]]]"}).status_code == 400


def test_several_changes_are_shown_and_undone_newest_first(staff, edit):
    edit(body="second")
    edit(body="third")
    chosen = NoteChange.objects.filter(action="changed").values_list("id", flat=True)
    asked = staff.post(HISTORY, {"action": "undo_selected", "_selected_action": list(chosen)})
    assert "Of 2 changes, 2 can be undone" in asked.text
    assert body() == "third"
    assert "Undid 2" in confirm(staff, asked).text
    assert body() == "stop\nwait\nstart"


def test_seeing_the_history_gives_no_right_to_undo(staff, alice, edit):
    asked = ask_to_undo(staff)
    alice.user_permissions.set(Permission.objects.filter(codename="view_fleetnote"))
    assert ask_to_undo(staff).status_code == confirm(staff, asked).status_code == 403
    assert FleetNote.objects.exists()
