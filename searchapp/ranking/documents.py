"""Turning a Source or a note into what the engine keeps of it."""

import json
import struct
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter

import numpy as np

from searchapp.core.text import compose
from searchapp.engine.interface import Document, Place
from searchapp.engine.substrings import grams_of
from searchapp.formats.html import VisibleLine, visible_lines
from searchapp.formats.outline import HEADING_CHARACTERS, Cut, Heading, Markup, outline
from searchapp.ranking import weights
from searchapp.ranking.passages import passages_of
from searchapp.ranking.stop_words import STOP_WORDS
from searchapp.ranking.words import (
    AS_SPACES,
    STEMMER_VERSION,
    Remembered,
    compounds,
    is_spellable,
    joint,
    name_of,
)

# Raise the number with any change to what is stored, including how text is cut into words.
FORMAT = f"v2-unicode{unicodedata.unidata_version}-stemmer{STEMMER_VERSION}"
# A token is stored as a hash of its key, with its tie above that.
CODE_BITS = 21
# A document's title and its label stand before its passages, as if they were two more.
TITLE, LABEL, FIRST_PASSAGE = 0, 1, 2
_COUNTS = struct.Struct("<II")
_ROW = struct.Struct("<III")


@lru_cache(maxsize=50_000)
def code_of(key: str) -> int:
    return zlib.crc32(key.encode()) & (1 << CODE_BITS) - 1


class Shape:
    """A document's tokens in their order, and its passages: first line, last line and length."""

    __slots__ = ("_stored", "_table_at", "_texts", "_tokens", "passages")

    def __init__(self, stored: bytes) -> None:
        self._tokens, self.passages = _COUNTS.unpack_from(stored)
        self._stored, self._table_at = stored, _COUNTS.size + 3 * self._tokens
        self._texts: list[bytes] = []

    def arrays(self) -> tuple[bytes, bytes, bytes]:
        """Give the low two bytes of each token, its high byte, and the table of passages."""
        data, high_at, at = self._stored, self._table_at - self._tokens, self._table_at
        return (
            data[_COUNTS.size : high_at],
            data[high_at:at],
            data[at : at + _ROW.size * self.passages],
        )

    def lines_of(self, passage: int) -> tuple[int, int]:
        first, last, _ = _ROW.unpack_from(self._stored, self._table_at + _ROW.size * passage)
        return first, last

    def first_and_last_lines(self) -> tuple[Sequence[int], Sequence[int]]:
        rows = struct.unpack_from(f"<{3 * self.passages}I", self._stored, self._table_at)
        return rows[::3], rows[1::3]

    def heading_of(self, passage: int) -> str:
        return self._text(passage).decode()

    @property
    def visible(self) -> list[VisibleLine] | None:
        """For an HTML page, whose passages count these lines rather than the raw ones."""
        visible = self._text(-1)
        return [VisibleLine(*line) for line in json.loads(visible)] if visible else None

    def _text(self, number: int) -> bytes:
        at = self._table_at + _ROW.size * self.passages
        self._texts = self._texts or self._stored[at:].split(b"\n")
        return self._texts[number]


class _Chunk:
    """What stands between two spaces."""

    __slots__ = ("codes", "keys", "spellings")

    def __init__(self, chunk: bytes) -> None:
        codes, keys, spellings, previous = [], [], [], ""
        for compound in compounds(chunk.decode()):
            for key, word, _, _, tie in compound.tokens():
                if tie:
                    keys.append(joint(previous, key))
                if word not in STOP_WORDS:
                    keys.append(key)
                if is_spellable(word):
                    spellings.append(word)
                codes.append(code_of(key) | tie << CODE_BITS)
                previous = key
        self.codes = struct.pack(f"<{len(codes)}I", *codes)
        self.keys, self.spellings = tuple(keys), tuple(spellings)


def _chunk(written: bytes) -> _Chunk:
    # A full stop, escaped or not, makes no difference.
    stripped = written.rstrip(b".\\")
    return _Chunk(written) if stripped == written else _CHUNKS[stripped]


_CHUNKS: Remembered[bytes, _Chunk] = Remembered(_chunk, 150_000)
_codes, _keys, _spellings = map(attrgetter, _Chunk.__slots__)


def _chunks(text: str) -> list[_Chunk]:
    spaced = compose(text).encode(errors="replace").translate(AS_SPACES)
    return list(map(_CHUNKS.__getitem__, spaced.split()))


def analyse(
    place: Place,
    version: int,
    lines: Sequence[str],
    markup: Markup,
    *,
    label: str = "",
    names: Iterable[str] = (),
    filters: Iterable[str] = (),
) -> Document:
    """`label` is a path or tags, whose words count too. `names` are those beside its titles."""
    searched, visible = lines, None
    if markup is Markup.HTML:
        visible = visible_lines(lines)
        lines, judged = [line.text for line in visible], _judged(visible)
        searched = [*searched, *lines]
    else:
        judged = list(outline(lines, markup))
    headings = [heading for _, heading in judged if heading]
    titles = _titles(headings)
    ranges = list(passages_of(lines, [cut for cut, _ in judged]))
    texts = [" ".join(titles), label, *("\n".join(lines[a - 1 : b]) for a, b in ranges)]
    chunks = list(map(_chunks, texts))
    codes = [b"".join(map(_codes, own)) for own in chunks]
    lengths = [len(own) // 4 for own in codes]
    rows = zip([(0, 0), (0, 0), *ranges], lengths, strict=True)
    tokens = np.frombuffer(b"".join(codes), "<u4")
    paths = [titles[0] if titles else "", "", *_heading_paths(headings, ranges)]
    stored = (
        _COUNTS.pack(len(tokens), len(lengths)),
        tokens.astype("<u2").tobytes(),
        (tokens >> 16).astype("u1").tobytes(),
        *(_ROW.pack(*ends, length) for ends, length in rows),
        "\n".join([*paths, json.dumps(visible) if visible else ""]).encode(errors="replace"),
    )
    named = (f"name:{name}" for name in map(name_of, (*titles, *names)) if name)
    return Document(
        place=place,
        version=version,
        length=sum(lengths[FIRST_PASSAGE:]),
        grams=grams_of("\n".join(searched)),
        words=_by_impact(chunks, lengths),
        spellings=" ".join(set().union(*map(_spellings, set().union(*chunks)))),
        labels=" ".join([*named, *filters]),
        stored=b"".join(stored),
    )


def _judged(visible: list[VisibleLine]) -> list[tuple[Cut, Heading | None]]:
    return [
        (Cut.SECTION, Heading(number, line.level, line.text[:HEADING_CHARACTERS]))
        if line.level
        else (Cut.INSIDE_CODE if line.goes_on else Cut.BLOCK, None)
        for number, line in enumerate(visible, 1)
    ]


def _titles(headings: list[Heading]) -> list[str]:
    """Front matter may give one title, and the first heading below it another."""
    has_two = len(headings) > 1 and headings[0].is_front_matter and headings[1].level == 1
    return list(dict.fromkeys(heading.text for heading in headings[: 1 + has_two]))


def _heading_paths(headings: list[Heading], ranges: list[tuple[int, int]]) -> list[str]:
    paths: list[str] = []
    path: list[Heading] = []
    waiting = headings[::-1]
    for _, last in ranges:
        while waiting and waiting[-1].line <= last:
            path = [*(outer for outer in path if outer.level < waiting[-1].level), waiting.pop()]
        paths.append(" > ".join(heading.text for heading in path if heading.text))
    return paths


def _by_impact(chunks: list[list[_Chunk]], lengths: list[int]) -> dict[int, str]:
    title, label, counts = (
        Counter(chain.from_iterable(map(_keys, own)))
        for own in (chunks[TITLE], chunks[LABEL], chain.from_iterable(chunks[FIRST_PASSAGE:]))
    )
    length = sum(lengths[FIRST_PASSAGE:])
    words: defaultdict[int, list[str]] = defaultdict(list)
    for key in title.keys() | label.keys():
        impact = weights.impact(counts.pop(key, 0), length, title[key], lengths[TITLE], label[key])
        words[impact].append(key)
    # Most keys share a few counts, so each impact is worked out once.
    by_count = {n: words[weights.impact(n, length, 0, 0, 0)] for n in set(counts.values())}
    for key, count in counts.items():
        by_count[count].append(key)
    return {impact: " ".join(keys) for impact, keys in words.items()}
