"""Cutting folded text into the keys by which it is ranked.

A word's key is its stem. Punctuation that ties two words into an identifier gives one more key,
a joint: `10.0.0.1` has the joints `10.0`, `0.0` and `0.1`, and `--force` is a joint by itself.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

import Stemmer

from searchapp.ranking.stop_words import STOP_WORDS

T = TypeVar("T")

STEMMER_VERSION: str = Stemmer.version()

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, whose words do not end at a space.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
# Python does not count accents and vowel signs as parts of a word.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
# Markdown may escape the punctuation, as in `max\_connections`.
_TOKEN = re.compile(
    rf"(?P<tie>(?:\\?[-\u2010\u2011_./:@=]){{0,3}})"
    rf"(?:(?P<unspaced>[{_UNSPACED}]+)|(?P<word>(?:[^\W_{_UNSPACED}]|[{_MARKS}])+))"
)
_PLAIN_TIES = str.maketrans("\u2010\u2011", "--", "\\")
_SEPARATORS = b"!\"#$%&'()*+,;<>?[]^`{|}~"
_AS_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# What the stemmer writes for other letters: retri (retry), hope (hoping), scalabl (scalability).
_REWRITTEN_ENDING = re.compile(r"(?<=..)(?:[ie]|(?<=b)le?)$")
_KEY_CHARACTERS = 64
_REMEMBERED_CHARACTERS = 200
_stemmer = Stemmer.Stemmer("english", 0)


class Token(NamedTuple):
    """`key` is None for a stop word. `joint` ties it to what starts at `joint_start`."""

    key: str | None
    start: int
    end: int
    joint: str | None = None
    joint_start: int = 0

    def goes_on(self, previous: "Token") -> bool:
        return self.joint is not None and self.joint_start == previous.start


def tokens(folded: str) -> Iterator[Token]:
    previous, previous_start, previous_end = "", 0, -1
    for found in _TOKEN.finditer(folded):
        tie, unspaced, word = found.groups()
        start, end = found.end(1), found.end()
        if unspaced:
            for pair in range(start, max(end - 1, start + 1)):
                yield Token(folded[pair : min(pair + 2, end)], pair, min(pair + 2, end))
            continue
        word, tie = word[:_KEY_CHARACTERS], tie and tie.translate(_PLAIN_TIES)
        if tie and found.start() == previous_end:
            yield Token(key_of(word), start, end, previous + tie + word, previous_start)
        elif tie in ("-", "--") and word[0].isalpha():
            yield Token(key_of(word), start, end, tie + word, found.start())
        else:
            yield Token(key_of(word), start, end)
        previous, previous_start, previous_end = word, start, end


def spaced(text: str) -> str:
    """Put a space for punctuation that ties nothing, so that far fewer chunks are distinct."""
    return text.encode(errors="replace").translate(_AS_SPACES).decode()


class Remembered(dict[str, T]):
    """What stands between two spaces repeats so often that remembering it saves most work."""

    def __init__(self, read: Callable[[str], T], most: int) -> None:
        self._read = read
        self._most = most

    def __missing__(self, chunk: str) -> T:
        value = self._read(chunk)
        if len(self) >= self._most:
            self.clear()
        if len(chunk) <= _REMEMBERED_CHARACTERS:
            self[chunk] = value
        return value


TOKENS_OF_CHUNK = Remembered(lambda chunk: tuple(tokens(chunk)), 20_000)


@lru_cache(maxsize=50_000)
def key_of(word: str) -> str | None:
    if word in STOP_WORDS:
        return None
    return str(_stemmer.stemWord(word)) if word.isascii() and word.isalpha() else word


def pieces_of(key: str, *, is_joint: bool = False) -> list[str]:
    """List texts that stand in every word with a key, for those who can only seek substrings."""
    if is_joint:
        # The punctuation between an identifier's parts may be escaped.
        return re.findall(r"[^\W_]+", key) or [key]
    return [_REWRITTEN_ENDING.sub("", key) if key.isascii() else key]


def is_spellable(word: str) -> bool:
    """Tell the words that are worth correcting, or suggesting, from codes and short ones."""
    return 3 <= len(word) <= 30 and word.isalpha() and word not in STOP_WORDS


def code_of(key: str) -> int:
    """Give the number that stands for a key in the word order of a document."""
    return zlib.crc32(key.encode())
