"""What ranking asks of a layer, and the versions that the index does not hold yet."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

from cachetools import TTLCache

from searchapp.engine.interface import EVERYTHING, Condition, Document, Place, Searcher
from searchapp.text.matching import Phrase
from searchapp.text.raw_text import RawText

# How much text a Query may read, and for how long. Each document counts as at least a kilobyte.
BYTES = 4_000_000
_SECONDS = 2.0
_LEAST_BYTES = 1_000
_BYTES_REMEMBERED = 4 * BYTES
# Once the index has a version, or another has replaced it, no Query asks for it again.
_SECONDS_KEPT_UNUSED = 120


def _size_of(document: Document) -> int:
    return min(max(len(document.grams) + len(document.stored), _LEAST_BYTES), _BYTES_REMEMBERED)


_remembered: TTLCache[int, Document] = TTLCache(
    _BYTES_REMEMBERED, _SECONDS_KEPT_UNUSED, getsizeof=_size_of
)
_lock = threading.Lock()


class Corpus(ABC):
    """The documents that a caller may see. Statistics are of all, and hits of the `admitted`."""

    searcher: Searcher
    admitted: Condition = EVERYTHING
    # Whether the searcher has the words of every document.
    is_whole = True
    # Whether `admits` may refuse anything.
    is_narrowed = False
    passages_each: int

    @abstractmethod
    def text(self, place: Place) -> RawText:
        """Give a document as it is now, which is nothing if it has gone."""

    @abstractmethod
    def check_deadline(self) -> None:
        """Raise once the deadline has passed."""

    def admits(self, place: Place) -> bool:
        """Apply the filters that `admitted` cannot express."""
        return True

    def prefetch(self, places: Sequence[Place]) -> None:  # noqa: B027
        """Hear that the texts of some documents may be wanted next."""

    def unranked(self, phrases: Sequence[Phrase]) -> Iterable[tuple[Place, list[int]]]:
        """Give a few lines of each document that the searcher lacks, if it has all the phrases."""
        return ()


class Unindexed:
    """What one Query may spend. Documents are remembered from one Query to the next."""

    def __init__(self, deadline: float) -> None:
        self.room = BYTES
        self._deadline = min(time.monotonic() + _SECONDS, deadline)

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    @property
    def is_spent(self) -> bool:
        return self.room < 0 or self.is_late

    def reserve(self, size: int) -> None:
        self.room -= max(size, _LEAST_BYTES)

    def get(self, version: int, make: Callable[[], Document]) -> Document | None:
        """Give None if it would have to be made, and time is up."""
        if document := remembered(version):
            return document
        return None if self.is_late else _remember(make())


def remembered(version: int) -> Document | None:
    with _lock:
        document = _remembered.get(version)
    return document and _remember(document)


def _remember(document: Document) -> Document:
    with _lock:
        _remembered[document.version] = document
    return document
