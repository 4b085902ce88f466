"""Cutting whole documents into tokens quickly, as rows of numbers.

What stands between two spaces repeats so often that each such chunk is only read once.
"""

import re
import struct
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, islice, pairwise

from searchapp.ranking import words
from searchapp.ranking.words import AS_SPACES, DROPPED_WORDS, STOP_WORDS, TIES, Tie, joint
from searchapp.text.matching import compose

# A token is stored as a hash of its key, with its tie above that.
CODE_BITS = 21
# The columns of a row. All but the first are numbers of terms, or 0 for none.
CODE, KEY, JOINT, SPELLING = range(4)
ROW = struct.Struct("<4I")

_MOST_CHUNKS = 200_000
_NOT_A_SHARP = re.compile(rb"#(?<![cCfF\\]#)")
# Nearly all chunks are one compound in ASCII, and do not need the care of `compounds`.
_SIMPLE = re.compile(r"[._]?[a-zA-Z0-9]{1,60}+(?:\\?[-_.][a-zA-Z0-9]{1,60}+)*+")
_SIMPLE_WORD = re.compile(r"([-_.]?)([a-zA-Z0-9]+)")
_TIE_BITS = {sign: tie << CODE_BITS for sign, tie in TIES.items()}
_CASE_BITS = Tie.CASE << CODE_BITS

# A key, its code, its number, and the number of its spelling.
_Part = tuple[str, int, int, int]


def code_of(key: str) -> int:
    return zlib.crc32(key.encode()) & (1 << CODE_BITS) - 1


class Lexicon(dict[bytes, bytes]):
    """The rows of each chunk. `terms` are by their numbers."""

    def __init__(self) -> None:
        self.terms = [""]
        self._numbers = defaultdict[str, int](count(1).__next__)
        # By how it is written: a word's parts, and the row for its whole if it is in camelCase.
        self._words: dict[str, tuple[tuple[_Part, ...], bytes]] = {}
        self._lock = threading.Lock()

    def rows(self, texts: Iterable[str]) -> list[bytes]:
        encoded = (compose(text).encode(errors="replace") for text in texts)
        chunks = (_NOT_A_SHARP.sub(b" ", data).translate(AS_SPACES).split() for data in encoded)
        with self._lock:
            rows = [b"".join(map(self.__getitem__, of_a_text)) for of_a_text in chunks]
            new = islice(reversed(self._numbers), len(self._numbers) + 1 - len(self.terms))
            self.terms += reversed(list(new))
        return rows

    def __missing__(self, chunk: bytes) -> bytes:
        # A full stop, escaped or not, makes no difference.
        if (stripped := chunk.rstrip(b".\\")) != chunk:
            rows = self[stripped]
        else:
            text = chunk.decode()
            rows = self.read_simple(text) if _SIMPLE.fullmatch(text) else self.read(text)
        self[chunk] = rows
        return rows

    def read(self, chunk: str) -> bytes:
        rows, previous = [], ""
        for token in (token for found in words.compounds(chunk) for token in found.tokens()):
            key, code, number, spelling = self._part(token.key, token.word)
            joined = self._numbers[joint(previous, key)] if token.tie else 0
            rows.append(ROW.pack(code | token.tie << CODE_BITS, number, joined, spelling))
            previous = key
        return b"".join(rows)

    def read_simple(self, chunk: str) -> bytes:
        rows, wholes, previous = list[bytes](), [], ""
        for sign, written in _SIMPLE_WORD.findall(chunk):
            parts, whole = self._words.get(written) or self._add(written)
            tie = _TIE_BITS[sign] if rows else 0
            for key, code, number, spelling in parts:
                joined = self._numbers[joint(previous, key)] if tie else 0
                rows.append(ROW.pack(code | tie, number, joined, spelling))
                previous, tie = key, _CASE_BITS
            wholes.append(whole)
        is_dropped = len(rows) == 1 and written.lower() in DROPPED_WORDS
        return b"" if is_dropped else b"".join(rows + wholes)

    def _add(self, written: str) -> tuple[tuple[_Part, ...], bytes]:
        key, word, bounds = words.read_word(written)
        part = _, code, number, spelling = self._part(key, word)
        if bounds:
            humps = (written[start:end].lower() for start, end in pairwise(bounds))
            parts = tuple((self._words.get(hump) or self._add(hump))[0][0] for hump in humps)
            self._words[written] = parts, ROW.pack(code, number, 0, spelling)
        else:
            self._words[written] = (part,), b""
        return self._words[written]

    def _part(self, key: str, word: str) -> _Part:
        number = 0 if word in STOP_WORDS else self._numbers[key]
        return key, code_of(key), number, self._numbers[word] if words.is_spellable(word) else 0


_current = Lexicon()


def lexicon() -> Lexicon:
    """Give one to keep for the whole of a document. A full one is replaced."""
    global _current
    if len(_current) > _MOST_CHUNKS:
        _current = Lexicon()
    return _current
