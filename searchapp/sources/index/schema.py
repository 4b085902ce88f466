"""The tables of one build.

Versions of files are only ever added, so a reader is never wrong about one that it knows. Those
of the first build come in path order, which lets a common word stop after one page of rows.
"""

import os
import sqlite3
from pathlib import Path

from searchapp import trigrams

SUBSTRINGS = "substrings.sqlite3"
_PAGE_BYTES = 4096

TABLES = f"""
PRAGMA page_size = {_PAGE_BYTES};
CREATE TABLE build (name TEXT, made_at REAL, ordered_versions INTEGER);
CREATE TABLE versions (
    number INTEGER PRIMARY KEY,
    path BLOB NOT NULL,
    digest BLOB NOT NULL,
    stamp INTEGER,
    size INTEGER NOT NULL,
    skip TEXT,
    end_row INTEGER NOT NULL
);
CREATE INDEX versions_by_path ON versions (path);
CREATE VIRTUAL TABLE lines USING fts5(text, content='', {trigrams.TABLE_OPTIONS});
"""


def connect(build: Path, *, seconds: float, create: bool = False) -> sqlite3.Connection:
    """There is no WAL and no memory map, as truncating a mapped file would kill the reader."""
    uri = f"{(build / SUBSTRINGS).as_uri()}?mode={'rwc' if create else 'rw'}"
    return sqlite3.connect(uri, seconds, isolation_level=None, check_same_thread=False, uri=True)


def is_whole(build: Path) -> bool:
    """SQLite notices missing pages, but reads the lost end of the last one as zeros."""
    try:
        return os.stat(f"{build}/{SUBSTRINGS}").st_size % _PAGE_BYTES == 0
    except OSError:
        return False
