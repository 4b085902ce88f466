"""The words of versions that the index does not hold yet, which a Query counts for itself."""

import threading
import time
from collections.abc import Callable

from searchapp.engine.interface import Document

# How much text a Query may read, and for how long. Each document counts as at least a kilobyte.
BYTES = 4_000_000
_SECONDS = 2.0
_LEAST_BYTES = 1_000
_BYTES_REMEMBERED = 4 * BYTES

# By version, the oldest first, each with its size.
_remembered: dict[int, tuple[Document, int]] = {}
_remembered_bytes = 0
_lock = threading.Lock()


class Unindexed:
    """What one Query may spend. Documents are remembered from one Query to the next."""

    def __init__(self, deadline: float) -> None:
        self.room = BYTES
        self._deadline = min(time.monotonic() + _SECONDS, deadline)

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def reserve(self, size: int) -> None:
        self.room -= max(size, _LEAST_BYTES)

    def get(self, version: int, make: Callable[[], Document]) -> Document | None:
        """Give None if it would have to be made, and time is up."""
        if document := remembered(version):
            return document
        return None if self.is_late else _remember(make())


def remembered(version: int) -> Document | None:
    return known[0] if (known := _remembered.get(version)) else None


def _remember(document: Document) -> Document:
    global _remembered_bytes
    size = max(len(document.grams) // 2 + len(document.stored), _LEAST_BYTES)
    with _lock:
        if document.version not in _remembered:
            _remembered[document.version] = document, size
            _remembered_bytes += size
        while _remembered_bytes > _BYTES_REMEMBERED:
            _remembered_bytes -= _remembered.pop(next(iter(_remembered)))[1]
    return document
