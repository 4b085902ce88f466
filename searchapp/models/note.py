import hashlib
from collections.abc import Container, Iterable
from datetime import datetime
from itertools import count
from typing import Any
from urllib.parse import quote
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils import timezone

from searchapp.models.history import NoteChange
from searchapp.models.keys import parse_key
from searchapp.models.reference import Reference, mentions_in, references_in
from searchapp.runtime import limits
from searchapp.runtime.batching import batched
from searchapp.text.matching import fold, split_lines

NoteKey = int | UUID | str

WRITE_OWN = "write_own_notes"
FIRST_LOCAL_ID = 1_000_000_001
# Every installation gives these, so one of them alone does not tell which note is meant.
LOCAL_IDS = (FIRST_LOCAL_ID, 1_999_999_999)
KEY_CHARACTERS = 255
KEY_FIELDS = ("uuid", "text_key")
TEXT_FIELDS = ("subject", "body", "tags", "status")
# What the derived columns and the References are made from.
_CONTENT_FIELDS = {*TEXT_FIELDS, "extra"}
_BATCH = 500
DERIVED_FIELDS = ("tags_text", *(f"{name}_folded" for name in TEXT_FIELDS))


class Ownership(models.Model):
    """Who wrote a note. It has no foreign key to it, so a restored note is theirs again."""

    note_row = models.BigIntegerField(primary_key=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Note {self.note_row} is {self.user}'s"


def grant_write_own(instance: User, created: bool, raw: bool, **_: Any) -> None:
    """Given to each user, not through a group, so that it can be taken from one of them."""
    if created and not raw:
        permissions = Permission.objects.filter(content_type__app_label="searchapp")
        instance.user_permissions.add(*permissions.filter(codename=WRITE_OWN))


def key_named(text: str) -> NoteKey:
    """Read a key as it is shown. `007` is text, since a number would be shown as `7`."""
    key = parse_key(text)
    return key if isinstance(key, UUID) or (key is not None and str(key) == text) else text


def row_id(key: NoteKey) -> int:
    """Give a key's primary key. A UUID or a text gets a negative one, which no integer can meet."""
    if isinstance(key, int):
        return key
    data = key.bytes if isinstance(key, UUID) else b"text key " + key.encode(errors="replace")
    return -1 - (int.from_bytes(hashlib.sha256(data).digest()[:8]) >> 1)


def now_in_milliseconds() -> datetime:
    """Directus shows milliseconds, and a date that was shown must be found again by `_eq`."""
    now = timezone.now()
    return now.replace(microsecond=now.microsecond // 1000 * 1000)


def validate_body_size(body: str) -> None:
    if len(body.encode(errors="replace")) > limits.NOTE_BODY_BYTES:
        raise ValidationError(f"A note's body may be at most {limits.NOTE_BODY_BYTES >> 20} MB.")


class NoteQuerySet(models.QuerySet["FleetNote"]):
    """Keeps the derived columns and References true on the write paths that go round `save`."""

    def with_key(self, text: str) -> "NoteQuerySet":
        """Where no note has the text key `007`, that also names note 7."""
        keys = {key_named(text), parse_key(text)}
        return self.filter(id__in=[row_id(key) for key in keys if key is not None])

    def with_text_keys(self) -> "NoteQuerySet":
        return self.filter(id__lt=0, text_key__isnull=False)

    def without_derived(self) -> "NoteQuerySet":
        return self.defer(*DERIVED_FIELDS)

    def bulk_create(self, objs: Iterable["FleetNote"], *args: Any, **kwargs: Any) -> list[Any]:
        notes, fields = list(objs), kwargs.get("update_fields")
        if fields:
            kwargs["update_fields"] = list(dict.fromkeys([*fields, *DERIVED_FIELDS]))
        with transaction.atomic(using=self.db):
            number_notes(notes)
            for note in notes:
                note.derive()
            created = super().bulk_create(notes, *args, **kwargs)
            if fields and not _CONTENT_FIELDS.issubset(fields):
                _derive_from_stored([note.id for note in notes])
            else:
                _record_references(notes)
            return created

    def update(self, **values: Any) -> int:
        if _CONTENT_FIELDS.isdisjoint(values):
            return super().update(**values)
        with transaction.atomic(using=self.db):
            # The new values may be expressions, and may take the rows out of this queryset.
            ids = list(self.values_list("id", flat=True))
            updated = super().update(**values)
            _derive_from_stored(ids)
            return updated


def _derive_from_stored(ids: list[int]) -> None:
    """After a write of only some fields, only the database has the whole note."""
    for batch in batched(ids, _BATCH):
        notes = list(FleetNote.objects.filter(id__in=batch))
        for note in notes:
            note.derive()
        FleetNote.objects.bulk_update(notes, DERIVED_FIELDS)
        _record_references(notes)


def _record_references(notes: list["FleetNote"]) -> None:
    for batch in batched(notes, _BATCH):
        Reference.objects.filter(note__in=[note.id for note in batch]).retire()
        Reference.objects.bulk_create(row for note in batch for row in note.references())


class FleetNote(models.Model):
    """Null and empty stay distinct throughout, as they do in The Mind."""

    class Status(models.TextChoices):
        PUBLISHED = "published"
        DRAFT = "draft"
        ARCHIVED = "archived"

    class Origin(models.TextChoices):
        LOCAL = "local", "Written here"
        IMPORTED = "imported"
        MIRRORED = "mirrored", "Mirrored from The Mind"

    # Always set by `number_notes`. Only an auto field becomes SQLite's own row id.
    id = models.BigAutoField(primary_key=True)
    uuid = models.UUIDField(null=True, editable=False)
    text_key = models.TextField(null=True, editable=False)
    subject = models.TextField(null=True, blank=True)
    body = models.TextField(null=True, blank=True, validators=[validate_body_size])
    tags = models.JSONField(null=True, blank=True, default=list)
    # No `choices`: The Mind may use any status.
    status = models.TextField(null=True, default=Status.DRAFT.value)
    date_created = models.DateTimeField(null=True, editable=False, default=now_in_milliseconds)
    date_updated = models.DateTimeField(null=True, editable=False)
    extra = models.JSONField("other fields", default=dict, editable=False)
    origin = models.CharField(max_length=8, choices=Origin, default=Origin.LOCAL, editable=False)
    version = models.PositiveIntegerField(default=1, editable=False)

    # Neither database folds case as ripgrep does, so searches read these copies.
    tags_text = models.TextField(null=True, editable=False)
    subject_folded = models.TextField(null=True, editable=False)
    tags_folded = models.TextField(null=True, editable=False)
    status_folded = models.TextField(null=True, editable=False)
    body_folded = models.TextField(null=True, editable=False)

    objects = NoteQuerySet.as_manager()

    class Meta:
        permissions = [(WRITE_OWN, "Can add notes and change their own")]

    def __str__(self) -> str:
        return (self.subject or "").strip() or f"Note {self.key}"

    def save(self, **kwargs: Any) -> None:
        with transaction.atomic():
            number_notes([self])
            self.derive()
            super().save(**kwargs)
            if kwargs.get("update_fields") is None:
                _record_references([self])
            else:
                _derive_from_stored([self.id])

    def get_absolute_url(self) -> str:
        return f"/notes/{quote(str(self.key), safe='')}/"

    @property
    def key(self) -> int | str:
        """The id that callers see."""
        return str(self.uuid) if self.uuid else self.text_key or self.id

    def lines(self) -> list[str]:
        """Give the lines as Citations number them: the subject is line 0."""
        return [self.subject or "", *split_lines(self.body or "")]

    def references(self) -> list[Reference]:
        found = references_in(self.key, self.subject, self.body, [self.tags, self.extra])
        found += mentions_in(self.subject, self.body, self.tags)
        return [Reference(note_id=self.id, **values) for values in found]

    def derive(self) -> None:
        self.tags_text = None if self.tags is None else ",".join(self.tags)
        for name in TEXT_FIELDS:
            text = self.tags_text if name == "tags" else getattr(self, name)
            setattr(self, f"{name}_folded", text and fold(text))


class NoteCounter(models.Model):
    """The last id given to a local note. A database sequence would follow imported ids down."""

    last_id = models.BigIntegerField(default=FIRST_LOCAL_ID - 1)

    def __str__(self) -> str:
        return str(self.last_id)


class LostNote(models.Model):
    """What tells a note that a restore took away, so that an import gives it its id back."""

    note_row = models.BigIntegerField(primary_key=True)
    first_id = models.BigIntegerField()
    created = models.DateTimeField(null=True)
    checksums = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Note {self.note_row}"


def number_notes(notes: list[FleetNote], reserved: Container[object] = ()) -> None:
    """Give an id to each note that has none."""
    for note in notes:
        if key := note.uuid or note.text_key:
            note.id = row_id(key)
    if not (unnumbered := [note for note in notes if note.pk is None]):
        return
    with transaction.atomic(savepoint=False):
        counter, _ = NoteCounter.objects.select_for_update().get_or_create(id=1)
        # Imports bring ids of their own. A deleted one stays taken, so its Citations never mislead.
        present = FleetNote.objects.filter(id__gt=counter.last_id).values_list("id", flat=True)
        changes = NoteChange.objects.filter(note_row__gt=counter.last_id).order_by()
        taken = {*(n.pk for n in notes), *present, *changes.values_list("note_row", flat=True)}
        free = (n for n in count(counter.last_id + 1) if n not in taken and n not in reserved)
        for note in unnumbered:
            note.id = counter.last_id = next(free)
        counter.save()
