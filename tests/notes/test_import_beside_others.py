"""An import prepares its rows without the write lock, so others may write or fail meanwhile."""

import io
import json

import pytest
from django.db import connection

from searchapp.models import Door, FleetNote, NoteChange
from searchapp.notes import store, trigram_index
from searchapp.notes.files.importing import import_notes
from searchapp.notes.files.staging import Stage
from searchapp.notes.filters import notes_holding

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.both_databases]

OPS = store.Author("ops", Door.IMPORT)


def load(rows, meanwhile=lambda: None):
    file = io.BytesIO(json.dumps(rows).encode())
    return import_notes(file, "-", OPS, lambda _: meanwhile())


def holding(text):
    return sorted(note.id for note in notes_holding(FleetNote.objects.all(), text))


def test_what_others_write_meanwhile_is_kept_and_in_the_history():
    load([{"id": n, "subject": "old", "body": "old"} for n in (1, 2, 3)])

    def others_write():
        assert not connection.in_atomic_block
        store.update_note(OPS, FleetNote.objects.get(id=1), {"body": "theirs"})
        store.delete_note(OPS, FleetNote.objects.get(id=2))
        store.add_note(OPS, FleetNote(id=4, subject="old", body="theirs"))

    load([{"id": n, "subject": "imported"} for n in (1, 2, 3, 4, 5)], others_write)
    bodies = FleetNote.objects.order_by("id").values_list("body", flat=True)
    assert [body or "" for body in bodies] == ["theirs", "", "old", "theirs", ""]
    assert (holding("imported"), holding("theirs"), holding("old")) == (
        [1, 2, 3, 4, 5],
        [1, 4],
        [3],
    )
    assert NoteChange.objects.filter(note_row=1).first().before["body"] == "theirs"


def test_an_import_that_dies_leaves_no_trace_and_every_note_is_still_found(monkeypatch):
    load([{"id": 1, "subject": "before"}])

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as killed:
        killed.setattr(Stage, "_unstage_outdated", die)
        killed.setattr(trigram_index, "catch_up", lambda: None)
        with pytest.raises(KeyboardInterrupt):
            load([{"id": 1, "subject": "after"}, {"id": 2, "subject": "after"}])
    assert (holding("before"), holding("after"), NoteChange.objects.count()) == ([1], [], 1)

    store.update_note(OPS, FleetNote.objects.get(), {"subject": "edited"})
    store.add_note(OPS, FleetNote(id=2, subject="edited too"))
    assert (holding("edited"), holding("after")) == ([1, 2], [])
    trigram_index.catch_up()
    assert (holding("edited"), trigram_index.is_behind()) == ([1, 2], False)


def test_many_notes_are_indexed_in_steps(monkeypatch):
    monkeypatch.setattr(trigram_index, "_STEP_NOTES", 300)
    for word in ("first", "second"):
        load([{"id": n, "subject": f"{word} {n}."} for n in range(1, 1_201)])
        assert (len(holding(word)), holding(" 777.")) == (1_200, [777])
    assert (holding("first"), trigram_index.is_behind()) == ([], False)
