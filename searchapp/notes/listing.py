"""Paging through whole notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from searchapp.core import cursors
from searchapp.core.answers import JSON, Answer, fit
from searchapp.models import FleetNote
from searchapp.models.note import NoteQuerySet
from searchapp.notes.coverage import notes_coverage
from searchapp.notes.filters import in_order
from searchapp.notes.records import snapshot
from searchapp.notes.search import row_id_in
from searchapp.query.query import Paging


@dataclass(frozen=True)
class WholeNote:
    note: FleetNote

    def as_json(self) -> JSON:
        return snapshot(self.note) | {"url": self.note.get_absolute_url()}


def list_notes(notes: NoteQuerySet, ordering: Sequence[str], paging: Paging) -> Answer[WholeNote]:
    """The default order pages by id, so that a deletion between pages skips nothing."""
    kind = f"notes by {','.join(ordering) or 'id'}"
    place = row_id_in(paging.cursor, kind)
    if ordering:
        if place and place < 0:
            raise cursors.invalid()
        rest = in_order(notes, ordering)[place or 0 :]
    else:
        rest = (notes if place is None else notes.filter(id__gt=place)).order_by("id")
    coverage = notes_coverage()
    rows = rest.without_derived()[: paging.limit + 1].iterator(chunk_size=50)
    page = fit(map(WholeNote, islice(rows, paging.limit)), paging.max_bytes, coverage)
    cursor = None
    if coverage.has("answer_size") or next(rows, None):
        cursor = cursors.encode(kind, (place or 0) + len(page) if ordering else page[-1].note.id)
    return Answer(page, coverage, cursor, notes.count())
