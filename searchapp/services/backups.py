"""Backups. One is always an SQLite file, so it also carries data from one database to another."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.loader import MigrationLoader

from searchapp.core.errors import InvalidInput
from searchapp.models import FleetNote, SourceCollection
from searchapp.notes.trigram_index import refresh_statistics

_ALIAS = "backup"
_SQLITE_SIGNATURE = b"SQLite format 3\0"


def unknown_migrations(loader: MigrationLoader) -> list[str]:
    """List what a newer version has done to a database."""
    applied = loader.applied_migrations.keys() - loader.disk_migrations.keys()
    return sorted(name for app, name in applied if app == "searchapp")


def write_backup(target: Path) -> None:
    """Write the database as it is at one moment. Only an earlier backup is ever replaced."""
    if target.exists() and (not _is_sqlite(target) or _is_in_use(target)):
        raise InvalidInput("file", f"{target} exists and is not a backup, so it was left alone.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("VACUUM INTO %s", [str(draft)])
        else:
            with _opened(draft), transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                _migrate(_ALIAS)
                _copy(DEFAULT_DB_ALIAS, _ALIAS)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(target)


def restore_backup(source: Path, scratch: Path, *, force: bool) -> None:
    """Replace all that the database holds, in one transaction. The backup is not changed."""
    if not _is_sqlite(source):
        raise InvalidInput("file", f"{source} is not a backup.")
    if not force and any(model.objects.exists() for model in (FleetNote, SourceCollection, User)):
        raise InvalidInput("file", "The database is not empty. --force replaces all that it holds.")
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".restore-") as folder:
        copy = Path(folder) / "copy"
        with closing(sqlite3.connect(source)) as backup:
            backup.execute("VACUUM INTO ?", [str(copy)])
        with _opened(copy):
            if FleetNote._meta.db_table not in connections[_ALIAS].introspection.table_names():
                raise InvalidInput("file", f"{source} is not a backup of HLD Search.")
            if unknown_migrations(MigrationLoader(connections[_ALIAS])):
                raise InvalidInput("file", f"{source} is from a newer version of HLD Search.")
            _migrate(_ALIAS)
            _copy(_ALIAS, DEFAULT_DB_ALIAS)
    refresh_statistics()


def _copy(source: str, target: str) -> None:
    models = apps.get_models(include_auto_created=True)
    database = connections[target]
    with transaction.atomic(target), database.cursor() as cursor:
        tables = [model._meta.db_table for model in models]
        for statement in database.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        for model in models:
            for row in model._base_manager.using(source).order_by().iterator(chunk_size=200):
                # Raw, as `loaddata` saves, so that no date or id is set anew.
                row.save_base(raw=True, force_insert=True, using=target)
        # Notes are not numbered by a sequence, and their ids may be negative.
        numbered = [model for model in models if model is not FleetNote]
        for statement in database.ops.sequence_reset_sql(no_style(), numbered):
            cursor.execute(statement)


def _migrate(alias: str) -> None:
    call_command("migrate", database=alias, verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _opened(file: Path) -> Iterator[None]:
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(file), "OPTIONS": {}}
    connections.settings[_ALIAS] = connection.settings_dict | sqlite
    try:
        yield
    finally:
        connections[_ALIAS].close()
        del connections[_ALIAS], connections.settings[_ALIAS]


def _is_sqlite(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_SQLITE_SIGNATURE)) in (_SQLITE_SIGNATURE, b"")


def _is_in_use(file: Path) -> bool:
    return Path(f"{file.resolve()}-wal").exists()
