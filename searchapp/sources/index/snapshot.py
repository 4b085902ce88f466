"""What a worker knew of a collection at the moment when a Query began. It never changes."""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from searchapp.core.trigrams import Required
from searchapp.sources.files import paths
from searchapp.sources.files.skips import Skip
from searchapp.sources.files.walk import Entry
from searchapp.sources.index.reader import IndexReader


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Each path in the collection is in exactly one of three states.

    `current` has a 1 for each version that is a Source as it stands on disk. `skipped` is known
    not to be a Source. Nothing is known of the `unsure`, so they are always candidates.
    """

    reader: IndexReader
    current: bytes
    skipped: Mapping[bytes, Entry]
    unsure: frozenset[bytes]

    @cached_property
    def unreadable_folders(self) -> list[bytes]:
        return [path for path, entry in self.skipped.items() if entry.skip is Skip.UNREADABLE]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """Give each version's count of words, and that of its title."""
        return np.frombuffer(self.reader.lengths[: 2 * len(self.current)], np.int64).reshape(-1, 2)

    def size(self) -> tuple[int, int]:
        """Count the Sources that the index holds, and their bytes."""
        return self.current.count(1), sum(compress(self.reader.sizes, self.current))

    def candidates(self, required: Required, start: bytes, stop: bytes | None) -> Iterator[bytes]:
        """Give the paths that may satisfy an expression, in order, between two ordered paths."""
        reader = self.reader
        reader.check()
        ordered = reader.ordered_versions
        first = bisect_left(reader.paths, start, hi=ordered, key=paths.order)
        end = bisect_left(reader.paths, stop, hi=ordered, key=paths.order) if stop else ordered
        others = [
            path
            for path in (*self._holding(required, ordered, len(self.current)), *self.unsure)
            if start <= paths.order(path) and (not stop or paths.order(path) < stop)
        ]
        in_order = self._holding(required, first, end)
        if not others:
            return in_order
        return heapq.merge(in_order, sorted(others, key=paths.order), key=paths.order)

    def _holding(self, required: Required, first: int, end: int) -> Iterator[bytes]:
        numbers: Iterable[int] = range(first, end)
        if required:
            numbers = self.reader.holding(required, first, end)
        return (self.reader.paths[number] for number in numbers if self.current[number])
