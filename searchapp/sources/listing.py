"""Listing the Sources of collections, or what in them is not a Source."""

import time
from collections.abc import Iterator, Sequence

from searchapp import limits
from searchapp.answers import Answer, Coverage, Problem, fit, take_page, unavailable
from searchapp.query import Paging
from searchapp.sources import paths
from searchapp.sources.candidates import Scope, scopes
from searchapp.sources.collection import Collection
from searchapp.sources.globs import Globs
from searchapp.sources.position import Position
from searchapp.sources.results import ListedFile
from searchapp.sources.ripgrep import DeadlineReached, RipgrepError
from searchapp.sources.rule import Entry, NotASource
from searchapp.sources.skips import Skip

_CURSOR_KIND = "files"


def list_files(
    collections: Sequence[Collection], globs: Globs, paging: Paging, *, skipped: bool = False
) -> Answer[ListedFile]:
    deadline = time.monotonic() + limits.SEARCH_SECONDS
    after = Position.from_cursor(_CURSOR_KIND, paging.cursor)
    coverage = Coverage("scan")

    def listed() -> Iterator[tuple[Position, ListedFile]]:
        entries_of = _skipped_entries if skipped else source_entries
        try:
            for scope in scopes(collections, globs, coverage):
                name = scope.collection.name
                if after and name < after.collection:
                    continue
                for entry in entries_of(scope, after, deadline):
                    source_path = paths.to_source_path(entry.path)
                    file = ListedFile(name, source_path, entry.skip, entry.is_folder)
                    yield Position.of(name, entry.path), file
        except DeadlineReached:
            detail = f"The list was stopped at its limit of {limits.SEARCH_SECONDS:g} s."
            coverage.missed(Problem("deadline", detail))

    try:
        seen = (lambda item: item[0] <= after) if after else None
        page = take_page(listed(), paging.limit, count=False, seen=seen)
    except RipgrepError as error:
        return unavailable("ripgrep", str(error))
    files = fit((file for _, file in page.items), paging.max_bytes, coverage)
    timed_out = coverage.has("deadline")
    if not files:
        coverage.extras["skipped"] = None
    more = files and (page.more or timed_out or len(files) < len(page.items))
    cursor = page.items[len(files) - 1][0].cursor(_CURSOR_KIND) if more else None
    return Answer(files, coverage, cursor, None if timed_out else page.total)


def source_entries(scope: Scope, start: Position | None, deadline: float) -> Iterator[Entry]:
    candidates, timed_out = scope.scan(None, deadline)
    if timed_out:
        raise DeadlineReached
    if start:
        candidates = start.rest_of(scope.collection.name, candidates)
    for path in scope.sources_among(candidates, deadline):
        yield Entry(path, False, None)


def _skipped_entries(scope: Scope, start: Position | None, deadline: float) -> Iterator[Entry]:
    """Walk in Python, since ripgrep is silent about what it passes over."""
    for entry in scope.rule.walk(scope.globs.may_reach):
        if time.monotonic() >= deadline:
            raise DeadlineReached
        if start and Position.of(scope.collection.name, entry.path) <= start:
            continue
        if entry.is_folder or scope.globs.admits(entry.path):
            skip = entry.skip or _skip_by_content(scope, entry.path)
            if skip:
                yield Entry(entry.path, entry.is_folder, skip)


def _skip_by_content(scope: Scope, path: bytes) -> Skip | None:
    try:
        scope.rule.open(path).close()
    except NotASource as refusal:
        return refusal.skip
    return None
