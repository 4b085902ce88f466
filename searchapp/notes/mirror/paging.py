"""Reading every upstream row that meets some conditions, while rows come and go."""

from collections.abc import Iterator
from uuid import UUID

from searchapp.core.answers import JSON
from searchapp.models.note import NoteKey
from searchapp.notes.incoming import BadValue, read_key
from searchapp.notes.mirror.upstream import SyncFailed, Upstream

_OVERLAP_ROWS = 20
_PAGES_WITHOUT_PROGRESS = 100


def pages(upstream: Upstream, fields: str, conditions: JSON) -> Iterator[list[JSON]]:
    first = upstream.page(fields, conditions)
    if not first:
        return
    # Directus refuses `_gt` on a UUID, which leaves only offsets.
    follow = _by_offset if isinstance(key_of(first[0]), UUID) else _by_key
    yield first
    yield from follow(upstream, fields, conditions, first)


def key_of(row: JSON) -> NoteKey:
    try:
        return read_key(row.get("id"))
    except BadValue as error:
        raise SyncFailed(f"The Mind has a note whose {error}") from None


def _by_key(
    upstream: Upstream, fields: str, conditions: JSON, rows: list[JSON]
) -> Iterator[list[JSON]]:
    while True:
        last = key_of(rows[-1])
        beyond = {"id": {"_gt": last}}
        rows = upstream.page(fields, {"_and": [conditions, beyond]} if conditions else beyond)
        if not rows:
            return
        if int(key_of(rows[0])) <= int(last):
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
