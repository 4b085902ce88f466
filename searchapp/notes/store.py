"""Changing notes. Every door writes through here, so that no change escapes the history."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from searchapp.models import Door, FleetNote, NoteChange, Ownership
from searchapp.models.note import TEXT_FIELDS, NoteQuerySet, now_in_milliseconds, validate_body_size
from searchapp.notes.records import STORED_FIELDS, Incoming, snapshot
from searchapp.runtime.batching import batched
from searchapp.runtime.errors import NotFound

_BATCH = 200


@dataclass(frozen=True)
class Author:
    """`user` owns the notes that are added. With `only_own`, no others may be changed."""

    name: str
    door: Door
    user: int | None = None
    only_own: bool = False


class Refused(Exception):
    """A write that was understood, and not carried out."""


class ReadOnly(Refused):
    def __init__(self, key: int | str) -> None:
        super().__init__(
            f"Note {key} is mirrored from The Mind, so it is read-only here: the next sync would "
            "undo any change. Edit it in The Mind, or copy it as a local note in the admin."
        )
        self.key = key


class Outdated(Refused):
    pass


def is_read_only(note: FleetNote) -> bool:
    return note.origin == FleetNote.Origin.MIRRORED and bool(settings.MIND_API_URL)


def writable(notes: QuerySet[FleetNote]) -> QuerySet[FleetNote]:
    return notes.exclude(origin=FleetNote.Origin.MIRRORED) if settings.MIND_API_URL else notes


def find_note(notes: NoteQuerySet, key: str) -> FleetNote:
    note = notes.with_key(key).first()
    if note is None:
        raise NotFound(f"There is no note {key}.")
    return note


def require_right(author: Author, note: FleetNote) -> None:
    """Raise Refused unless this author may change this note."""
    if is_read_only(note):
        raise ReadOnly(note.key)
    if author.only_own and not Ownership.objects.filter(pk=note.id, user=author.user).exists():
        why = f"Note {note.key} is somebody else's, and you may change only your own."
        raise Refused(f"{why} Write a new note.")


def lock_for_writing(
    author: Author, note: FleetNote, based_on: Sequence[int] | None = None
) -> FleetNote:
    """Read a note anew inside a transaction. `based_on` lists the versions that may be replaced."""
    current = find_note(FleetNote.objects.select_for_update(), str(note.key))
    require_right(author, current)
    if based_on is not None and current.version not in based_on:
        why = f"Note {current.key} has changed since you read it, so nothing was saved."
        raise Outdated(f"{why} Read it again, and apply your change to the new version.")
    return current


@transaction.atomic
def add_note(author: Author, note: FleetNote) -> FleetNote:
    is_restored = note.pk is not None
    note.save(force_insert=True)
    if author.user and not is_restored:
        Ownership.objects.create(note_row=note.id, user_id=author.user)
    _entry(author, note, NoteChange.Action.CREATED).save()
    return note


def copy_as_local(author: Author, note: FleetNote) -> FleetNote:
    return add_note(author, FleetNote(**{n: getattr(note, n) for n in (*TEXT_FIELDS, "extra")}))


@transaction.atomic
def update_note(
    author: Author, note: FleetNote, values: dict[str, Any], based_on: Sequence[int] | None = None
) -> FleetNote:
    current = lock_for_writing(author, note, based_on)
    if _differs(current, values):
        _apply(author, current, values | {"date_updated": now_in_milliseconds()}).save()
        current.save()
    return current


@transaction.atomic
def append_to_note(author: Author, note: FleetNote, text: str) -> FleetNote:
    """Add a paragraph to the body as it is now. Raises ValidationError if it grows too large."""
    body = lock_for_writing(author, note).body or ""
    line_ends = len(body) - len(body.rstrip("\n")) if body else 2
    validate_body_size(body := body + "\n" * (2 - line_ends) + text)
    return update_note(author, note, {"body": body})


@transaction.atomic
def delete_note(author: Author, note: FleetNote, based_on: Sequence[int] | None = None) -> None:
    delete_notes(author, [lock_for_writing(author, note, based_on).id])


@transaction.atomic
def delete_notes(author: Author, rows: Iterable[int]) -> None:
    """The caller checks the right to, since a sync may delete mirrored notes."""
    for batch in batched(rows, _BATCH):
        notes = FleetNote.objects.filter(id__in=batch)
        NoteChange.objects.bulk_create(
            _entry(author, note, NoteChange.Action.DELETED, before=snapshot(note))
            for note in notes.without_derived().select_for_update()
        )
        notes.delete()


class Plan:
    """What it takes to create or update notes by key, keeping their own dates."""

    def __init__(
        self, author: Author, batch: Sequence[Incoming], origin: str, notes: NoteQuerySet
    ) -> None:
        self.created: list[FleetNote] = []
        self.changed: list[FleetNote] = []
        self._author = author
        self._changes: list[NoteChange] = []
        mirroring = origin == FleetNote.Origin.MIRRORED
        stored = notes.without_derived().in_bulk({incoming.row for incoming in batch} - {None})
        for incoming in batch:
            if not (note := stored.get(incoming.row)):
                self.created.append(incoming.as_note(origin))
                continue
            values = incoming.applied_to(note) | ({"origin": origin} if mirroring else {})
            if _differs(note, values):
                if not mirroring and is_read_only(note):
                    raise ReadOnly(note.key)
                self._changes.append(_apply(author, note, values))
                self.changed.append(note)
        self.tally = Counter(created=len(self.created), changed=len(self.changed))
        self.tally["unchanged"] = len(batch) - self.tally.total()

    def history(self) -> list[NoteChange]:
        """Ask for this once the new notes have their ids."""
        created = (_entry(self._author, note, NoteChange.Action.CREATED) for note in self.created)
        return [*self._changes, *created]

    def save(self) -> None:
        """Do this in the transaction that locked the notes."""
        FleetNote.objects.bulk_create(self.created)
        FleetNote.objects.bulk_create(
            self.changed, update_conflicts=True, unique_fields=["id"], update_fields=STORED_FIELDS
        )
        NoteChange.objects.bulk_create(self.history())


def _differs(note: FleetNote, values: dict[str, Any]) -> bool:
    return any(getattr(note, name) != value for name, value in values.items())


def _apply(author: Author, note: FleetNote, values: dict[str, Any]) -> NoteChange:
    before = snapshot(note)
    for name, value in values.items():
        setattr(note, name, value)
    after = {name: value for name, value in snapshot(note).items() if value != before[name]}
    note.version += 1
    return _entry(author, note, NoteChange.Action.CHANGED, before=before, after=after)


def _entry(author: Author, note: FleetNote, action: str, **states: Any) -> NoteChange:
    return NoteChange(
        note_row=note.id,
        note_key=str(note.key),
        subject=str(note)[:200],
        action=action,
        author=author.name,
        door=author.door,
        **states,
    )
