"""Turning a Source or a note into what the engine keeps of it."""

import json
import struct
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from searchapp.engine.interface import Document, Place
from searchapp.engine.substrings import grams_of
from searchapp.formats.html import VisibleLine, visible_lines
from searchapp.formats.outline import HEADING_CHARACTERS, Cut, Heading, Markup, outline
from searchapp.ranking import weights
from searchapp.ranking.lexicon import CODE, JOINT, KEY, ROW, SPELLING, lexicon
from searchapp.ranking.passages import passages_of
from searchapp.ranking.words import (
    STEMMER_VERSION,
    name_of,
)

# Raise the number with any change to what is stored, including how text is cut into words.
FORMAT = f"v2-unicode{unicodedata.unidata_version}-stemmer{STEMMER_VERSION}"
# A document's title and its label stand before its passages, as if they were two more.
TITLE, LABEL, FIRST_PASSAGE = 0, 1, 2
_COUNTS = struct.Struct("<II")
_ROW = struct.Struct("<III")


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
    known = lexicon()
    read = list(map(known.rows, texts))
    lengths = [len(own) // ROW.size for own in read]
    rows = zip([(0, 0), (0, 0), *ranges], lengths, strict=True)
    table = np.frombuffer(b"".join(read), "<u4").reshape(-1, ROW.size // 4)
    tokens = table[:, CODE]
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
        words=_by_impact(table, lengths, known.terms),
        spellings=" ".join(map(known.terms.__getitem__, _counted(table[:, SPELLING])[0].tolist())),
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


def _by_impact(table: NDArray[np.uint32], lengths: list[int], terms: list[str]) -> dict[int, str]:
    keys, title_end = table[:, KEY : JOINT + 1], lengths[TITLE]
    numbers, counts = _counted(keys)
    body_at = title_end + lengths[LABEL]
    title, label = (
        np.bincount(numbers.searchsorted(own[own > 0]), minlength=len(numbers))
        for own in (keys[:title_end], keys[title_end:body_at])
    )
    impacts = weights.impacts(counts - title - label, len(keys) - body_at, title, title_end, label)
    in_order = list(map(terms.__getitem__, numbers[impacts.argsort()].tolist()))
    words, end = {}, 0
    for impact, size in enumerate(np.bincount(impacts).tolist()):
        if size:
            words[impact] = " ".join(in_order[end : (end := end + size)])
    return words


def _counted(numbers: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Give the distinct numbers but 0, and how often each occurs. numpy's `unique` is slower."""
    ordered = np.sort(numbers[numbers > 0])
    is_last = np.ones(len(ordered), np.bool_)
    is_last[:-1] = ordered[:-1] != ordered[1:]
    ends = is_last.nonzero()[0] + 1
    counts = ends.copy()
    counts[1:] -= ends[:-1]
    return ordered[is_last], counts
