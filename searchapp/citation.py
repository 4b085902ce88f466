"""The written form of a Citation."""

import hashlib
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote

from searchapp.text import compose

DIGEST_DIGITS = 12


class Digest:
    """The digest of composed text, fed in pieces so that a huge line is never held whole."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._unsettled = ""

    def update(self, piece: str) -> None:
        text = compose(self._unsettled + piece)
        # The last base character may still compose with the start of the next piece.
        cut = max(len(text) - 1, 0)
        while cut and unicodedata.combining(text[cut]):
            cut -= 1
        self._hash.update(text[:cut].encode())
        self._unsettled = text[cut:]

    def copy(self) -> "Digest":
        twin = Digest()
        twin._hash, twin._unsettled = self._hash.copy(), self._unsettled
        return twin

    def __str__(self) -> str:
        settled = self._hash.copy()
        settled.update(self._unsettled.encode())
        return settled.hexdigest()[:DIGEST_DIGITS]


def digest_of(lines: Iterable[str]) -> str:
    return hashlib.sha256(compose("\n".join(lines)).encode()).hexdigest()[:DIGEST_DIGITS]


def line_anchor(first: int, last: int) -> str:
    return f"#L{first}" if first == last else f"#L{first}-L{last}"


def cite_source(collection: str, path: bytes, first: int, last: int, digest: Digest | str) -> str:
    return f"{collection}/{quote(path)}{line_anchor(first, last)}@{digest}"


def cite_note(key: int | str, first: int, last: int, digest: Digest | str) -> str:
    return f"note:{key}{line_anchor(first, last)}@{digest}"
