"""Tracking, in each process, which notes the index lacks, and bringing it up to date."""

import pickle
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models.expressions import RawSQL

from searchapp.engine.interface import IndexFault, View
from searchapp.models import FleetNote
from searchapp.notes.ranked import versions
from searchapp.notes.ranked.documents import COLLECTIONS, NoteText, notes_engine, write_notes
from searchapp.runtime.batching import batched

_BATCH_NOTES = 200
# Fewer are not worth writing, since each worker counts their words only once.
_NOTES_WORTH_WRITING = 20


class Snapshot(NamedTuple):
    """`missing` maps the notes that the view lacks to versions. `stale` are its outdated ones."""

    view: View | None
    missing: dict[int, int]
    stale: frozenset[int]
    versions: dict[int, int]

    def without(self, rows: set[int]) -> "Snapshot":
        """Nothing of these notes shows in it, not even in the counts of words."""
        if not rows:
            return self
        missing = {row: version for row, version in self.missing.items() if row not in rows}
        held = (self.versions[row] for row in rows - self.missing.keys() if row in self.versions)
        return self._replace(missing=missing, stale=self.stale.union(held))


class _Manifest:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._revision = 0
        self._held: set[int] = set()
        self._snapshot = Snapshot(None, {}, frozenset(), {})

    def snapshot(self, withheld: RawSQL | None = None, *, with_the_index: bool = True) -> Snapshot:
        """The result reflects every write that was committed before this call."""
        with self._lock:
            view, missing, stale, known = self._snapshot
            written, revision, hidden = versions.changes_since(self._revision, withheld)
            changed = {row: new for row, new in written.items() if known.get(row) != new}
            current = known | changed if changed else known
            newest = _view() if with_the_index else None
            may_be_replaced = bool(changed) or revision < self._revision
            if may_be_replaced and len(current) != versions.count_versions():
                # No row ever leaves that table, so this is another database than before.
                current, revision, hidden = versions.changes_since(0, withheld)
                self._compare(newest, current)
            elif newest is not view:
                self._compare(newest, current)
            elif changed:
                replaced = self._held.intersection(map(known.get, changed))
                missing = {row: v for row, v in (missing | changed).items() if self._lacks(v)}
                stale = stale.union(replaced) - set(changed.values())
                self._snapshot = Snapshot(view, missing, stale, current)
            self._revision = revision
            return self._snapshot.without(hidden)

    def _compare(self, view: View | None, current: dict[int, int]) -> None:
        self._held = set().union(*map(view.versions, COLLECTIONS)) if view else set()
        missing = {row: version for row, version in current.items() if self._lacks(version)}
        stale = frozenset(self._held.difference(current.values()))
        self._snapshot = Snapshot(view, missing, stale, current)

    def _lacks(self, version: int) -> bool:
        return version != versions.DELETED and version not in self._held


manifest = _Manifest()


def _view() -> View | None:
    with suppress(IndexFault):
        return notes_engine(settings.HLD_DATA_DIR).view()
    return None


def trouble() -> str | None:
    return notes_engine(settings.HLD_DATA_DIR).trouble


def texts_of(rows: Iterable[int]) -> Iterator[NoteText]:
    """Read each note together with its version, so that the two cannot disagree."""
    table = FleetNote._meta.db_table
    version = RawSQL(f"SELECT version FROM {versions.VERSIONS} WHERE note = {table}.id", [])
    notes = FleetNote.objects.annotate(current=version)
    fields = ("id", "current", "subject", "body", "tags", "status")
    for batch in batched(rows, _BATCH_NOTES):
        yield from map(NoteText._make, notes.filter(id__in=batch).values_list(*fields).iterator(20))


def is_worth_updating() -> bool:
    view, missing, stale, _ = manifest.snapshot()
    if notes_engine(settings.HLD_DATA_DIR).has_lost_shards:
        return True
    if not view and trouble():
        return False
    return len(missing) + len(stale) >= _NOTES_WORTH_WRITING or _is_untidy(view)


def _is_untidy(view: View | None) -> bool:
    return view is not None and any(map(view.is_untidy, view.collections))


def update_index(call: Callable[..., Any] = lambda f, *a: f(*a), *, anew: bool = False) -> int:
    """Count the notes written. The caller holds the write lock, and `call` may be a child's."""
    engine = notes_engine(settings.HLD_DATA_DIR)
    engine.refresh()
    view, missing, dropped, _ = manifest.snapshot()
    anew = anew or engine.has_lost_shards or bool(view and view.is_bloated)
    rows = list(FleetNote.objects.values_list("id", flat=True) if anew else missing)
    count = 0
    if rows or dropped or engine.has_lost_shards or _is_untidy(view):
        with tempfile.NamedTemporaryFile() as spool:
            for count, note in enumerate(texts_of(rows), 1):  # noqa: B007
                pickle.dump(note, spool)
            spool.flush()
            call(write_notes, settings.HLD_DATA_DIR, spool.name, count, None if anew else dropped)
        engine.refresh()
    return count
