"""Several collections ranked as one, so that their scores can be compared."""

import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice

import numpy as np
from numpy.typing import NDArray

from searchapp.core.text import Phrase
from searchapp.formats.html import is_html
from searchapp.ranking.corpus import Corpus, LinesHolding, lines_holding
from searchapp.ranking.documents import Shape
from searchapp.sources.files import paths
from searchapp.sources.grep.batches import lines_in_files
from searchapp.sources.grep.matchers import ExactMatcher
from searchapp.sources.ranked.collection_postings import CollectionPostings
from searchapp.sources.scope import Scope

# Enough to choose a Source's best passages from, without reading a common word to the end.
_LINES_OF_A_SOURCE = 500
_BATCH_FILES = 1_000


class SourcePostings(Corpus):
    def __init__(self, parts: Sequence[CollectionPostings], deadline: float) -> None:
        self._parts = parts
        self._deadline = deadline
        self._starts = [0, *accumulate(len(part.present) for part in parts)][:-1]
        self.present = np.concatenate([part.present for part in parts])
        self._is_ordered = np.concatenate([np.arange(len(s.present)) < s.ordered for s in parts])
        self.lengths, self.title_lengths = np.concatenate([part.lengths for part in parts]).T

    def source(self, document: int) -> tuple[Scope, bytes]:
        index = bisect_right(self._starts, document) - 1
        part = self._parts[index]
        return part.scope, part.path(document - self._starts[index])

    def postings(self, key: str) -> NDArray[np.void]:
        found = [part.postings(key) for part in self._parts]
        if len(found) == 1:
            return found[0]
        joined = np.concatenate(found)
        joined["document"] += np.repeat(self._starts, list(map(len, found))).astype(np.uint32)
        return joined

    def shapes(self, documents: Sequence[int]) -> list[Shape | None]:
        found: dict[int, Shape] = {}
        for part, start in zip(self._parts, self._starts, strict=True):
            if own := [d - start for d in documents if 0 <= d - start < len(part.present)]:
                found |= {start + number: shape for number, shape in part.shapes(own).items()}
        return [found.get(document) for document in documents]

    def may_hold(self, phrases: Sequence[Phrase]) -> NDArray[np.bool_]:
        return np.concatenate([part.may_hold(phrases) for part in self._parts])

    def holding(
        self, phrases: Sequence[Phrase], documents: Iterable[int], wanted: int
    ) -> Iterator[tuple[int, LinesHolding]]:
        remaining, size = iter(documents), wanted + wanted // 4
        while batch := list(islice(remaining, size)):
            lines = self._lines_holding(phrases, batch)
            yield from ((d, lines[d]) for d in batch if d in lines and all(lines[d]))
            size = min(size * 4, _BATCH_FILES)

    def tie_break(self, document: int) -> tuple[str, bytes]:
        scope, path = self.source(document)
        return scope.collection.name, paths.order(path)

    def in_order(self, ascending: NDArray[np.int64]) -> Iterable[int]:
        """Most are numbered in path order, which spares sorting all that hold a stop word."""
        ordered = self._is_ordered[ascending]
        others = super().in_order(ascending[~ordered])
        return heapq.merge(ascending[ordered].tolist(), others, key=self.tie_break)

    def admits(self, document: int) -> bool:
        scope, path = self.source(document)
        return scope.globs.admits(path)

    def spellings(self, lengths: range) -> Iterator[str]:
        for part in self._parts:
            yield from part.spellings(lengths)

    def _lines_holding(
        self, phrases: Sequence[Phrase], batch: list[int]
    ) -> dict[int, LinesHolding]:
        by_scope: defaultdict[Scope, dict[bytes, int]] = defaultdict(dict)
        found: defaultdict[int, LinesHolding] = defaultdict(lambda: [[] for _ in phrases])
        for document in batch:
            scope, path = self.source(document)
            shape = self.shapes([document])[0] if is_html(paths.comparable(path)) else None
            if shape and shape.visible is not None:
                found[document] = lines_holding(phrases, [line.text for line in shape.visible])
            else:
                by_scope[scope][path] = document
        matcher = ExactMatcher(*phrases)
        if matcher.is_precise:
            matcher.arguments.append(f"--max-count={_LINES_OF_A_SOURCE}")
        for scope, documents in by_scope.items():
            for line in lines_in_files(scope, documents, matcher, self._deadline):
                lines = found[documents[line.path]]
                if matcher.is_precise and line.text.isascii():
                    lines[0].append(line.number)
                    continue
                for phrase, numbers in zip(phrases, lines, strict=True):
                    if len(numbers) < _LINES_OF_A_SOURCE and phrase.occurs_in(line.text):
                        numbers.append(line.number)
        return found
