"""Reading one build of the index."""

import sqlite3
import threading
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchapp.sources.files.skips import Skip
from searchapp.sources.index import schema

_SECONDS_BEHIND_A_WRITER = 0.5
_CACHE_KILOBYTES = 8_000
_FIRST_ROWS = 192


class IndexFault(Exception):
    """The index cannot answer now, so the caller scans."""


class IndexBusy(IndexFault):
    """A writer holds it for the moment."""


class IndexReader:
    """Shared by a worker's threads. The lists are by version number, and only ever grow."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.damaged = False
        self.paths: list[bytes] = []
        self.skips: list[Skip | None] = []
        self.sizes = array("q")
        # Two for each version: how many words it has, and how many its title.
        self.lengths = array("q")
        self._end_rows = array("q")
        self._lock = threading.Lock()
        try:
            self._database = schema.connect(build, seconds=_SECONDS_BEHIND_A_WRITER)
        except sqlite3.Error as error:
            raise self._fault(error) from error
        weakref.finalize(self, self._database.close)
        for name in ("main", "words"):
            self.rows(f"PRAGMA {name}.cache_size = -{_CACHE_KILOBYTES}")
        self._identity = self.rows("SELECT name, made_at, ordered_versions FROM build")
        if not self._identity:
            raise IndexFault("The build was never finished.")
        self.made_at: float = self._identity[0][1]
        self.ordered_versions: int = self._identity[0][2]
        self.load_new_versions()

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Fetch everything at once, since an open cursor would hold up the writer."""
        try:
            with self._lock:
                return self._database.execute(statement, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._fault(error) from error

    def damage(self) -> IndexFault:
        self.damaged = True
        schema.mark_damaged(self.build)
        return IndexFault("The index is damaged.")

    def _fault(self, error: sqlite3.Error) -> IndexFault:
        is_busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        return IndexBusy() if is_busy else self.damage()

    def check(self) -> None:
        """Notice a file that was deleted, cut short, or overwritten with another or older one."""
        known = len(self.paths)
        found = self.rows("SELECT *, (SELECT coalesce(max(number), -1) FROM versions) FROM build")
        is_the_same = [row[:-1] for row in found] == self._identity and found[0][-1] >= known - 1
        if self.damaged or not is_the_same or not schema.is_whole(self.build):
            raise self.damage()

    def check_every_page(self) -> None:
        if self.rows("PRAGMA quick_check(1)") != [("ok",)]:
            raise self.damage()

    def load_new_versions(self) -> None:
        columns = "path, skip, size, end_row, length, title_length"
        statement = f"SELECT {columns} FROM versions WHERE number >= ? ORDER BY number"
        for path, skip, size, end_row, *lengths in self.rows(statement, [len(self.paths)]):
            self.lengths.extend(lengths)
            self.skips.append(skip and Skip(skip))
            self.sizes.append(size)
            self._end_rows.append(end_row)
            self.paths.append(path)

    def stamped(self, folder: bytes) -> dict[bytes, tuple[int, int]]:
        """Map each path in a folder to the stamp that was last indexed, and its version."""
        statement = "SELECT number, stamp FROM versions WHERE stamp IS NOT NULL"
        if folder:
            inside = " AND path > ? AND path < ?"
            found = self.rows(statement + inside, [folder + b"/", folder + b"0"])
        else:
            found = self.rows(statement)
        self.load_new_versions()
        return {self.paths[number]: (stamp, number) for number, stamp in found}

    def version_of(self, path: bytes, digest: bytes) -> tuple[int, int | None] | None:
        """Find the number and the stamp of the version with these contents."""
        statement = "SELECT number, stamp FROM versions WHERE path = ? AND digest = ?"
        return next(iter(self.rows(statement, [path, digest])), None)

    def is_indexed(self, number: int) -> bool:
        """Tell text that is in the tables from a file that is skipped or too large."""
        return self._end_rows[number] > self._first_row(number)

    def holding(self, required: str, first: int, end: int) -> Iterator[int]:
        """Give, lazily and in order, the versions in a range that satisfy an expression."""
        statement = (
            "SELECT rowid FROM lines WHERE lines MATCH ? AND rowid >= ? AND rowid < ? "
            "ORDER BY rowid LIMIT ?"
        )
        size = _FIRST_ROWS
        while first < end:
            bounds = self._first_row(first), self._first_row(end)
            found = self.rows(statement, [required, *bounds, size])
            numbers = dict.fromkeys(bisect_right(self._end_rows, row) for (row,) in found)
            yield from numbers
            first = max(numbers) + 1 if len(found) == size else end
            size *= 8

    def all_holding(self, required: str, end: int) -> NDArray[np.bool_]:
        """Mark which of the first versions satisfy an expression."""
        statement = "SELECT group_concat(rowid) FROM lines WHERE lines MATCH ? AND rowid < ?"
        found = self.rows(statement, [required, self._first_row(end)])[0][0]
        marked = np.zeros(end, np.bool_)
        if found:
            rows = np.fromstring(str(found), np.int64, sep=",")
            marked[np.searchsorted(self._end_rows[:end], rows, side="right")] = True
        return marked

    def _first_row(self, number: int) -> int:
        return self._end_rows[number - 1] if number else 0
