"""Bringing the mirrored notes in line with upstream, for one run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import transaction

from searchapp.models import Door, FleetNote, NoteChange, SyncRun
from searchapp.models.keys import parse_key
from searchapp.models.note import KEY_FIELDS, TEXT_FIELDS, NoteKey, row_id
from searchapp.notes import store
from searchapp.notes.incoming import from_upstream
from searchapp.notes.mirror.upstream import Page, QueryRefused, SyncFailed, Upstream
from searchapp.notes.records import DATE_FIELDS, Incoming, format_date
from searchapp.query.answers import JSON

_NAMING_FIELDS = ("name", "tag", "title", "label", "slug", "value", "text")
_FORBIDDEN = "MIND_API_TOKEN may not read the tags' collection, or the one that joins it to notes"
_NAMELESS = f"the tags have no field called {', '.join(_NAMING_FIELDS)}, and no text as their id"
_AUTHOR = store.Author("The Mind", Door.SYNC)
# A note cannot do without these, whereas a collection may well have no tags.
_REQUIRED_FIELDS = ("subject", "body")
_OPTIONAL_FIELDS = ("tags", "status", "extra")


class TagNames:
    """For tags in a collection of their own, `fields=*` gives only the ids of the joining rows."""

    def __init__(self, upstream: Upstream) -> None:
        self.failure = ""
        self._upstream = upstream
        self._path: list[str] = []

    def put_into(self, page: Page) -> None:
        """Without their names, the ids are given as `tags_upstream`, and `tags` is left out."""
        joined = [key for key, row in page.items() if _are_ids(row.get("tags"))]
        if not joined or not self._is_a_relation:
            return
        try:
            names = dict(self._names(joined))
        except QueryRefused:
            names, self.failure = {}, _FORBIDDEN
        for key in joined:
            if key in names:
                page[key]["tags"] = names[key]
            else:
                page[key]["tags_upstream"] = page[key].pop("tags")

    @cached_property
    def _is_a_relation(self) -> bool:
        return self._upstream.type_of("tags") in ("alias", None)

    def _names(self, keys: list[NoteKey]) -> Iterator[tuple[NoteKey, list[str]]]:
        # Only once, since this wildcard sends the whole note back with each of its tags.
        if not (self._path or self.failure):
            sample = next(self._upstream.pages_of("id,tags.*.*", keys), {})
            self._path, self.failure = _path_to_a_name(sample.values())
        if self.failure:
            return
        for page in self._upstream.pages_of(f"id,tags.{'.'.join(self._path)}", keys):
            for key, row in page.items():
                yield key, [name for tag in row.get("tags") or () if (name := _at(tag, self._path))]


def _are_ids(tags: Any) -> bool:
    def is_an_id(tag: Any) -> bool:
        return type(tag) is int or (isinstance(tag, str) and parse_key(tag) is not None)

    return isinstance(tags, list) and bool(tags) and all(map(is_an_id, tags))


def _path_to_a_name(rows: Iterable[JSON]) -> tuple[list[str], str]:
    """Give the fields that lead to a tag's name, or else why there are none.

    A junction leads to a tag, and back to the note. In a one-to-many, the tag itself comes.
    """
    members = [tag for row in rows for tag in row.get("tags") or () if isinstance(tag, dict)]
    why = _FORBIDDEN
    for member in members:
        links = {n: tag for n, tag in member.items() if isinstance(tag, dict) and "tags" not in tag}
        for path, tag in [*(([link], tag) for link, tag in links.items()), ([], member)]:
            for field in (*_NAMING_FIELDS, "id"):
                name = tag.get(field)
                if isinstance(name, str) and (field != "id" or parse_key(name) is None):
                    return [*path, field], ""
        why = _NAMELESS if links else why
    return [], why


def _at(value: Any, path: list[str]) -> str | None:
    for field in path:
        value = value.get(field) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None


class Reconciler:
    """Counts into `run`. Each page is stored as it comes; removals wait until all else worked."""

    def __init__(self, progress: Callable[[str], None], *, force: bool, dry_run: bool) -> None:
        self._progress, self._force, self._dry_run = progress, force, dry_run
        self._upstream = Upstream(progress)
        self._tags = TagNames(self._upstream)
        self.run = SyncRun(upstream=self._upstream.name)
        # The notes of which upstream left out each field.
        self._missing: defaultdict[str, set[int | None]] = defaultdict(set)
        self._mirrored = _keys(FleetNote.Origin.MIRRORED)
        self._mirrored_before = len(self._mirrored)
        self._local = _keys(FleetNote.Origin.LOCAL)
        self._clashing: set[NoteKey] = set()
        self._dates_are_usable = True

    def reconcile(self, since: datetime | None) -> None:
        """Fetch what has changed since a date, or without one everything."""
        if since:
            changed = {"_or": [{field: {"_gte": format_date(since)}} for field in DATE_FIELDS]}
            try:
                self._store(self._upstream.pages("*", changed))
            except QueryRefused:
                # The date fields have been removed, or hidden from our token.
                since = None
        if since:
            self._settle(self._mirrored | self._clashing)
        else:
            self.run.full, self.run.newest_date = True, None
            self._settle(self._store(self._upstream.pages("*", {})))

    def _settle(self, upstream_keys: set[NoteKey]) -> None:
        """Find what dates cannot show: deletions, and rows that came with an old date."""
        if self._upstream.count() != len(upstream_keys):
            upstream_keys = {key for page in self._upstream.pages("id", {}) for key in page}
        self._store(self._upstream.pages_of("*", upstream_keys - self._mirrored - self._clashing))
        # Asked for by key once more, so that a slip in paging can never remove a note.
        absent = self._mirrored - upstream_keys
        # Asking for a key of another kind than upstream's would be a 400.
        kinds = set(map(type, upstream_keys))
        askable = (key for key in absent if kinds & {type(key), str})
        present = self._store(self._upstream.pages_of("*", askable))
        remarks = [self._check_missing_fields()]
        if why := self._tags.failure:
            remarks.append(f"The Mind's tags are a relation, and were not mirrored: {why}.")
        self._remove(absent - present)
        if not self._dates_are_usable:
            self.run.newest_date = None
        if self._clashing:
            remarks.append(
                f"{len(self._clashing):,} upstream notes were not mirrored, because notes written "
                f"here have their ids. One is {min(map(str, self._clashing))}."
            )
        self.run.error = " ".join(filter(None, remarks))

    def _check_missing_fields(self) -> str:
        """Directus silently leaves out the fields that a token may not read. Give a warning."""
        lost = {name for name, rows in self._missing.items() if _any_holds(rows, name)}
        unreadable = lost | self._missing.keys() & _REQUIRED_FIELDS
        fields = ", ".join(name for name in TEXT_FIELDS if name in unreadable)
        tags = "tags" if self._tags.failure else ""
        self.run.unreadable_fields = ", ".join(filter(None, [fields, tags]))
        warning = f"The Mind's notes come without {fields}. Let MIND_API_TOKEN read that."
        if lost:
            warning += " What was mirrored of it is kept, and no note is removed."
            if lost.isdisjoint(_REQUIRED_FIELDS):
                warning += " If the field really is deleted, run `hldsearch sync --force`."
            raise SyncFailed(warning)
        return warning if fields else ""

    def _remove(self, keys: set[NoteKey]) -> None:
        if len(keys) * 2 > self._mirrored_before and not self._force:
            raise SyncFailed(
                f"This would remove {len(keys):,} of {self._mirrored_before:,} mirrored notes, "
                "more than half, so none was removed. The token may have lost its permissions. "
                "If they really are deleted, run `hldsearch sync --force`."
            )
        if not self._dry_run:
            store.delete_notes(_AUTHOR, sorted(map(row_id, keys)))
        self.run.removed = len(keys)

    def _store(self, pages: Iterable[Page]) -> set[NoteKey]:
        fetched: set[NoteKey] = set()
        for page in pages:
            self._tags.put_into(page)
            fetched |= page.keys()
            self._clashing |= page.keys() & self._local
            notes = [self._read(row) for key, row in page.items() if key not in self._local]
            with transaction.atomic():
                locked = FleetNote.objects.select_for_update()
                plan = store.Plan(_AUTHOR, notes, FleetNote.Origin.MIRRORED, locked)
                if not self._dry_run:
                    displaced = list(_displaced_by(notes))
                    plan.save()
                    # Afterwards, so that no copy takes an id that is on this page.
                    self._local |= {store.copy_as_local(_AUTHOR, note).id for note in displaced}
            self._mirrored |= page.keys() - self._local
            for outcome, number in plan.tally.items():
                setattr(self.run, outcome, getattr(self.run, outcome) + number)
            self._progress(f"So far {self.run.summary}")
        return fetched

    @cached_property
    def _had_a_status(self) -> bool:
        """Then `archived` must not stand in for one that is lost, or drafts would be published."""
        mirrored = FleetNote.objects.filter(origin=FleetNote.Origin.MIRRORED, status__isnull=False)
        return mirrored.exclude(status__in=("published", "archived")).exists()

    def _read(self, row: JSON) -> Incoming:
        has_a_status = "status" not in row and not self._force and self._had_a_status
        optional = _OPTIONAL_FIELDS if self._force else ()
        note = from_upstream(row, absent_is_null=optional, has_a_status=has_a_status)
        for name in TEXT_FIELDS:
            if name not in note.values and f"{name}_upstream" not in row:
                self._missing[name].add(note.row)
        if "date_updated" not in row or not note.values.get("date_created"):
            self._dates_are_usable = False
        dates = (self.run.newest_date, *map(note.values.get, DATE_FIELDS))
        self.run.newest_date = max(filter(None, dates), default=None)
        return note


def _displaced_by(notes: list[Incoming]) -> Iterator[FleetNote]:
    """Find imported notes whose text would go, unless it is just an older state of upstream's."""
    upstream = {note.row: note.values for note in notes if note.row is not None}
    for note in FleetNote.objects.filter(id__in=upstream, origin=FleetNote.Origin.IMPORTED):
        new = upstream[note.id]
        is_older = note.date_created == new.get("date_created") and (
            not NoteChange.objects.filter(note_row=note.id, action=NoteChange.Action.CHANGED)
            .exclude(door=Door.SYNC)
            .exists()
        )
        texts = {name: text for name in _REQUIRED_FIELDS if (text := getattr(note, name))}
        if not is_older and any(new.get(name, text) != text for name, text in texts.items()):
            yield note


def _any_holds(rows: set[int | None], field: str) -> bool:
    holding = FleetNote.objects.filter(**{f"{field}_folded__gt": ""})
    return not rows.isdisjoint(holding.values_list("id", flat=True))


def _keys(origin: str) -> set[NoteKey]:
    rows = FleetNote.objects.filter(origin=origin).values_list("id", *KEY_FIELDS)
    return {uuid or text or number for number, uuid, text in rows.iterator()}
