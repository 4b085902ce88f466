"""Changing notes, for every door."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from searchapp.errors import NotFound
from searchapp.models import FleetNote
from searchapp.models.note import NoteQuerySet, now_in_milliseconds

SUBJECT_CHARACTERS = 1_000
_TAGS = 100
_TAG_CHARACTERS = 100


def validate_tags(tags: list[str]) -> None:
    if len(tags) > _TAGS or any(len(tag) > _TAG_CHARACTERS for tag in tags):
        raise ValidationError(f"A note may have {_TAGS} tags of {_TAG_CHARACTERS} characters each.")
    if any("," in tag for tag in tags):
        raise ValidationError("A tag cannot hold a comma, which separates tags.")


def find_note(notes: NoteQuerySet, key: str) -> FleetNote:
    note = notes.with_key(key).first()
    if note is None:
        raise NotFound(f"There is no note {key}.")
    return note


def create_note(**values: Any) -> FleetNote:
    return FleetNote.objects.create(**values)


@transaction.atomic
def update_note(note: FleetNote, values: dict[str, Any]) -> FleetNote:
    current = FleetNote.objects.select_for_update().get(id=note.id)
    if any(getattr(current, name) != value for name, value in values.items()):
        for name, value in values.items():
            setattr(current, name, value)
        current.date_updated = now_in_milliseconds()
        current.version += 1
        current.save()
    return current
