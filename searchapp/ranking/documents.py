"""Turning a Source or a note into what the engine keeps of it."""

import hashlib
import json
import struct
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from searchapp.engine.interface import Document, Place, key_of
from searchapp.engine.substrings import grams_of
from searchapp.markup.html import VisibleLine
from searchapp.markup.outline import heading_paths
from searchapp.markup.structure import Structure
from searchapp.ranking import weights
from searchapp.ranking.lexicon import CODE, JOINT, KEY, ROW, SPELLING, lexicon
from searchapp.ranking.passages import passages_of
from searchapp.ranking.weights import Integers
from searchapp.ranking.words import STEMMER_VERSION, name_label
from searchapp.runtime.batching import batched
from searchapp.text.matching import name_of

# Raise the number with any change to what is stored, including how text is cut into words.
FORMAT = f"v13-unicode{unicodedata.unidata_version}-stemmer{STEMMER_VERSION}"
# A document's title and its label stand before its passages, as if they were two more.
TITLE, LABEL, FIRST_PASSAGE = 0, 1, 2
# The number of a text in its group fits in a byte, and so does an impact.
_TEXTS_OF_A_GROUP, _CHARACTERS_OF_A_GROUP = 250, 400_000
_TERM_BITS, _TERM_MASK = 32, 0xFFFFFFFF
# The standing of a page of prose, its label, and that of each word of its title.
FULL, PROSE, TITLE_WORD = 1.0, "prose:", "title:"
_COUNTS = struct.Struct("<IIIf")
_ROW = struct.Struct("<III")


class Shape:
    """A document's tokens in their order, and its passages: first line, last line and length."""

    __slots__ = ("_entry_at", "_stored", "_table_at", "_tokens", "passages", "standing")

    def __init__(self, stored: bytes) -> None:
        self._tokens, self.passages, entry_bytes, self.standing = _COUNTS.unpack_from(stored)
        self._entry_at = len(stored) - entry_bytes
        self._stored, self._table_at = stored, _COUNTS.size + 3 * self._tokens

    def arrays(self) -> tuple[memoryview, memoryview, memoryview]:
        """Give the low two bytes of each token, its high byte, and the table of passages."""
        data, high_at, at = memoryview(self._stored), self._table_at - self._tokens, self._table_at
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
        at = self._table_at + _ROW.size * self.passages
        return self._stored[at : self._entry_at].split(b"\n", passage + 1)[passage].decode()

    @property
    def visible(self) -> list[VisibleLine] | None:
        """For an HTML page, whose passages count these lines rather than the raw ones."""
        visible = self._stored[self._stored.rfind(b"\n", 0, self._entry_at) + 1 : self._entry_at]
        return [VisibleLine(*line) for line in json.loads(visible)] if visible else None

    @property
    def entry(self) -> bytes:
        return self._stored[self._entry_at :]


class Text(NamedTuple):
    """`label` is a path or tags, whose words count too. `names` are those beside its titles.

    `filters` are further terms to find it by, and `entry` is kept with it for the Catalog.
    """

    place: Place
    version: int
    structure: Structure
    label: str = ""
    names: Sequence[str] = ()
    filters: Sequence[str] = ()
    entry: bytes = b""
    standing: float = FULL


def place_label(place: Place) -> str:
    """Give the label by which the index finds the document at a place."""
    return f"place:{hashlib.sha256(key_of(place)).hexdigest()[:20]}"


def analyse(text: Text) -> Document:
    return next(analyse_all([text]))


def analyse_all(texts: Iterable[Text]) -> Iterator[Document]:
    """Each step is taken for a group of texts, which numpy and the processor's caches reward."""

    def size(text: Text) -> int:
        return sum(map(len, text.structure.raw))

    for group in batched(texts, _TEXTS_OF_A_GROUP, size, _CHARACTERS_OF_A_GROUP):
        known, cut = lexicon(), [_Passages(text) for text in group]
        rows = [known.rows(passages.texts) for passages in cut]
        grams = [grams_of(passages.searched) for passages in cut]
        words, spellings = _terms(rows, known.terms)
        for number, (text, passages) in enumerate(zip(group, cut, strict=True)):
            names = filter(None, map(name_of, (*passages.titles, *text.names)))
            labels = [*map(name_label, names), *text.filters]
            if text.standing == FULL:
                keys = (row[KEY] for row in ROW.iter_unpack(rows[number][TITLE]))
                labels += [PROSE, *(TITLE_WORD + known.terms[key] for key in keys if key)]
            yield Document(
                place=text.place,
                version=text.version,
                length=sum(map(len, rows[number][FIRST_PASSAGE:])) // ROW.size,
                grams=grams[number],
                words=words[number],
                spellings=spellings.get(number, ""),
                labels=" ".join(labels),
                stored=_shape(text, passages, rows[number]),
            )


class _Passages:
    """A text cut up. Its title and its label come first, with no lines."""

    def __init__(self, text: Text) -> None:
        structure = text.structure
        lines, headings = structure.lines, structure.headings
        ranges = list(passages_of(lines, structure.cuts))
        self.searched = "\n".join([*structure.raw, *lines] if structure.visible else structure.raw)
        # Front matter may give one title, and the first heading below it another.
        has_two = len(headings) > 1 and headings[0].is_front_matter and headings[1].level == 1
        titles = [structure.name, *(heading.text for heading in headings[: 2 if has_two else 1])]
        self.titles = dict.fromkeys(filter(None, [*titles, *structure.front_matter.aliases]))
        self.ranges = [(0, 0), (0, 0), *ranges]
        self.texts = [" ".join(self.titles), text.label]
        self.texts += ["\n".join(lines[first - 1 : last]) for first, last in ranges]
        self.headings = [structure.title, ""]
        self.headings += heading_paths(headings, (last for _, last in ranges))


def _shape(text: Text, passages: _Passages, rows: list[bytes]) -> bytes:
    tokens, visible = _table(rows)[:, CODE], text.structure.visible
    sizes = (len(passage) // ROW.size for passage in rows)
    pieces = (
        _COUNTS.pack(len(tokens), len(rows), len(text.entry), text.standing),
        tokens.astype("<u2").tobytes(),
        (tokens >> 16).astype("u1").tobytes(),
        *(_ROW.pack(*ends, size) for ends, size in zip(passages.ranges, sizes, strict=True)),
        "\n".join([*passages.headings, ""]).encode(errors="replace"),
        json.dumps(visible).encode() if visible else b"",
        text.entry,
    )
    return b"".join(pieces)


def _table(rows: Iterable[bytes]) -> NDArray[np.uint32]:
    return np.frombuffer(b"".join(rows), "<u4").reshape(-1, ROW.size // 4)


def _terms(
    documents: list[list[bytes]], terms: list[str]
) -> tuple[list[dict[int, str]], dict[int, str]]:
    """Take the rows of each document's passages. Give its words by impact, and its spellings."""
    titles, title_lengths = _tagged([rows[TITLE] for rows in documents])
    labels, _ = _tagged([rows[LABEL] for rows in documents])
    bodies, lengths = _tagged([b"".join(rows[FIRST_PASSAGE:]) for rows in documents])
    every, keys = np.concatenate([titles, labels, bodies]), slice(KEY, JOINT + 1)
    found, counts = _counted(every[:, keys])
    in_title, in_label = np.zeros((2, len(found)), np.int64)
    for in_part, part in ((in_title, titles), (in_label, labels)):
        some, times = _counted(part[:, keys])
        in_part[found.searchsorted(some)] = times
    owners = found >> _TERM_BITS
    impacts = weights.impacts(
        counts - in_title - in_label, lengths[owners], in_title, title_lengths[owners], in_label
    )
    words: list[dict[int, str]] = [{} for _ in documents]
    for run, joined in _joined(found, owners << 8 | impacts, terms).items():
        words[run >> 8][run & 0xFF] = joined
    spelt, _ = _counted(every[:, SPELLING])
    return words, _joined(spelt, spelt >> _TERM_BITS, terms)


def _tagged(rows: list[bytes]) -> tuple[Integers, Integers]:
    """Give one table, with the number of its document above each term's, and each one's length."""
    lengths = np.array([len(of_one) // ROW.size for of_one in rows])
    owners = np.repeat(np.arange(len(rows)), lengths)
    return owners[:, None] << _TERM_BITS | _table(rows), lengths


def _counted(tagged: Integers) -> tuple[Integers, Integers]:
    """Give the distinct terms of each document, and how often each occurs."""
    found, counts = np.unique(tagged, return_counts=True)
    is_a_term = found & _TERM_MASK > 0
    return found[is_a_term], counts[is_a_term]


def _joined(tagged: Integers, runs: Integers, terms: list[str]) -> dict[int, str]:
    """Spell out the terms that have the same number in `runs`, with spaces between them."""
    order = runs.astype(np.uint16).argsort(kind="stable")
    in_order = iter([terms[number] for number in (tagged[order] & _TERM_MASK).tolist()])
    sizes = np.bincount(runs)
    return {run: " ".join(islice(in_order, sizes[run])) for run in sizes.nonzero()[0].tolist()}
