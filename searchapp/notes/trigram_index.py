"""The trigram index of notes. It only narrows: the filter's own conditions still decide.

It is made after each `migrate` rather than by a migration, because SQLite drops a table's
triggers whenever Django alters it. PostgreSQL's planner uses its index unasked.

Filling it is most of the work of a large write on SQLite, so that is done in short steps outside
the write's own transaction. New notes get their entries ahead, which is harmless if none comes.
Notes that will change are listed as pending: such a note has no entry, is passed over by the
triggers, and is a candidate for every search.
"""

import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import DatabaseError, connection, connections, transaction
from django.db.models import Q
from django.db.models.expressions import RawSQL

from searchapp.models import FleetNote, Reference
from searchapp.models.note import TEXT_FIELDS, NoteQuerySet
from searchapp.models.prepared import insert_rows, run_sql
from searchapp.runtime.batching import batched
from searchapp.runtime.threads import in_thread

logger = logging.getLogger(__name__)

_NOTES = FleetNote._meta.db_table
_INDEX = f"{_NOTES}_trigrams"
_PENDING = f"{_INDEX}_pending"
_COLUMNS = [f"{name}_folded" for name in TEXT_FIELDS]
_COLUMN_LIST = ", ".join(_COLUMNS)
_ADD = f"INSERT INTO {_INDEX} (rowid, {_COLUMN_LIST})"
# FTS5 removes an entry when it is given the entry's old values.
_REMOVE = f"INSERT INTO {_INDEX} ({_INDEX}, rowid, {_COLUMN_LIST}) SELECT 'delete',"
_ADD_NEW = f"{_ADD} SELECT new.id, new.{', new.'.join(_COLUMNS)} WHERE new.id NOT IN {_PENDING};"
_REMOVE_OLD = f"{_REMOVE} old.id, old.{', old.'.join(_COLUMNS)} WHERE old.id NOT IN {_PENDING};"
_ON_UPDATE = f"AFTER UPDATE OF id, {_COLUMN_LIST} ON {_NOTES}"
# Text is folded before it is stored, since SQLite's idea of case is not ripgrep's.
_OPTIONS = "content_rowid=id, tokenize='trigram case_sensitive 1', detail=none, columnsize=0"
# It is all made anew when a name is missing, so rename a part when you change it.
_SQLITE_SCHEMA = [
    ("VIRTUAL TABLE", _INDEX, f"USING fts5({_COLUMN_LIST}, content={_NOTES}, {_OPTIONS})"),
    ("TABLE", _PENDING, "(id integer PRIMARY KEY)"),
    ("TRIGGER", f"{_INDEX}_insert", f"AFTER INSERT ON {_NOTES} BEGIN {_ADD_NEW} END"),
    ("TRIGGER", f"{_INDEX}_delete", f"AFTER DELETE ON {_NOTES} BEGIN {_REMOVE_OLD} END"),
    ("TRIGGER", f"{_INDEX}_update", f"{_ON_UPDATE} BEGIN {_REMOVE_OLD} {_ADD_NEW} END"),
]
_HAS_TOKENIZER = sqlite3.sqlite_version_info >= (3, 34)
# More trigrams of one text hardly narrow further, and each costs a walk through its rows.
_MAX_TRIGRAMS = 12
_MAX_ALTERNATIVES = 200
# Other writers wait during one step of indexing, and get the lock in the pause after it.
_STEP_NOTES = 4_000
_STEP_BYTES = 4_000_000
_PAUSE_SECONDS = 0.015


def matching(notes: NoteQuerySet, condition: Q) -> NoteQuerySet:
    """Filter notes, with the index's help."""
    if not (_has_sqlite_index() and (required := _required(condition))):
        return notes.filter(condition)
    indexed = f"SELECT rowid FROM {_INDEX} WHERE {_INDEX} MATCH %s"
    candidates = RawSQL(f"{indexed} UNION ALL SELECT id FROM {_PENDING}", [required])
    return notes.filter(condition, id__in=candidates)


def matching_by_id(notes: NoteQuerySet, condition: Q, sign: str = "") -> NoteQuerySet:
    """Walk the index in its own order, or back with `-`, so that a page stops early.

    The result names its table in raw SQL, so it must not be used as a subquery.
    """
    if not (_has_sqlite_index() and (required := _required(condition))) or is_behind():
        return matching(notes, condition).order_by(f"{sign}id")
    return notes.filter(condition).extra(  # type: ignore[return-value]
        tables=[_INDEX],
        where=[f"{_INDEX}.rowid = {_NOTES}.id", f"{_INDEX} MATCH %s"],
        params=[required],
        order_by=[f"{sign}{_INDEX}.rowid"],
    )


def _required(condition: object) -> str:
    """Give an FTS5 expression that is true of all notes that meet a condition, or nothing."""
    match condition:
        case Q(negated=False):
            return _joined(condition.connector, map(_required, condition.children))
        case str(lookup), str(text) if "_folded__" in lookup:
            trigrams = list(dict.fromkeys(text[i : i + 3] for i in range(len(text) - 2)))
            # Counted from the end, where an identifier usually differs from its siblings.
            chosen = trigrams[:: -1 - len(trigrams) // _MAX_TRIGRAMS]
            return _joined(Q.AND, ('"' + trigram.replace('"', '""') + '"' for trigram in chosen))
        # Most notes share a status, so it would only slow the index down.
        case str(lookup), list(texts) if lookup != "status_folded__in":
            return _joined(Q.OR, (_required((lookup, text)) for text in texts))
    return ""


def _joined(operator: str, expressions: Iterable[str]) -> str:
    parts = list(dict.fromkeys(expressions))
    if operator != Q.AND and ("" in parts or len(parts) > _MAX_ALTERNATIVES):
        return ""
    parts = list(filter(None, parts))
    return f"({f' {operator} '.join(parts)})" if len(parts) > 1 else "".join(parts)


def is_behind() -> bool:
    return _has_sqlite_index() and bool(run_sql(f"SELECT id FROM {_PENDING} LIMIT 1"))


def mark_pending(rows: Sequence[int]) -> None:
    """Take notes that are about to change out of the index, a step at a time."""
    for ids in _steps(rows if _has_sqlite_index() else ()):
        indexed = f"FROM {_NOTES} WHERE id IN ({ids}) AND id NOT IN {_PENDING}"
        with transaction.atomic():
            run_sql(f"{_REMOVE} id, {_COLUMN_LIST} {indexed}")
            run_sql(f"INSERT INTO {_PENDING} SELECT id {indexed}")


def catch_up() -> None:
    """Index the pending notes, a step at a time."""
    while is_behind():
        for ids in _steps([row for (row,) in run_sql(f"SELECT id FROM {_PENDING}")]):
            pending = f"SELECT id FROM {_PENDING} WHERE id IN ({ids})"
            with transaction.atomic():
                run_sql(f"{_ADD} SELECT id, {_COLUMN_LIST} FROM {_NOTES} WHERE id IN ({pending})")
                run_sql(f"DELETE FROM {_PENDING} WHERE id IN ({ids})")


def _steps(rows: Iterable[int]) -> Iterator[str]:
    """List for SQL as many notes as one transaction should take on, and pause after it."""
    for batch in batched(rows, _STEP_NOTES):
        chosen = f"FROM {_NOTES} WHERE body NOT NULL AND id IN ({', '.join(map(str, batch))})"
        sizes = defaultdict(int, run_sql(f"SELECT id, length(CAST(body AS blob)) {chosen}"))
        for step in batched(batch, _STEP_NOTES, sizes.__getitem__, _STEP_BYTES):
            yield ", ".join(map(str, step))
            time.sleep(_PAUSE_SECONDS)


def index_ahead(notes: Iterable[FleetNote]) -> None:
    """Index notes that do not exist yet, each step in a thread while the next is being read."""
    steps = batched(notes, _STEP_NOTES // 2, lambda note: len(note.body or ""), _STEP_BYTES // 2)
    # A few notes are not worth a second connection.
    _add_entries(next(steps, []))
    running = None
    for step in steps:
        if running:
            running.result()
        running = in_thread(partial(_add_entries, step))
    if running:
        running.result()


def _add_entries(notes: list[FleetNote]) -> None:
    if notes and _has_sqlite_index():
        rows = [[getattr(note, name) for name in ("id", *_COLUMNS)] for note in notes]
        insert_rows(f"{_INDEX} (rowid, {_COLUMN_LIST})", rows)
        time.sleep(_PAUSE_SECONDS)


@contextmanager
def skipping_triggers(selection: str) -> Iterator[None]:
    """Within a transaction, have the triggers pass over the ids that some SQL selects."""
    if _has_sqlite_index():
        run_sql(f"INSERT OR IGNORE INTO {_PENDING} {selection}")
    yield
    if _has_sqlite_index():
        run_sql(f"DELETE FROM {_PENDING} WHERE id IN ({selection})")


def refresh_statistics() -> None:
    """After a bulk write, PostgreSQL needs new figures before it will choose the index."""
    if connection.vendor == "postgresql":
        run_sql(f"ANALYZE {_NOTES}, {Reference._meta.db_table}")


def ensure_index(using: str = "default", **_: Any) -> None:
    database = connections[using]
    if _NOTES not in database.introspection.table_names():
        return
    if database.vendor == "postgresql":
        try:
            with transaction.atomic(using), database.cursor() as cursor:
                cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
                columns = ", ".join(f"{column} gin_trgm_ops" for column in _COLUMNS)
                # Every search reads the whole list of pending writes, so it is kept short.
                how = f"USING gin ({columns}) WITH (gin_pending_list_limit = 1024)"
                cursor.execute(f"CREATE INDEX IF NOT EXISTS {_INDEX} ON {_NOTES} {how}")
        except DatabaseError as error:
            logger.warning("Searches of notes will scan, as they cannot be indexed: %s", error)
    elif _HAS_TOKENIZER:
        with transaction.atomic(using), database.cursor() as cursor:
            present = {name for (name,) in cursor.execute("SELECT name FROM sqlite_master")}
            if not present.issuperset(part[1] for part in _SQLITE_SCHEMA):
                for kind, name, definition in _SQLITE_SCHEMA:
                    cursor.execute(f"DROP {kind.removeprefix('VIRTUAL ')} IF EXISTS {name}")
                    cursor.execute(f"CREATE {kind} {name} {definition}")
                cursor.execute(f"INSERT INTO {_INDEX} ({_INDEX}) VALUES ('rebuild')")


def _has_sqlite_index() -> bool:
    return connection.vendor == "sqlite" and _HAS_TOKENIZER
