"""The trigram index of notes. It only narrows: the filter's own conditions still decide.

It is made after each `migrate` rather than by a migration, because SQLite drops a table's
triggers whenever Django alters it. PostgreSQL's planner uses its index unasked.
"""

import logging
from collections.abc import Iterable
from typing import Any

from django.db import DatabaseError, connection, connections, transaction
from django.db.models.expressions import RawSQL

from searchapp.models import FleetNote
from searchapp.models.note import TEXT_FIELDS, NoteQuerySet
from searchapp.text import fold

# An FTS5 expression that every matching note satisfies, or None if nothing can be required.
Required = str | None

logger = logging.getLogger(__name__)

_NOTES = FleetNote._meta.db_table
_INDEX = f"{_NOTES}_trigrams"
_COLUMNS = [f"{name}_folded" for name in TEXT_FIELDS]
_TRIGGERS = [f"{_INDEX}_{event}" for event in ("insert", "delete", "update")]
# More trigrams of one text hardly narrow further, and each costs a walk through its notes.
_TRIGRAMS_OF_A_TEXT = 12
_ALTERNATIVES = 200


def holding(text: str) -> Required:
    folded = fold(text)
    trigrams = list(dict.fromkeys(folded[i : i + 3] for i in range(len(folded) - 2)))
    step = 1 + len(trigrams) // _TRIGRAMS_OF_A_TEXT
    # Counted from the end, where an identifier usually differs from its siblings.
    return all_of('"' + trigram.replace('"', '""') + '"' for trigram in trigrams[::-step])


def all_of(parts: Iterable[Required]) -> Required:
    return _joined(" AND ", [part for part in parts if part])


def any_of(parts: Iterable[Required]) -> Required:
    listed = list(parts)
    known = [part for part in listed if part]
    return _joined(" OR ", known) if len(known) == len(listed) <= _ALTERNATIVES else None


def _joined(operator: str, parts: list[str]) -> Required:
    distinct = list(dict.fromkeys(parts))
    return f"({operator.join(distinct)})" if len(distinct) > 1 else next(iter(distinct), None)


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
        elif _has_sqlite_index():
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
    # The trigram tokenizer came with SQLite 3.34.
    return connection.vendor == "sqlite" and connection.get_database_version() >= (3, 34)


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
        "tokenize='trigram case_sensitive 1', detail=none, columnsize=0)",
        f"CREATE TRIGGER {inserted} AFTER INSERT ON {_NOTES} BEGIN {add} END",
        f"CREATE TRIGGER {deleted} AFTER DELETE ON {_NOTES} BEGIN {remove} END",
        f"CREATE TRIGGER {updated} AFTER UPDATE OF id, {columns} ON {_NOTES} "
        f"BEGIN {remove} {add} END",
        f"INSERT INTO {_INDEX} ({_INDEX}) VALUES ('rebuild')",
    ]
