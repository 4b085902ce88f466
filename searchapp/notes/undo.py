"""Undoing a change from the history. An undo is itself a change, so it can be undone too."""

from django.db import transaction

from searchapp.models import FleetNote, NoteChange
from searchapp.notes import store
from searchapp.notes.records import from_snapshot
from searchapp.notes.store import Author, Refused

_NEVER_UNDONE = ("date_updated", "origin")


@transaction.atomic
def undo(author: Author, change: NoteChange) -> FleetNote | None:
    """Give the note that results. A mirrored note's earlier version comes back as a local copy."""
    current = FleetNote.objects.filter(id=change.note_row).first()
    if change.action == NoteChange.Action.DELETED:
        if current:
            raise Refused(f"Note {change.note_key} exists again, so there is nothing to restore.")
        return _restore(author, change)
    if current is None:
        raise Refused(f"Note {change.note_key} has been deleted. Undo its deletion first.")
    if change.action == NoteChange.Action.CREATED:
        store.delete_note(author, current)
        return None
    earlier = from_snapshot(change.before)
    if store.is_read_only(current):
        return store.copy_as_local(author, earlier)
    # Only the fields of this change go back, so later edits to other fields stay.
    names = [name for name in change.after or () if name not in _NEVER_UNDONE]
    return store.update_note(author, current, {name: getattr(earlier, name) for name in names})


def _restore(author: Author, change: NoteChange) -> FleetNote:
    note = from_snapshot(change.before)
    note.version += 1
    if note.origin == FleetNote.Origin.MIRRORED:
        # As a mirrored note, the next sync would remove it again.
        note.origin = FleetNote.Origin.IMPORTED
    return store.add_note(author, note)
