"""Exact search of notes: the database narrows, and the rules of Sources decide."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from searchapp.engine.interface import IndexFault
from searchapp.engine.substrings import holding
from searchapp.models import FleetNote
from searchapp.models.keys import LARGEST_ID
from searchapp.models.note import KEY_FIELDS, NoteQuerySet
from searchapp.notes.coverage import Mirror, notes_coverage
from searchapp.notes.filters import any_field_contains
from searchapp.notes.ranked import index
from searchapp.notes.ranked.documents import PUBLISHED, UNPUBLISHED, row_at
from searchapp.notes.read import NoteHit
from searchapp.notes.trigram_index import matching, matching_by_id
from searchapp.query.answers import Answer, unavailable
from searchapp.query.paging import (
    check_time,
    decode_cursor,
    encode_cursor,
    invalid_cursor,
    search_deadline,
    stopped,
    take_page,
    until_deadline,
)
from searchapp.query.query import Paging, Query
from searchapp.runtime.errors import OutOfTime
from searchapp.text.matching import LoosePhrase, Phrase, excerpt, split_lines

CURSOR_KIND = "notes"
_BATCH_NOTES = 200
_LOOSE_CANDIDATES = 200


def search_notes(
    in_scope: NoteQuerySet, query: Query, paging: Paging, mirror: Mirror
) -> Answer[NoteHit]:
    if query.mode == "regex":
        return unavailable("regex", "Notes cannot be searched with a regular expression.")
    after = row_id_in(paging.cursor, CURSOR_KIND)
    # For a tally all are read anyway, so a walk that stops early is not worth its statement.
    if paging.tally_seconds:
        candidates = matching(in_scope, any_field_contains(query.text)).order_by("id")
    else:
        candidates = matching_by_id(in_scope, any_field_contains(query.text))
    coverage = notes_coverage(mirror)
    # Only case and word edges are beyond the database, which otherwise counts far faster.
    match_in_python = query.whole_word or not query.ignore_case
    count_in_python = paging.count and match_in_python
    start = None if count_in_python else after
    hits = _hits(candidates, query.phrase, start, paging.limit + 1, search_deadline())
    page = take_page(
        until_deadline(hits, coverage, stopped("search of notes")),
        paging.limit,
        count=count_in_python,
        seen=None if after is None else lambda hit: hit.row_id <= after,
        skip=paging.skip,
    )
    if not page.items and after is None and not paging.skip:
        coverage.suggestion = query.suggestion_when_empty(partial(_has_loosely, in_scope))
    answer = page.answer(
        page.items, paging.max_bytes, coverage, lambda hit: encode_cursor(CURSOR_KIND, hit.row_id)
    )
    if paging.tally_seconds is not None and page.total == len(page.items) == answer.count:
        answer = replace(answer, tally=Counter(hit.row_id for hit in page.items))
    elif paging.tally_seconds:
        phrase = query.phrase if match_in_python else None
        answer = replace(answer, tally=_tally(candidates, phrase, paging.tally_seconds))
    if answer.count is None and paging.count and not count_in_python:
        return replace(answer, count=candidates.count())
    return answer


def _tally(candidates: NoteQuerySet, phrase: Phrase | None, seconds: float) -> Counter[int] | None:
    """Count the candidates that match `phrase`, or all of them if it is None."""
    if not phrase:
        return Counter(candidates.values_list("id", flat=True))
    with suppress(OutOfTime):
        hits = _hits(candidates, phrase, None, _BATCH_NOTES, time.monotonic() + seconds)
        return Counter(hit.row_id for hit in hits)
    return None


def _has_loosely(notes: NoteQuerySet, phrase: LoosePhrase) -> bool:
    """Take candidates from the ranked index, since only it ignores accents and spacing."""
    view, missing, stale, _ = index.manifest.snapshot()
    rows = sorted(missing, reverse=True)[:_LOOSE_CANDIDATES]
    with suppress(IndexFault):
        if view:
            places = view.searcher({PUBLISHED, UNPUBLISHED}, stale).in_order(holding(phrase.text))
            rows += map(row_at, islice(places, _LOOSE_CANDIDATES))
    texts = notes.filter(id__in=rows).values_list("subject", "body").iterator(20) if rows else ()
    return any(any(phrase.lines_in(text or "")) for row in texts for text in row)


def row_id_in(cursor: str | None, kind: str) -> int | None:
    if cursor is None:
        return None
    number: int = decode_cursor(cursor, kind, int)[0]
    if not -LARGEST_ID - 1 <= number <= LARGEST_ID:
        raise invalid_cursor()
    return number


def _hits(
    candidates: NoteQuerySet, phrase: Phrase, after: int | None, size: int, deadline: float
) -> Iterator[NoteHit]:
    ordered = candidates.only(*KEY_FIELDS, "subject", "body", "tags", "status")
    size = min(size, _BATCH_NOTES)
    while True:
        check_time(deadline)
        batch = list((ordered if after is None else ordered.filter(id__gt=after))[:size])
        yield from filter(None, (_hit(note, phrase) for note in batch))
        if len(batch) < size:
            return
        after, size = batch[-1].id, _BATCH_NOTES


def _hit(note: FleetNote, phrase: Phrase) -> NoteHit | None:
    """Show the first matching line of the body, since the subject and tags are shown anyway."""
    subject = note.subject or ""
    for number, line in enumerate(split_lines(note.body or ""), 1):
        if phrase.occurs_in(line):
            return NoteHit.of(note, number, [line], excerpt(line, phrase.spans(line)))
    if phrase.occurs_in(subject) or phrase.occurs_in(",".join(note.tags or ())):
        return NoteHit.of(note, 0, [subject], excerpt(subject, phrase.spans(subject)))
    return None
