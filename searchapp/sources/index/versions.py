"""A version of a file: one path with one content. Its number is a hash of both."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from searchapp.catalog.entry import labels_of, parse_source
from searchapp.catalog.links import FOLDER_PAGES
from searchapp.collections.documents.texts import layout_of
from searchapp.collections.files import paths
from searchapp.collections.files.paths import lasting_stamp
from searchapp.collections.files.skips import Skip
from searchapp.collections.files.source_files import SourceFiles
from searchapp.engine import engine_of, indexes_folder
from searchapp.engine.interface import Document, Engine
from searchapp.formats.registry import readers_of
from searchapp.ranking import standing
from searchapp.ranking.documents import FORMAT, Text, analyse
from searchapp.runtime import limits
from searchapp.text.decoding import decode_file
from searchapp.text.matching import split_lines

_SECONDS_BEHIND_ANOTHER = 5
# Raise it when a file's content is judged differently, so that every file is judged again.
_RULE_VERSION = 3
_TABLE = """CREATE TABLE IF NOT EXISTS versions (
    collection TEXT, path BLOB, stamp INTEGER, number INTEGER, skip TEXT, size INTEGER,
    unread TEXT, has_cr_ends INTEGER, PRIMARY KEY (collection, path)
) WITHOUT ROWID"""


class NotExtractedYet(OSError):
    pass


class Version(NamedTuple):
    """`number` is None for a file that is skipped or too large to index. A young stamp is None."""

    stamp: int | None
    number: int | None
    skip: Skip | None
    size: int
    # Why a part of a document was not read.
    unread: Skip | None = None
    has_cr_ends: bool = False


class Contents(NamedTuple):
    version: Version
    data: bytes
    is_hard_linked: bool


def sources_engine(data_folder: Path) -> Engine:
    return engine_of(data_folder, "sources", FORMAT)


def read_contents(files: SourceFiles, path: bytes) -> Contents:
    """Raise OSError unless a readable, regular file stands there. A document gives its text."""
    with files.rule.open(path) as file:
        status = os.fstat(file.fileno())
        stamp, found = lasting_stamp(status), files.text_in(file, path)
        if found is Skip.NOT_EXTRACTED:
            raise NotExtractedYet
        skip = found if isinstance(found, Skip) else None
        size = found.stat().st_size if isinstance(found, Path) else status.st_size
        data, number = b"", None
        if not skip and size <= limits.INDEXED_FILE_BYTES:
            # What is appended meanwhile changes the stamp and raises an event of its own.
            data = found.read_bytes() if isinstance(found, Path) else file.read(size)
            digest = hashlib.sha256(b"%s\0%s\0" % (files.collection.name.encode(), path))
            digest.update(data)
            number = int.from_bytes(digest.digest()[:8]) >> 1
    unread = layout_of(found).unread if isinstance(found, Path) else None
    has_cr_ends = not skip and path in files.with_cr_ends
    version = Version(stamp, number, skip, size, unread, has_cr_ends)
    return Contents(version, data, status.st_nlink > 1)


def document_of(collection: str, path: bytes, contents: Contents) -> Document:
    return analyse(text_of(collection, path, contents))


def text_of(collection: str, path: bytes, contents: Contents) -> Text:
    assert contents.version.number is not None
    label = paths.comparable(path)
    *folders, name = label.split("/")
    stem = name.rpartition(".")[0] or name
    structure, entry = parse_source(label, split_lines(decode_file(contents.data)))
    place = collection, paths.order(path)
    return Text(
        place,
        contents.version.number,
        structure,
        entry=entry.as_bytes(),
        filters=[*labels_of(place, label, entry), *standing.labels_of(place, structure.title)],
        standing=standing.standing_of(label, structure),
        label=label,
        names=[name, *(folders[-1:] if stem.lower() in FOLDER_PAGES else [stem])],
    )


class StampCache:
    """Which version each file had under which stamp, so that a start need not read them all again.

    Any process notes here what it has read. Without this file, all is only slower.
    """

    def __init__(
        self, data_folder: Path | None, collection: str, skip_secrets: bool = True
    ) -> None:
        self._file = data_folder and indexes_folder(data_folder) / "stamps.sqlite3"
        self._collection = collection
        self._rule = f"{_RULE_VERSION} {skip_secrets}"

    def inside(self, folder: bytes) -> dict[bytes, Version]:
        # In the order of bytes, 0 follows the slash.
        within = " AND path > ? AND path < ?" if folder else ""
        bounds = [folder + b"/", folder + b"0"] if folder else []
        rows = self._run(f"SELECT * FROM versions WHERE collection = ?{within}", [bounds])
        known, named = {}, Skip.__members__.get
        for _, path, *row in rows:
            stamp, number, skip, size, unread, has_cr_ends = self._sealed(path, *row)
            known[path] = Version(stamp, number, named(skip), size, named(unread), has_cr_ends == 1)
        return known

    def note(self, versions: Mapping[bytes, Version]) -> None:
        rows = []
        for path, (stamp, number, skip, size, unread, has_cr_ends) in versions.items():
            row = stamp, number, skip and skip.name, size, unread and unread.name, int(has_cr_ends)
            rows.append([path, *self._sealed(path, *row)])
        self._run("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def forget(self, paths: Iterable[bytes]) -> None:
        self._run("DELETE FROM versions WHERE collection = ? AND path = ?", [[p] for p in paths])

    def totals(self) -> tuple[int, int]:
        """Count the files that the index takes, and their bytes."""
        statement = "SELECT count(*), total(size) FROM versions WHERE collection = ? AND number"
        files, size = next(iter(self._run(statement, [[]])), (0, 0))
        return files, int(size)

    def _run(self, statement: str, batch: Sequence[Sequence[Any]]) -> list[Any]:
        if not (self._file and batch and (statement.startswith("INSERT") or self._file.exists())):
            return []
        try:
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            with closing(sqlite3.connect(self._file, timeout=_SECONDS_BEHIND_ANOTHER)) as database:
                database.executescript(f"PRAGMA synchronous=OFF; {_TABLE}")
                with database:
                    done = (database.execute(statement, [self._collection, *v]) for v in batch)
                    return [row for cursor in done for row in cursor]
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                with suppress(OSError):
                    self._file.unlink()
            return []

    def _sealed(self, path: bytes, stamp: int | None, *rest: Any) -> tuple[Any, ...]:
        """Mix a checksum into a row's stamp, or out of it again.

        So it fits no file after damage to the row, or under a new reader or rule.
        """
        seal = zlib.crc32(f"{rest} {readers_of(path)} {self._rule}".encode())
        return stamp and stamp ^ seal, *rest
