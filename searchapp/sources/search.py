"""Exact and regex search: one page of hits, with their context and an honest coverage."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby

from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.globs import Globs
from searchapp.collections.files.lines import LineReader
from searchapp.collections.files.source_files import NotASource
from searchapp.collections.git.pull_guard import PullGuard
from searchapp.query.answers import Answer, Coverage
from searchapp.query.paging import search_deadline, take_page, until_deadline
from searchapp.query.query import Paging, Query
from searchapp.runtime import limits
from searchapp.runtime.errors import OutOfTime
from searchapp.sources.candidates import has_loose_match
from searchapp.sources.grep.batches import count_matching_lines, matching_lines
from searchapp.sources.grep.matchers import Line, Matcher, matcher_for
from searchapp.sources.index.freshness import snapshots_for_exact
from searchapp.sources.listing import report_named_like, skipped_counts
from searchapp.sources.results import Position, SourceHit
from searchapp.sources.scope import Scope, deadline_detail, scopes
from searchapp.sources.slots import slots
from searchapp.text.matching import excerpt

CURSOR_KIND = "sources"
_SECONDS_KEPT_FOR_HITS = 0.25
# A scan stops well before its deadline, so it is given more.
_SECONDS_MORE_TO_TALLY_A_SCAN = 0.75


def _position(line: Line) -> Position:
    return Position(*line.place, line.number)


def search_sources(
    collections: Sequence[Collection], query: Query, globs: Globs, paging: Paging, context: int = 0
) -> Answer[SourceHit]:
    job = partial(_search, collections, query, globs, paging, context)
    return PullGuard(collections).check(slots.answer(job, regex=query.mode == "regex"))


def _search(
    collections: Sequence[Collection], query: Query, globs: Globs, paging: Paging, context: int
) -> Answer[SourceHit]:
    deadline = search_deadline()
    after = Position.from_cursor(CURSOR_KIND, paging.cursor)
    coverage = Coverage("scan")
    matcher = matcher_for(query, deadline)
    snapshots = snapshots_for_exact(collections) if matcher.literals else []
    searched = scopes(collections, globs, coverage, snapshots)
    time_for_lines = deadline - _SECONDS_KEPT_FOR_HITS
    found = matching_lines(searched, matcher, after, paging.skip + paging.limit + 1, time_for_lines)
    in_time = until_deadline(found, coverage, deadline_detail())
    # ripgrep takes a while to exit, so it is reaped only once the hits are made.
    with closing(found):
        page = take_page(
            in_time,
            paging.limit,
            count=False,
            seen=(lambda line: _position(line) <= after) if after else None,
            weigh=lambda line: len(line.text),
            skip=paging.skip,
        )
        hits = _hits(page.items, searched, matcher, context, deadline)
        answer = page.answer(
            hits, paging.max_bytes, coverage, lambda line: _position(line).cursor(CURSOR_KIND)
        )
    if paging.count and answer.count is None and not coverage.has("deadline"):
        try:
            tally = count_matching_lines(searched, matcher, time_for_lines)
            answer = replace(answer, count=tally.total(), tally=tally)
        except OutOfTime:
            coverage.missed_deadline(deadline_detail())
    elif paging.tally_seconds is not None and answer.count == len(page.items):
        answer = replace(answer, tally=Counter(line.place for line in page.items))
    elif paging.tally_seconds and not coverage.has("deadline"):
        more = _SECONDS_MORE_TO_TALLY_A_SCAN if coverage.strategy == "scan" else 0
        until = min(time.monotonic() + paging.tally_seconds + more, time_for_lines)
        with suppress(OutOfTime):
            answer = replace(answer, tally=count_matching_lines(searched, matcher, until))
    if query.mode == "exact" and not after:
        report_named_like(searched, query.text, coverage)
    if not answer.results:
        coverage.skipped = skipped_counts(searched)
        loosely = partial(has_loose_match, searched, time_for_lines)
        coverage.suggestion = None if after or paging.skip else query.suggestion_when_empty(loosely)
    return answer


def _hits(
    lines: Sequence[Line],
    searched: Sequence[Scope],
    matcher: Matcher,
    context: int,
    deadline: float,
) -> Iterator[SourceHit]:
    by_name = {scope.collection.name: scope for scope in searched}
    spans = iter(matcher.spans([line.text for line in lines], deadline))
    for (name, path), group in groupby(lines, lambda line: (line.collection, line.path)):
        scope, source_path, in_file = by_name[name], paths.to_source_path(path), list(group)
        text, layout = scope.texts.get(path), scope.files.layout_of(path)
        twins = text.twins() if text else scope.files.twins_in(path, is_a_source=True)
        around = _lines_around(scope, in_file, context) if context else {}
        for _, _, number, line in in_file:
            yield SourceHit(
                collection=name,
                source_path=source_path,
                line_number=number,
                end_line_number=number,
                before=[around[n] for n in range(number - context, number) if n in around],
                after=[around[n] for n in range(number + 1, number + context + 1) if n in around],
                citation=twins.cite(name, path, number, [line]),
                **layout.location_of(number),
                **vars(excerpt(line, next(spans))),
            )


def _lines_around(scope: Scope, lines: Sequence[Line], context: int) -> dict[int, str]:
    around: dict[int, str] = {}
    # The file may have gone away since ripgrep read it.
    with suppress(NotASource), scope.files.open(lines[0].path) as file:
        reader = LineReader(file)
        for line in lines:
            reader.skip_to(line.number - context)
            start, end = reader.number, line.number + context + 1
            around.update(enumerate(reader.take_context(end - start, limits.HIT_CHARACTERS), start))
    return around
