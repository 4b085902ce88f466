"""What ranking asks of the documents that it orders, each of which is a number."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchapp.core.text import Phrase
from searchapp.ranking.documents import POSTING, Document, Shape
from searchapp.ranking.question import Form

# For each phrase, the numbers of the lines that hold it.
LinesHolding = list[list[int]]


class Corpus(ABC):
    """The arrays are by document number. Numbers that stand for nothing are never `present`."""

    present: NDArray[np.bool_]
    lengths: NDArray[np.int64]
    title_lengths: NDArray[np.int64]

    @abstractmethod
    def postings(self, key: str) -> NDArray[np.void]:
        """List the present documents that hold a key, in ascending order."""

    @abstractmethod
    def shapes(self, documents: Sequence[int]) -> list[Shape | None]:
        """None stands for a document whose words are not known."""

    @abstractmethod
    def may_hold(self, phrases: Sequence[Phrase]) -> NDArray[np.bool_]:
        """Mark at least every document that holds all of some phrases."""

    @abstractmethod
    def holding(
        self, phrases: Sequence[Phrase], documents: Iterable[int], wanted: int
    ) -> Iterator[tuple[int, LinesHolding]]:
        """Keep, lazily and in their order, the documents that hold all of some phrases."""

    @abstractmethod
    def tie_break(self, document: int) -> Any:
        """Give what orders documents of equal score, which must not depend on their numbers."""

    def in_order(self, ascending: NDArray[np.int64]) -> Iterable[int]:
        return sorted(ascending.tolist(), key=self.tie_break)

    def admits(self, document: int) -> bool:
        """Tell whether a document may be shown. The others still count in the statistics."""
        return True

    def share_holding(self, forms: tuple[Form, ...], found: int) -> tuple[int, int]:
        """Give how many documents hold a term and how many there are, when `found` do here."""
        return found, int(self.present.sum())


def postings_among(documents: Iterable[tuple[int, Document]], key: str) -> NDArray[np.void]:
    held = (document.posting(n, key) for n, document in documents if key in document.counts)
    return np.frombuffer(b"".join(held), POSTING)


def lines_holding(phrases: Sequence[Phrase], texts: Sequence[str]) -> LinesHolding:
    return [[n for n, text in enumerate(texts, 1) if phrase.occurs_in(text)] for phrase in phrases]
