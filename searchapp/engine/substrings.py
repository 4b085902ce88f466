"""The n-grams of a text, which tell the documents that may hold a substring.

They are hashes of bytes, without case or accents: of every three within a word, and of the five
around each space. The latter rule out most documents that have a phrase's words, but apart.
"""

from collections.abc import Iterable
from itertools import groupby
from unicodedata import category

import numpy as np
from numpy.typing import NDArray

from searchapp.core.text import loosen
from searchapp.engine.interface import AllOf, AnyOf, Condition, Has

# More of one text hardly narrow further, and each costs a walk through its postings.
_GRAMS_OF_A_TEXT = 24
_BITS = 17
_SHORT_BYTES = 500
_PIECE_BYTES = 1 << 20


def grams_of(text: str) -> str:
    data = loosen(text).encode(errors="replace")
    if len(data) < _SHORT_BYTES:
        distinct = np.array(sorted(set(_grams(data).tolist())))
    else:
        seen = np.zeros(2 << _BITS, np.bool_)
        for at in range(0, len(data) - 2, _PIECE_BYTES):
            seen[_grams(data[at : at + _PIECE_BYTES + 4])] = True
        distinct = seen.nonzero()[0]
    return distinct.astype(">u4").tobytes().hex(" ", 4)


def holding(text: str) -> Condition:
    """Every document that has a text passes, in any case and with any accents."""
    grams = [gram for run in _known_runs(text) for gram in grams_of(run).split()]
    # Those around spaces sort last, and narrow the most.
    return AllOf([Has("grams", gram) for gram in grams[-_GRAMS_OF_A_TEXT:]])


def holding_any(texts: Iterable[str]) -> Condition:
    return AnyOf([holding(text) for text in texts])


def _grams(data: bytes) -> NDArray[np.uint32]:
    fours = np.ndarray(max(len(data) - 2, 0), "<u4", data + b"\0", strides=(1,)).copy()
    values = np.frombuffer(data, np.uint8)
    in_word = values > ord(" ")
    trigrams = fours[in_word[:-2] & in_word[1:-1] & in_word[2:]]
    spaces = ((values[2:-2] == ord(" ")) & in_word[1:-3] & in_word[3:-1]).nonzero()[0]
    around_spaces = _hashed(_hashed(fours[spaces]) + fours[spaces + 1]) + (1 << _BITS)
    return np.concatenate([_hashed(trigrams << 8), around_spaces])


def _hashed(values: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Knuth's multiplicative hash."""
    return values * np.uint32(2654435761) >> np.uint32(32 - _BITS)


def _known_runs(text: str) -> list[str]:
    """Leave out characters newer than Python's tables, whose other case only ripgrep knows."""
    if text.isascii():
        return [text]
    runs = groupby(text, lambda character: category(character) != "Cn")
    return ["".join(run) for known, run in runs if known]
