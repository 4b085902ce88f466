"""The tables of one build.

Versions of files are only ever added, so a reader is never wrong about one that it knows. Those
of the first build come in path order, which lets a common word stop after one page of rows.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from searchapp.core import trigrams

SUBSTRINGS = "substrings.sqlite3"
_WORDS = "words.sqlite3"
_DAMAGED = "damaged"
_PAGE_BYTES = 4096

TABLES = f"""
PRAGMA main.page_size = {_PAGE_BYTES};
PRAGMA words.page_size = {_PAGE_BYTES};
CREATE TABLE build (name TEXT, made_at REAL, ordered_versions INTEGER);
CREATE TABLE versions (
    number INTEGER PRIMARY KEY,
    path BLOB NOT NULL,
    digest BLOB NOT NULL,
    stamp INTEGER,
    size INTEGER NOT NULL,
    skip TEXT,
    end_row INTEGER NOT NULL,
    length INTEGER NOT NULL,
    title_length INTEGER NOT NULL
);
CREATE INDEX versions_by_path ON versions (path);
CREATE VIRTUAL TABLE lines USING fts5(text, content='', {trigrams.TABLE_OPTIONS});

CREATE TABLE words.postings (
    key TEXT, last_number INTEGER, entries BLOB NOT NULL, PRIMARY KEY (key, last_number)
) WITHOUT ROWID;
CREATE TABLE words.shapes (number INTEGER PRIMARY KEY, shape BLOB NOT NULL);
CREATE TABLE words.spellings (length INTEGER, word TEXT, PRIMARY KEY (length, word)) WITHOUT ROWID;
"""


def connect(build: Path, *, seconds: float, create: bool = False) -> sqlite3.Connection:
    """There is no WAL and no memory map, as truncating a mapped file would kill the reader."""
    main, words = (
        f"{(build / name).as_uri()}?mode={'rwc' if create else 'rw'}"
        for name in (SUBSTRINGS, _WORDS)
    )
    database = sqlite3.connect(
        main, timeout=seconds, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        database.execute("ATTACH ? AS words", [words])
    except sqlite3.Error:
        database.close()
        raise
    return database


def is_whole(build: Path) -> bool:
    """SQLite notices missing pages, but reads the lost end of the last one as zeros."""
    if os.access(f"{build}/{_DAMAGED}", os.F_OK):
        return False
    try:
        return not any(
            os.stat(f"{build}/{name}").st_size % _PAGE_BYTES for name in (SUBSTRINGS, _WORDS)
        )
    except OSError:
        return False


def mark_damaged(build: Path) -> None:
    """Tell every process, since the one that met the damage may not be one that rebuilds."""
    with suppress(OSError):
        (build / _DAMAGED).touch()
