"""The tables of words that ranking reads, which share the trigrams' version numbers."""

import sqlite3
import struct
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from searchapp.core.decoding import decode_file
from searchapp.core.text import split_lines
from searchapp.formats.html import is_html
from searchapp.formats.outline import markup_of
from searchapp.ranking.documents import POSTING, Document, Shape, analyse, analyse_html
from searchapp.sources.files import paths
from searchapp.sources.index.reader import IndexReader

_POSTINGS_HELD = 2_000_000


def document_of(path: bytes, data: bytes) -> Document:
    name = paths.comparable(path)
    lines = split_lines(decode_file(data))
    if is_html(name):
        return analyse_html(lines, name)
    return analyse(lines, markup_of(name), name)


class VocabularyWriter:
    """Gathers the postings of many versions into one row for each key. Flush before a commit."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._postings: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._spellings: set[str] = set()
        self._held = self._last = 0

    def add(self, number: int, document: Document) -> None:
        shape = document.shape.to_bytes()
        self._database.execute("INSERT INTO shapes VALUES (?, ?)", [number, shape])
        for key in document.counts:
            self._postings[key] += document.posting(number, key)
        self._spellings |= document.spellings
        self._held, self._last = self._held + len(document.counts), number
        if self._held > _POSTINGS_HELD:
            self.flush()

    def flush(self) -> None:
        postings = ((key, self._last, self._postings[key]) for key in sorted(self._postings))
        self._database.executemany("INSERT INTO postings VALUES (?, ?, ?)", postings)
        spellings = sorted((len(word), word) for word in self._spellings)
        self._database.executemany("INSERT OR IGNORE INTO spellings VALUES (?, ?)", spellings)
        self._postings.clear()
        self._spellings.clear()
        self._held = 0


def postings(reader: IndexReader, key: str) -> NDArray[np.void]:
    rows = reader.rows("SELECT entries FROM postings WHERE key = ? ORDER BY last_number", [key])
    try:
        return np.frombuffer(b"".join([entries for (entries,) in rows]), POSTING)
    except (ValueError, TypeError):
        raise reader.damage() from None


def shapes(reader: IndexReader, numbers: Sequence[int]) -> dict[int, Shape]:
    marks = ",".join("?" * len(numbers))
    rows = dict(reader.rows(f"SELECT number, shape FROM shapes WHERE number IN ({marks})", numbers))
    try:
        return {number: Shape.from_bytes(rows[number]) for number in numbers}
    except (KeyError, ValueError, TypeError, struct.error):
        raise reader.damage() from None


def spellings(reader: IndexReader, lengths: range) -> list[str]:
    statement = "SELECT group_concat(word, ' ') FROM spellings WHERE length >= ? AND length < ?"
    return str(reader.rows(statement, [lengths.start, lengths.stop])[0][0] or "").split()
