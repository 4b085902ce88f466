"""Choosing the Sources that a search or a list has to look at: from the index, or by a scan."""

import heapq
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from searchapp.collections.documents.upkeep import documents_in
from searchapp.collections.files import paths
from searchapp.collections.files.source_files import NotASource
from searchapp.collections.files.walk import is_real_folder
from searchapp.collections.ripgrep import DeadlineReached, Ripgrep
from searchapp.engine.interface import EVERYTHING, IndexFault, Place
from searchapp.engine.substrings import holding_any
from searchapp.query.answers import Coverage
from searchapp.query.paging import check_time
from searchapp.runtime.errors import OutOfTime
from searchapp.sources.grep.matchers import Matcher, RegexMatcher
from searchapp.sources.index.manifest import searcher_of
from searchapp.sources.results import Position
from searchapp.sources.scope import Scope
from searchapp.text.matching import LoosePhrase
from searchapp.text.raw_text import RawText

# A scan stops this early, which leaves time to show what it has found.
_SECONDS_KEPT_FOR_LINES = 0.75
# Unlike --files-with-matches, a count ends its line, so it is flushed before a kill.
_FIRST_MATCH = ("--count", "--max-count=1")
_SECONDS_FOR_A_HINT = 1.5
_BYTES_OF_A_FILE = 2_000_000
_CHARACTERS_SCANNED_FOR = 40

Candidates = Iterator[tuple[Scope, bytes]]


def candidates_in(
    scopes: Sequence[Scope],
    matcher: Matcher | None,
    after: Position | None,
    deadline: float,
    *,
    allow_gaps: bool = False,
) -> Iterator[Candidates]:
    """Give runs of the Sources from a place on that may hold a match, or of all without a matcher.

    Neighbouring collections with an index are asked as one, and each other one is scanned. A scan
    that runs out of time raises, but with `allow_gaps` it first gives what it has found.
    """
    start = (after.collection, after.ordered_path) if after else ("", b"")
    remaining = {s.collection.name: s for s in scopes if s.collection.name >= start[0]}
    matching, is_regex = matcher.arguments if matcher else None, isinstance(matcher, RegexMatcher)
    scan_deadline = deadline - _SECONDS_KEPT_FOR_LINES

    def until_a_fault(indexed: list[Scope]) -> Iterator[Place]:
        nonlocal start
        try:
            for name, ordered in _from_the_index(indexed, matcher, start):
                yield name, ordered
                start = name, ordered + b"\0"
        except IndexFault:
            for scope in indexed:
                scope.give_up_the_index()

    for is_indexed, group in groupby(remaining.values(), lambda scope: bool(scope.snapshot)):
        neighbours = list(group)
        if is_indexed:
            yield _sources(remaining, until_a_fault(neighbours), deadline)
        for scope in (s for s in neighbours if not s.snapshot and s.collection.name >= start[0]):
            found, timed_out = scan(scope, matching, scan_deadline, is_regex=is_regex)
            if timed_out and allow_gaps:
                scope.missed_deadline()
            usable = found if allow_gaps or not timed_out else []
            places = [(scope.collection.name, paths.order(path)) for path in usable]
            yield _sources(remaining, places[bisect_left(places, start) :], deadline)
            if timed_out:
                raise DeadlineReached


def _sources(scopes: dict[str, Scope], places: Iterable[Place], deadline: float) -> Candidates:
    for name, ordered in places:
        check_time(deadline)
        scope, path = scopes[name], paths.from_order(ordered)
        is_known = scope.snapshot and path not in scope.snapshot.unsure
        # The rule is applied lazily, since sniffing every file would cost more than the search.
        if scope.globs.admits(path) and (is_known or scope.is_source(path)):
            yield scope, path


def _from_the_index(scopes: list[Scope], matcher: Matcher | None, start: Place) -> Iterator[Place]:
    snapshots, stop = [scope.snapshot for scope in scopes if scope.snapshot], None
    for scope in scopes:
        scope.account_for_snapshot()
    if len(scopes) == 1:
        name, (first, end) = scopes[0].collection.name, scopes[0].globs.ordered_range()
        start = max(start, (name, first)) if first else start
        stop = (name, end) if end else None
    unsure = [(s.collection, paths.order(path)) for s in snapshots for path in s.unsure]
    unsure = sorted(place for place in unsure if start <= place and (not stop or place < stop))
    if not (searcher := searcher_of(snapshots)):
        return iter(unsure)
    condition = holding_any(matcher.literals) if matcher and matcher.literals else EVERYTHING
    indexed = searcher.in_order(condition, start if start[0] else None, stop)
    return heapq.merge(indexed, unsure) if unsure else indexed


def scan(
    scope: Scope, matching: Sequence[str] | None, deadline: float, *, is_regex: bool = False
) -> tuple[list[bytes], bool]:
    """List the files that may hold a match, or all files, and tell whether time ran out first."""
    rule, root = scope.rule, scope.collection.root
    # ripgrep follows a symlink, and waits on a FIFO, that is named on its command line.
    starts = [path for path in scope.globs.starting_paths() if is_real_folder(rule, path)]
    linked_folders, linked_files = rule.links_under(starts)
    if not (named := [b"./" + path for path in (*starts, *linked_folders)]):
        return [], False
    # Spare ripgrep the folders in which the rule would refuse every file anyway.
    pruning = [f"--glob=!{name}/" for name in rule.exclude.always_ignored_folders()]
    hidden = ["--hidden"] if scope.collection.include_hidden else []
    where: list[str | bytes] = ["--null", "--with-filename", *pruning, *hidden, "--", *named]
    mode = ["--files"] if matching is None else [*_FIRST_MATCH, *matching]
    found, timed_out = set(linked_files), False
    try:
        with Ripgrep([*mode, *where], deadline, folder=root) as run:
            # A document's own bytes say nothing of its text, so each is a candidate.
            found.update(documents := documents_in(rule, starts))
            if matching is None:
                found.update(path.removeprefix(b"./") for path in run.records(b"\0"))
            else:
                found.update(path for path, _ in run.file_records())
            scope.account_for(run.file_errors(), deadline)
            scope.account_for_documents(documents)
        if is_regex:
            # `^` and `$` miss the lines that end in CR, so any file with such is a candidate.
            with Ripgrep([*_FIRST_MATCH, "-e", r"(?-u:\r.)", *where], deadline, folder=root) as run:
                found.update(path for path, _ in run.file_records())
    except OutOfTime:
        timed_out = True
    return sorted(found, key=paths.order), timed_out


def has_loose_match(scopes: Sequence[Scope], deadline: float, phrase: LoosePhrase) -> bool:
    """After an exact search found nothing, look through its candidates for other typography."""
    deadline = min(deadline, time.monotonic() + _SECONDS_FOR_A_HINT)
    with suppress(OutOfTime):
        for scope in scopes:
            for path in scope.texts if scope.snapshot else _scanned(scope, phrase, deadline):
                check_time(deadline)
                with suppress(NotASource):
                    text = scope.texts.get(path) or RawText.of_file(
                        scope.files.read(path, _BYTES_OF_A_FILE)
                    )
                    if text.loose_lines(phrase, 1):
                        return True
    return False


def _scanned(scope: Scope, phrase: LoosePhrase, deadline: float) -> Iterable[bytes]:
    """Look for its letters and digits, where any byte past ASCII may be an accented one."""
    letters = [c for c in "".join(phrase.pieces).lower() if c.isalnum()][:_CHARACTERS_SCANNED_FOR]
    if not letters:
        return []
    pattern = "[^0-9a-z]*".join(rf"[{c if c.isascii() else ''}\x80-\xFF]" for c in letters)
    # What could not be searched has been said already.
    quiet = Scope(scope.collection, scope.globs, Coverage(None))
    found, _ = scan(quiet, ["--multiline", "-e", f"(?i-u){pattern}"], deadline)
    return filter(scope.globs.admits, found)
