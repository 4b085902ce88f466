"""Preparing a large write in temporary tables, so that its one transaction is short."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from django.db.models import Max, Model
from django.db.models.expressions import RawSQL

from searchapp.models import FleetNote, NoteChange, Reference
from searchapp.models.prepared import insert_rows, run_sql
from searchapp.notes import trigram_index
from searchapp.notes.store import Plan
from searchapp.runtime.batching import batched

_MODELS = (FleetNote, NoteChange, Reference)
_NOTES, _HISTORY = FleetNote._meta.db_table, NoteChange._meta.db_table
_ROWS_PER_INSERT = 1_000


class Stage:
    """Temporary copies of the tables. Only this connection sees them, so they need no lock."""

    def __init__(self) -> None:
        self._changed: list[int] = []
        self._last_change = NoteChange.objects.aggregate(id=Max("id", default=0))["id"]
        for model in _MODELS:
            empty = f"SELECT {_columns(model)} FROM {model._meta.db_table} LIMIT 0"
            run_sql(f"CREATE TEMPORARY TABLE staged_{model._meta.db_table} AS {empty}")

    def close(self) -> None:
        for model in _MODELS:
            with suppress(DatabaseError):
                run_sql(f"DROP TABLE staged_{model._meta.db_table}")

    def add(self, plan: Plan) -> None:
        notes = [*plan.created, *plan.changed]
        for note in notes:
            note.derive()
        _stage(FleetNote, notes)
        _stage(NoteChange, plan.history())
        _stage(Reference, (row for note in notes for row in note.references()))
        self._changed += [note.id for note in plan.changed]

    @contextmanager
    def committing(self) -> Iterator[set[int]]:
        """Store it all at once. The block must write the notes that others changed meanwhile."""
        staged = f"SELECT id FROM staged_{_NOTES}"
        updates = ", ".join(f"{f.column} = excluded.{f.column}" for f in _fields(FleetNote)[1:])
        trigram_index.mark_pending(self._changed)
        with transaction.atomic():
            outdated = self._unstage_outdated()
            with trigram_index.skipping_triggers(f"{staged} WHERE version = 1"):
                _copy(FleetNote, "WHERE version = 1")
            _copy(FleetNote, f"WHERE version > 1 ON CONFLICT (id) DO UPDATE SET {updates}")
            _copy(NoteChange)
            Reference.objects.filter(note__in=RawSQL(staged, [])).retire()
            _copy(Reference, f"WHERE note_id IN ({staged})")
            yield outdated

    def _unstage_outdated(self) -> set[int]:
        staged = f"staged_{_NOTES}"
        if connection.features.has_select_for_update:
            run_sql(f"SELECT id FROM {_NOTES} WHERE id IN (SELECT id FROM {staged}) FOR UPDATE")
        outdated = (
            f"SELECT staged.id FROM {staged} staged LEFT JOIN {_NOTES} now ON now.id = staged.id "
            "WHERE coalesce(now.version, 0) <> staged.version - 1 OR staged.id IN "
            f"(SELECT note_row FROM {_HISTORY} WHERE id > {self._last_change})"
        )
        if rows := {row for (row,) in run_sql(outdated)}:
            run_sql(f"DELETE FROM staged_{_HISTORY} WHERE note_row IN ({outdated})")
            run_sql(f"DELETE FROM {staged} WHERE id IN ({outdated})")
        return rows


def _fields(model: type[Model]) -> list[Any]:
    """Only notes come with their ids."""
    return [f for f in model._meta.concrete_fields if model is FleetNote or not f.primary_key]


def _columns(model: type[Model]) -> str:
    return ", ".join(connection.ops.quote_name(field.column) for field in _fields(model))


def _stage(model: type[Model], rows: Iterable[Model]) -> None:
    database = connections[DEFAULT_DB_ALIAS]
    for batch in batched(rows, _ROWS_PER_INSERT):
        # The ORM would take four times as long, mostly over values that need no preparing.
        columns = []
        for field in _fields(model):
            values = [row.__dict__[field.attname] for row in batch]
            if field.get_internal_type() in ("JSONField", "DateTimeField", "UUIDField"):
                values = [v if v is None else field.get_db_prep_save(v, database) for v in values]
            columns.append(values)
        insert_rows(f"staged_{model._meta.db_table}", list(zip(*columns, strict=True)))


def _copy(model: type[Model], rest: str = "") -> None:
    table = model._meta.db_table
    run_sql(f"INSERT INTO {table} ({_columns(model)}) SELECT * FROM staged_{table} {rest}")
