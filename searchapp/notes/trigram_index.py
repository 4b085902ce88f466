"""The trigram index of notes. It only narrows: the filter's own conditions still decide.

It is made after each `migrate` rather than by a migration, because SQLite drops a table's
triggers whenever Django alters it. PostgreSQL's planner uses its index unasked.
"""

import logging
from typing import Any

from django.db import DatabaseError, connection, connections, transaction
from django.db.models.expressions import RawSQL

from searchapp.core.text import fold
from searchapp.models import FleetNote
from searchapp.models.note import TEXT_FIELDS, NoteQuerySet
from searchapp.notes import trigrams
from searchapp.notes.trigrams import Required

logger = logging.getLogger(__name__)

_NOTES = FleetNote._meta.db_table
_INDEX = f"{_NOTES}_trigrams"
_COLUMNS = [f"{name}_folded" for name in TEXT_FIELDS]
_TRIGGERS = [f"{_INDEX}_{event}" for event in ("insert", "delete", "update")]


def holding(text: str) -> Required:
    return trigrams.holding(fold(text))


def narrowed(notes: NoteQuerySet, required: Required) -> NoteQuerySet:
    if not required or not _has_sqlite_index():
        return notes
    candidates = RawSQL(f"SELECT rowid FROM {_INDEX} WHERE {_INDEX} MATCH %s", [required])
    return notes.filter(id__in=candidates)


def narrowed_by_id(
    notes: NoteQuerySet, required: Required, *, descending: bool = False
) -> NoteQuerySet:
    """Walk the index in its own order, so that a page of a common word stops early.

    The result names its table in raw SQL, so it must not be used as a subquery.
    """
    sign = "-" if descending else ""
    if not required or not _has_sqlite_index():
        return notes.order_by(f"{sign}id")
    return notes.extra(  # type: ignore[return-value]
        tables=[_INDEX],
        where=[f"{_INDEX}.rowid = {_NOTES}.id", f"{_INDEX} MATCH %s"],
        params=[required],
        order_by=[f"{sign}{_INDEX}.rowid"],
    )


def refresh_statistics() -> None:
    """After a bulk write, PostgreSQL needs new figures before it will choose the index."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {_NOTES}")


def ensure_index(using: str = "default", **_: Any) -> None:
    database = connections[using]
    if _NOTES not in database.introspection.table_names():
        return
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            statements = _postgresql_index()
        elif trigrams.SUPPORTED:
            listed = "SELECT name FROM sqlite_master WHERE name LIKE %s"
            present = {name for (name,) in cursor.execute(listed, [f"{_INDEX}%"])}
            statements = [] if present >= {_INDEX, *_TRIGGERS} else _sqlite_index()
        else:
            return
        try:
            with transaction.atomic(using):
                for statement in statements:
                    cursor.execute(statement)
        except DatabaseError as error:
            if database.vendor == "sqlite":
                raise
            logger.warning("Searches of notes will scan, as they cannot be indexed: %s", error)


def _has_sqlite_index() -> bool:
    return connection.vendor == "sqlite" and trigrams.SUPPORTED


def _postgresql_index() -> list[str]:
    columns = ", ".join(f"{column} gin_trgm_ops" for column in _COLUMNS)
    return [
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        # Every search reads the whole list of pending writes, so it is kept short.
        f"CREATE INDEX IF NOT EXISTS {_INDEX} ON {_NOTES} USING gin ({columns}) "
        "WITH (gin_pending_list_limit = 1024)",
    ]


def _sqlite_index() -> list[str]:
    columns = ", ".join(_COLUMNS)
    new, old = (", ".join(f"{row}.{name}" for name in ["id", *_COLUMNS]) for row in ("new", "old"))
    add = f"INSERT INTO {_INDEX} (rowid, {columns}) VALUES ({new});"
    remove = f"INSERT INTO {_INDEX} ({_INDEX}, rowid, {columns}) VALUES ('delete', {old});"
    inserted, deleted, updated = _TRIGGERS
    return [
        *(f"DROP TRIGGER IF EXISTS {trigger}" for trigger in _TRIGGERS),
        f"DROP TABLE IF EXISTS {_INDEX}",
        f"CREATE VIRTUAL TABLE {_INDEX} USING fts5({columns}, content={_NOTES}, content_rowid=id, "
        f"{trigrams.TABLE_OPTIONS})",
        f"CREATE TRIGGER {inserted} AFTER INSERT ON {_NOTES} BEGIN {add} END",
        f"CREATE TRIGGER {deleted} AFTER DELETE ON {_NOTES} BEGIN {remove} END",
        f"CREATE TRIGGER {updated} AFTER UPDATE OF id, {columns} ON {_NOTES} "
        f"BEGIN {remove} {add} END",
        f"INSERT INTO {_INDEX} ({_INDEX}) VALUES ('rebuild')",
    ]
