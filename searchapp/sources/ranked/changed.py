"""The words of files that the index does not hold yet, remembered from one Query to the next."""

import threading
from typing import NamedTuple

from searchapp.ranking.documents import Document
from searchapp.sources.index.versions import Contents
from searchapp.sources.index.vocabulary import document_of

_BYTES_OF_A_FILE = 2_000_000
# Of text. What is known of it takes up to ten times as much.
_BYTES_REMEMBERED = 4_000_000
_LEAST_BYTES = 2_000


class _Version(NamedTuple):
    digest: bytes
    size: int
    document: Document


# Only the latest version of each path, the oldest first.
_latest: dict[tuple[str, bytes], _Version] = {}
_lock = threading.Lock()


def analysed(collection: str, path: bytes, contents: Contents | None) -> Document | None:
    """Give None for a file that is too large for a Query to read by itself."""
    if not contents or contents.data is None or contents.size > _BYTES_OF_A_FILE:
        return None
    known = _latest.get((collection, path))
    if known and known.digest == contents.digest:
        return known.document
    document = document_of(path, contents.data)
    with _lock:
        _latest.pop((collection, path), None)
        _latest[collection, path] = _Version(
            contents.digest, max(contents.size, _LEAST_BYTES), document
        )
        excess = sum(version.size for version in _latest.values()) - _BYTES_REMEMBERED
        while excess > 0:
            excess -= _latest.pop(next(iter(_latest))).size
    return document
