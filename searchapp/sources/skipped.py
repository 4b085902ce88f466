"""What in a collection is not a Source."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from searchapp.sources.files import paths
from searchapp.sources.files.rule import Entry
from searchapp.sources.grep.ripgrep import DeadlineReached
from searchapp.sources.index.snapshot import Snapshot
from searchapp.sources.scope import Scope


def skipped_entries(scope: Scope, start: bytes, deadline: float) -> Iterator[Entry]:
    """Without an index, walk in Python, since ripgrep is silent about what it passes over."""
    entries: Iterable[Entry]
    if scope.snapshot:
        entries = sorted(_suspects(scope.snapshot), key=lambda entry: paths.order(entry.path))
    else:
        entries = scope.rule.walk(scope.globs.may_reach)
    for entry in entries:
        if time.monotonic() >= deadline:
            raise DeadlineReached
        if paths.order(entry.path) >= start and (judged := _judged(scope, entry)):
            yield judged


def skipped_counts(scopes: Sequence[Scope]) -> dict[str, int] | None:
    """Count by reason, or give None in a scan, where that would cost more than the search."""
    counts: Counter[str] = Counter()
    for scope in scopes:
        if not scope.snapshot:
            return None
        judged = (_judged(scope, entry) for entry in _suspects(scope.snapshot))
        counts.update(entry.skip.value for entry in judged if entry and entry.skip)
    return dict(sorted(counts.items())) if scopes else None


def _suspects(snapshot: Snapshot) -> Iterator[Entry]:
    yield from snapshot.skipped.values()
    yield from (Entry(path, False, None) for path in snapshot.unsure)


def _judged(scope: Scope, entry: Entry) -> Entry | None:
    if not (scope.globs.may_reach if entry.is_folder else scope.globs.admits)(entry.path):
        return None
    if entry.skip:
        return entry
    skip = scope.rule.why_skipped(entry.path)
    return Entry(entry.path, False, skip) if skip else None
