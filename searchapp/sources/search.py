"""Exact and regex search: one page of hits, with their context and an honest coverage."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from searchapp.core import limits
from searchapp.core.answers import Answer, Coverage
from searchapp.core.citation import cite_source, digest_of
from searchapp.core.paging import search_deadline, take_page, until_deadline
from searchapp.core.text import excerpt
from searchapp.query.query import Paging, Query
from searchapp.sources.collection import Collection
from searchapp.sources.files import paths
from searchapp.sources.files.globs import Globs
from searchapp.sources.files.lines import LineReader
from searchapp.sources.files.source_files import NotASource
from searchapp.sources.grep.batches import matching_lines
from searchapp.sources.grep.matchers import Line, Matcher, matcher_for
from searchapp.sources.index.trackers import snapshot_of
from searchapp.sources.listing import skipped_counts
from searchapp.sources.results import Position, SourceHit
from searchapp.sources.scope import Scope, deadline_detail, scopes
from searchapp.sources.slots import slots

CURSOR_KIND = "sources"
_SECONDS_KEPT_FOR_HITS = 0.25


class _Match(NamedTuple):
    scope: Scope
    line: Line

    @property
    def position(self) -> Position:
        return Position.of(self.scope.collection.name, self.line.path, self.line.number)


def search_sources(
    collections: Sequence[Collection], query: Query, globs: Globs, paging: Paging, context: int = 0
) -> Answer[SourceHit]:
    job = partial(_search, collections, query, globs, paging, context)
    return slots.answer(job, regex=query.mode == "regex")


def _search(
    collections: Sequence[Collection], query: Query, globs: Globs, paging: Paging, context: int
) -> Answer[SourceHit]:
    deadline = search_deadline()
    after = Position.from_cursor(CURSOR_KIND, paging.cursor)
    coverage = Coverage("scan")
    matcher = matcher_for(query, deadline)
    searched = scopes(collections, globs, coverage, snapshot_of if matcher.literals else None)
    found = matching_lines(
        searched,
        matcher,
        None if paging.count else after,
        paging.limit + 1,
        deadline - _SECONDS_KEPT_FOR_HITS,
    )
    with closing(found):
        page = take_page(
            until_deadline(map(_Match._make, found), coverage, deadline_detail()),
            paging.limit,
            count=paging.count,
            seen=(lambda match: match.position <= after) if after else None,
            weigh=lambda match: len(match.line.text),
        )
    hits = _hits(page.items, matcher, context, deadline)
    answer = page.answer(hits, paging.max_bytes, coverage, lambda m: m.position.cursor(CURSOR_KIND))
    if not answer.results:
        coverage.skipped = skipped_counts(searched)
        coverage.suggestion = None if after else query.suggestion_when_empty()
    return answer


def _hits(
    matches: Sequence[_Match], matcher: Matcher, context: int, deadline: float
) -> Iterator[SourceHit]:
    spans = matcher.spans([match.line.text for match in matches], deadline)
    in_files = groupby(zip(matches, spans, strict=True), lambda m: (m[0].scope, m[0].line.path))
    for (scope, path), in_file in in_files:
        name, source_path = scope.collection.name, paths.to_source_path(path)
        hits = (
            SourceHit(
                collection=name,
                source_path=source_path,
                line_number=line.number,
                end_line_number=line.number,
                citation=cite_source(name, path, line.number, line.number, digest_of([line.text])),
                page=scope.files.page_of(path, line.number),
                **vars(excerpt(line.text, line_spans)),
            )
            for (_, line), line_spans in in_file
        )
        yield from _with_context(scope, path, hits, context) if context else hits


def _with_context(
    scope: Scope, path: bytes, hits: Iterable[SourceHit], context: int
) -> Iterator[SourceHit]:
    try:
        file = scope.files.open(path)
    except NotASource:
        # It went away after ripgrep had read it.
        yield from hits
        return
    with file:
        reader = LineReader(file)
        lines: dict[int, str] = {}
        for hit in hits:
            first = hit.line_number - context
            lines = {number: line for number, line in lines.items() if number >= first}
            reader.skip_to(first)
            while (number := reader.number) <= hit.line_number + context and not reader.at_end():
                lines[number] = reader.take_context(limits.HIT_CHARACTERS)
            before = [text for number, text in lines.items() if number < hit.line_number]
            after = [text for number, text in lines.items() if number > hit.line_number]
            yield replace(hit, before=before, after=after)
