"""The n-grams of a text, which tell the documents that may hold a substring.

They are hashes of bytes, without case or typography: of every three within a word, and of the five
around each space. The latter rule out most documents that have a phrase's words, but apart.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import TypeVar
from unicodedata import category

import numpy as np
from numpy.typing import NDArray

from searchapp.engine.interface import AllOf, AnyOf, Condition, Has
from searchapp.text.matching import MARKUP, WRAP_MARKS, plain_bytes

# More of one text hardly narrow further, and each costs a walk through its postings.
_GRAMS_OF_A_TEXT = 12
_BITS = 16
_MULTIPLIER = 2654435761
_SPACE = ord(" ")
_PIECE_BYTES = 1 << 20
_SPACING = f"\t\n\r{WRAP_MARKS}".encode()
_AS_SPACES = bytes.maketrans(_SPACING, b" " * len(_SPACING))

Grams = TypeVar("Grams", int, NDArray[np.uint32])


def grams_of(text: str) -> str:
    data = plain_bytes(text).translate(_AS_SPACES, MARKUP.encode())
    if len(data) < 3:
        return ""
    values = np.frombuffer(data, np.uint8)
    is_kept = values != _SPACE
    is_kept[1:] = is_kept[1:] | is_kept[:-1]
    data = values[is_kept].tobytes()
    pieces = [_grams(data[at : at + _PIECE_BYTES + 4]) for at in range(0, len(data), _PIECE_BYTES)]
    grams = pieces[0] if len(pieces) == 1 else _distinct(pieces)
    return _spelt(grams).astype("<u4").tobytes().decode()


def grams_of_a_query(text: str) -> list[str]:
    """Give the same as `grams_of`. For so short a text, numpy takes ten times as long."""

    def hashed(four_bytes: bytes, added: int = 0) -> int:
        value = int.from_bytes(four_bytes, "little") + added
        return (value * _MULTIPLIER % 2**32) >> (32 - _BITS)

    data = plain_bytes(text).translate(_AS_SPACES, MARKUP.encode())
    data = re.sub(b" +", b" ", data.lstrip(b" "))
    grams = {hashed(b"\0" + three) for three in re.findall(rb"(?=([!-\xff]{3}))", data)}
    for five in re.findall(rb"(?=(.[!-\xff] [!-\xff].))", data):
        grams.add(hashed(five[1:], hashed(five[:4])) + (1 << _BITS))
    return [_spelt(gram).to_bytes(4, "little")[:3].decode() for gram in sorted(grams - {0})]


# Each layer and each class of hits asks for the same few texts.
@lru_cache(maxsize=32)
def holding(text: str) -> Condition:
    """Every document that has a text passes, exactly or as a loose phrase."""
    grams = [gram for run in _known_runs(text) for gram in grams_of_a_query(run)]
    # Those around spaces sort last, and narrow the most.
    return AllOf(tuple(Has("grams", gram) for gram in grams[-_GRAMS_OF_A_TEXT:]))


def holding_any(texts: Iterable[str]) -> Condition:
    return AnyOf(tuple(map(holding, texts)))


def _grams(data: bytes) -> NDArray[np.uint32]:
    fours = np.ndarray(max(len(data) - 2, 0), "<u4", data + b"\0", strides=(1,)).copy()
    values = np.frombuffer(data, np.uint8)
    in_word = values > _SPACE
    trigrams = _hashed(fours << 8) * (in_word[:-2] & in_word[1:-1] & in_word[2:])
    spaces = ((values[2:-2] == _SPACE) & in_word[1:-3] & in_word[3:-1]).nonzero()[0]
    around_spaces = _hashed(_hashed(fours[spaces]) + fours[spaces + 1]) + (1 << _BITS)
    return _distinct([trigrams, around_spaces])


def _distinct(pieces: list[NDArray[np.uint32]]) -> NDArray[np.uint32]:
    """Sort them, and leave out 0, which stands for none. numpy's `unique` is slower."""
    grams = np.concatenate([np.zeros(1, np.uint32), *pieces])
    grams.sort()
    return grams[1:].compress(grams[1:] != grams[:-1])


def _hashed(values: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Knuth's multiplicative hash."""
    return (values * np.uint32(_MULTIPLIER)) >> np.uint32(32 - _BITS)


def _spelt(grams: Grams) -> Grams:
    """Give four bytes for each: six of its bits in each of three characters, and a space."""
    return (grams & 0x3F | grams << 2 & 0x3F00 | grams << 4 & 0x3F0000) + 0x20303030


def _known_runs(text: str) -> list[str]:
    """Leave out characters newer than Python's tables, whose other case only ripgrep knows."""
    if text.isascii():
        return [text]
    runs = groupby(text, lambda character: category(character) != "Cn")
    return ["".join(run) for known, run in runs if known]
