"""Bringing a collection's index up to date, by changed file or by a new build."""

import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from searchapp.core import trigrams
from searchapp.sources.collection import Collection
from searchapp.sources.files.rule import SourceRule
from searchapp.sources.files.source_files import SourceFiles
from searchapp.sources.files.stamps import stamp_of
from searchapp.sources.files.walk import walk
from searchapp.sources.index import schema
from searchapp.sources.index.directory import IndexDirectory
from searchapp.sources.index.reader import IndexFault, IndexReader
from searchapp.sources.index.substrings import rows_of
from searchapp.sources.index.versions import Contents, read_contents
from searchapp.sources.index.vocabulary import VocabularyWriter, document_of

Progress = Callable[[int, int], None]

_SECONDS_BEHIND_READERS = 30
# Readers wait while a transaction is written, so each is small.
_BYTES_OF_A_TRANSACTION = 500_000
# Versions added since a build are not in path order, so every Query fetches all that match.
_LEAST_UNORDERED_VERSIONS = 500
_LEAST_UNORDERED_BYTES = 20_000_000


class IndexNotWritten(RuntimeError):
    pass


def update_index(
    collection: Collection,
    paths: Sequence[bytes] | None = None,
    *,
    replace: Path | None = None,
    progress: Progress = lambda done, total: None,
) -> None:
    """Index the given paths, or all whose stamps changed.

    `replace` asks for a new build, unless another process has replaced that one already.
    """
    if not trigrams.SUPPORTED:
        raise IndexNotWritten("The index needs SQLite 3.34 or later.")
    directory, rule = IndexDirectory(collection), SourceRule(collection)
    try:
        with directory.writing():
            if fault := collection.root_fault():
                raise IndexNotWritten(f"The folder of {collection.name} {fault}.")
            build = directory.newest_build()
            if not build or build == replace or not _extended(build, rule, paths, progress):
                with directory.new_build() as draft:
                    _build(draft, rule, progress)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        message = f"The index of {collection.name} could not be written: {cause}."
        raise IndexNotWritten(message) from error


def _build(draft: Path, rule: SourceRule, progress: Progress) -> None:
    with closing(schema.connect(draft, seconds=0, create=True)) as database:
        # A draft that is not finished is thrown away, so it needs no journal.
        database.executescript(f"PRAGMA journal_mode=OFF; {schema.TABLES}")
        database.execute("BEGIN")
        versions = _Versions(database)
        for path, contents in _read(rule, list(_files(rule)), progress):
            versions.add(path, contents)
        made = [secrets.token_hex(8), time.time(), versions.count]
        database.execute("INSERT INTO build VALUES (?, ?, ?)", made)
        versions.commit()
        database.executescript(
            "INSERT INTO lines (lines) VALUES ('optimize'); VACUUM; VACUUM words"
        )


def _extended(
    build: Path, rule: SourceRule, paths: Sequence[bytes] | None, progress: Progress
) -> bool:
    """Add to a build, unless it is damaged or so much has changed that a new one is better."""
    try:
        reader = IndexReader(build)
        reader.check()
        if paths is None:
            paths = _with_new_stamps(reader, rule)
        with closing(schema.connect(build, seconds=_SECONDS_BEHIND_READERS)) as database:
            return _append(database, reader, _read(rule, paths, progress))
    except IndexFault:
        return False
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY")):
            raise
        return False


def _append(
    database: sqlite3.Connection, reader: IndexReader, files: Iterator[tuple[bytes, Contents]]
) -> bool:
    ordered = reader.ordered_versions
    indexed = [size * reader.is_indexed(number) for number, size in enumerate(reader.sizes)]
    most_versions = ordered + max(_LEAST_UNORDERED_VERSIONS, ordered // 10)
    room = max(_LEAST_UNORDERED_BYTES, sum(indexed[:ordered]) // 4) - sum(indexed[ordered:])
    versions, uncommitted = _Versions(database), 0
    database.executescript("PRAGMA cache_spill=OFF; BEGIN")
    for path, contents in files:
        size = len(contents.data or b"")
        if versions.add(path, contents):
            room -= size
        if room < 0 or versions.count > most_versions:
            return False
        uncommitted += size
        if uncommitted > _BYTES_OF_A_TRANSACTION:
            versions.commit()
            database.execute("BEGIN")
            uncommitted = 0
    versions.commit()
    return True


class _Versions:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._vocabulary = VocabularyWriter(database)
        last = "SELECT number + 1, end_row FROM versions ORDER BY number DESC LIMIT 1"
        self.count: int
        self._end_row: int
        self.count, self._end_row = database.execute(last).fetchone() or (0, 0)

    def add(self, path: bytes, contents: Contents) -> bool:
        """Tell whether the contents were new. Only a path's current version keeps a stamp."""
        restamped = self._database.execute(
            "UPDATE versions SET stamp = CASE digest WHEN ? THEN ? END WHERE path = ?",
            [contents.digest, contents.stamp, path],
        )
        known = "SELECT 1 FROM versions WHERE path = ? AND digest = ?"
        if restamped.rowcount and self._database.execute(known, [path, contents.digest]).fetchone():
            return False
        lengths = 0, 0
        if contents.data is not None:
            document = document_of(path, contents.data)
            lengths = document.length, document.title_length
            self._vocabulary.add(self.count, document)
            visible = (line.text for line in document.shape.visible or ())
            rows = list(enumerate(rows_of(contents.data, visible), self._end_row))
            self._database.executemany("INSERT INTO lines (rowid, text) VALUES (?, ?)", rows)
            self._end_row += len(rows)
        facts = [contents.digest, contents.stamp, contents.size, contents.skip, self._end_row]
        self._database.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [self.count, path, *facts, *lengths],
        )
        self.count += 1
        return True

    def commit(self) -> None:
        self._vocabulary.flush()
        self._database.commit()


def _files(rule: SourceRule) -> Iterator[bytes]:
    return (entry.path for entry in walk(rule, lambda _: True) if not entry.skip)


def _with_new_stamps(reader: IndexReader, rule: SourceRule) -> list[bytes]:
    stamped = reader.stamped(b"")
    changed = []
    for path in _files(rule):
        with suppress(OSError):
            stamp = stamp_of(os.lstat(rule.collection.full_path(path)))
            if path not in stamped or stamped[path][0] != stamp:
                changed.append(path)
    return changed


def _read(
    rule: SourceRule, paths: Sequence[bytes], progress: Progress
) -> Iterator[tuple[bytes, Contents]]:
    files = SourceFiles(rule.collection)
    for done, path in enumerate(paths, 1):
        try:
            contents = read_contents(files, path)
        except OSError:
            # A file that has no version is always a candidate, so Queries report on it.
            continue
        yield path, contents
        progress(done, len(paths))


def find_damage(collection: Collection) -> None:
    """Read every page, so that the next update replaces a build which is damaged."""
    if build := IndexDirectory(collection).newest_build():
        with suppress(IndexFault):
            IndexReader(build).check_every_page()
