"""Reading every upstream row that meets some conditions, while rows come and go."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

from searchapp.core.answers import JSON
from searchapp.models.note import NoteKey, row_id
from searchapp.notes.incoming import BadValue, read_key
from searchapp.notes.mirror.upstream import QueryRefused, SyncFailed, Upstream

_BYTES_OF_KEYS = 2_500
_OVERLAP_ROWS = 20
_PAGES_WITHOUT_PROGRESS = 100


class _NotByKey(Exception):
    pass


def pages(upstream: Upstream, fields: str, conditions: JSON) -> Iterator[list[JSON]]:
    first = upstream.page(fields, conditions)
    if not first:
        return
    yield first
    # Directus refuses `_gt` on a UUID or a text, which leaves only offsets. It sends large
    # integers as text too, so only its refusal tells them from a text of digits.
    if all(isinstance(key_of(row), int) for row in first):
        with suppress(_NotByKey):
            yield from _by_key(upstream, fields, conditions, first)
            return
    yield from _by_offset(upstream, fields, conditions, first)


def conditions_for(keys: Iterable[NoteKey]) -> Iterator[JSON]:
    """Ask for keys, no more at once than a URL can hold."""
    batch: list[int | str] = []
    room = _BYTES_OF_KEYS
    for key in keys:
        batch.append(key if isinstance(key, int) else str(key))
        if (room := room - len(quote(json.dumps(batch[-1]) + ","))) < 0:
            yield {"id": {"_in": batch}}
            batch, room = [], _BYTES_OF_KEYS
    if batch:
        yield {"id": {"_in": batch}}


def key_of(row: JSON) -> NoteKey:
    try:
        return read_key(row.get("id"))
    except BadValue as error:
        raise SyncFailed(f"The Mind has a note whose {error}") from None


def _by_key(
    upstream: Upstream, fields: str, conditions: JSON, rows: list[JSON]
) -> Iterator[list[JSON]]:
    first = rows
    while True:
        last = key_of(rows[-1])
        beyond = {"id": {"_gt": last}}
        try:
            rows = upstream.page(fields, {"_and": [conditions, beyond]} if conditions else beyond)
        except QueryRefused:
            if rows is first and isinstance(rows[0]["id"], str):
                raise _NotByKey from None
            raise
        if not rows:
            return
        if row_id(key_of(rows[0])) <= row_id(last):
            raise _not_paging()
        yield rows


def _by_offset(
    upstream: Upstream, fields: str, conditions: JSON, rows: list[JSON]
) -> Iterator[list[JSON]]:
    """Start each page on a row that was already seen, which proves that none was skipped."""
    seen = set(map(key_of, rows))
    reached = len(rows)
    overlap = min(_OVERLAP_ROWS, len(rows) // 2)
    stalled = 0
    while stalled < _PAGES_WITHOUT_PROGRESS:
        stalled += 1
        start = max(0, reached - overlap)
        rows = upstream.page(fields, conditions, start)
        if overlap and start and (not rows or key_of(rows[0]) not in seen):
            # Deletions have moved rows to before this page.
            reached = start
            continue
        if new := [row for row in rows if key_of(row) not in seen]:
            seen.update(map(key_of, new))
            stalled = 0
            yield new
        elif start + len(rows) <= reached:
            return
        reached = start + len(rows)
    raise _not_paging()


def _not_paging() -> SyncFailed:
    return SyncFailed("The Mind keeps giving the same notes, so its paging cannot be followed.")
