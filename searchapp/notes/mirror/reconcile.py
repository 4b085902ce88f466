"""Bringing the mirrored notes in line with upstream, for one run."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice

from searchapp.core.answers import JSON
from searchapp.models import Door, FleetNote, SyncRun
from searchapp.models.note import NoteKey, row_id
from searchapp.notes import store
from searchapp.notes.incoming import from_upstream
from searchapp.notes.mirror.paging import key_of, pages
from searchapp.notes.mirror.upstream import SyncFailed, Upstream
from searchapp.notes.records import DATE_FIELDS, Incoming, format_date

_AUTHOR = store.Author("The Mind", Door.SYNC)
_KEYS_IN_A_URL = 50


class Reconciler:
    """Counts into `run`. Each page is stored as it comes; removals wait until all else worked."""

    def __init__(
        self, upstream: Upstream, run: SyncRun, progress: Callable[[str], None], *, dry_run: bool
    ) -> None:
        self._upstream, self._run, self._progress, self._dry_run = upstream, run, progress, dry_run
        self._mirrored = _keys(FleetNote.Origin.MIRRORED)
        self._mirrored_before = len(self._mirrored)
        self._local = _keys(FleetNote.Origin.LOCAL)
        self._clashing: set[NoteKey] = set()
        self._dates_are_usable = True

    def fetch_all(self) -> set[NoteKey]:
        self._run.full, self._run.newest_date = True, None
        return self._fetch({})

    def fetch_changes(self, since: datetime) -> None:
        self._fetch({"_or": [{field: {"_gte": format_date(since)}} for field in DATE_FIELDS]})

    def settle(self, fetched: set[NoteKey] | None, *, force: bool) -> None:
        """Find what dates cannot show: deletions, and rows that came with an old date."""
        upstream_keys = self._mirrored | self._clashing if fetched is None else fetched
        if self._upstream.count() != len(upstream_keys):
            upstream_keys = {
                key_of(row) for page in pages(self._upstream, "id", {}) for row in page
            }
        self._fetch_keys(upstream_keys - self._mirrored - self._clashing)
        # Asked for by key once more, so that a slip in paging can never remove a note.
        absent = self._mirrored - upstream_keys
        # Asking for a key of another kind than upstream's would be a 400.
        kinds = set(map(type, upstream_keys))
        present = self._fetch_keys(key for key in absent if type(key) in kinds)
        self._remove(absent - present, force=force)
        if not self._dates_are_usable:
            self._run.newest_date = None
        if self._clashing:
            self._run.error = (
                f"{len(self._clashing):,} upstream notes were not mirrored, because notes written "
                f"here have their ids. One is {min(map(str, self._clashing))}."
            )

    def _remove(self, keys: set[NoteKey], *, force: bool) -> None:
        if len(keys) * 2 > self._mirrored_before and not force:
            raise SyncFailed(
                f"This would remove {len(keys):,} of {self._mirrored_before:,} mirrored notes, "
                "more than half, so none was removed. The token may have lost its permissions. "
                "If they really are deleted, run `hldsearch sync --force`."
            )
        if not self._dry_run:
            store.delete_notes(_AUTHOR, sorted(map(row_id, keys)))
        self._run.removed = len(keys)

    def _fetch_keys(self, keys: Iterable[NoteKey]) -> set[NoteKey]:
        found: set[NoteKey] = set()
        remaining = iter(keys)
        while batch := [
            k if isinstance(k, int) else str(k) for k in islice(remaining, _KEYS_IN_A_URL)
        ]:
            found |= self._fetch({"id": {"_in": batch}})
        return found

    def _fetch(self, conditions: JSON) -> set[NoteKey]:
        fetched: set[NoteKey] = set()
        for page in pages(self._upstream, "*", conditions):
            rows = {key_of(row): row for row in page}
            fetched |= rows.keys()
            self._clashing |= rows.keys() & self._local
            notes = [self._read(row) for key, row in rows.items() if key not in self._local]
            tally = store.put_notes(
                _AUTHOR, notes, FleetNote.Origin.MIRRORED, dry_run=self._dry_run
            )
            self._mirrored |= rows.keys() - self._local
            for outcome, number in tally.items():
                setattr(self._run, outcome, getattr(self._run, outcome) + number)
            self._progress(f"So far {self._run.summary}")
        return fetched

    def _read(self, row: JSON) -> Incoming:
        note = from_upstream(row)
        if "date_updated" not in row or not note.values["date_created"]:
            self._dates_are_usable = False
        dates = (self._run.newest_date, *(note.values[field] for field in DATE_FIELDS))
        self._run.newest_date = max(filter(None, dates), default=None)
        return note


def _keys(origin: str) -> set[NoteKey]:
    rows = FleetNote.objects.filter(origin=origin).values_list("id", "uuid")
    return {uuid or number for number, uuid in rows.iterator()}
