"""Choosing the Sources that a search or a list has to look at, in path order."""

import time
from bisect import bisect_left
from collections.abc import Iterator

from searchapp.sources.files import paths
from searchapp.sources.grep.matchers import Matcher
from searchapp.sources.grep.ripgrep import DeadlineReached
from searchapp.sources.grep.scan import scan
from searchapp.sources.index.reader import IndexFault
from searchapp.sources.index.snapshot import Snapshot
from searchapp.sources.index.substrings import required_for
from searchapp.sources.scope import Scope

# A scan stops this early, which leaves time to show what it has found.
_SECONDS_KEPT_FOR_LINES = 0.75


class Candidates:
    """The Sources from an ordered path on that may hold a match, or all without a matcher.

    `timed_out` tells, once they have been taken, that a scan was stopped before it had found all.
    """

    def __init__(
        self, scope: Scope, matcher: Matcher | None, start: bytes, deadline: float
    ) -> None:
        self.timed_out = False
        self._scope = scope
        self._matcher = matcher
        self._start = start
        self._deadline = deadline

    def __iter__(self) -> Iterator[bytes]:
        scope = self._scope
        for path, is_known in self._paths():
            if time.monotonic() >= self._deadline:
                raise DeadlineReached
            # The rule is applied lazily, since sniffing every file would cost more than the search.
            if scope.globs.admits(path) and (is_known or scope.is_source(path)):
                yield path

    def _paths(self) -> Iterator[tuple[bytes, bool]]:
        start = self._start
        if snapshot := self._scope.snapshot:
            try:
                for path in self._from_index(snapshot):
                    yield path, path not in snapshot.unsure
                    start = paths.order(path) + b"\0"
                return
            except IndexFault:
                self._scope.give_up_the_index()
        matching = self._matcher.arguments if self._matcher else None
        found, self.timed_out = scan(
            self._scope, matching, self._deadline - _SECONDS_KEPT_FOR_LINES
        )
        for path in found[bisect_left(found, start, key=paths.order) :]:
            yield path, False

    def _from_index(self, snapshot: Snapshot) -> Iterator[bytes]:
        self._scope.account_for_snapshot(snapshot)
        literals = self._matcher.literals if self._matcher else None
        first, stop = self._scope.globs.ordered_range()
        required = required_for(literals) if literals else None
        return snapshot.candidates(required, max(first, self._start), stop)
