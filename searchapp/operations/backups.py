"""Backups. One is always an SQLite file, so it also carries data from one database to another."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from searchapp.models import FleetNote, NoteChange, SourceCollection
from searchapp.models.prepared import run_sql
from searchapp.notes.files.renumbering import keeping_ids
from searchapp.notes.trigram_index import refresh_statistics
from searchapp.runtime.errors import InvalidInput
from searchapp.runtime.locks import without_servers
from searchapp.runtime.storage import is_sqlite

_ALIAS = "backup"
_FORMAT_VERSIONS, _WITHOUT_WAL = slice(18, 20), b"\1\1"


def unknown_migrations(loader: MigrationLoader) -> list[str]:
    """List what a newer version has done to a database."""
    applied = loader.applied_migrations.keys() - loader.disk_migrations.keys()
    return sorted(name for app, name in applied if app == "searchapp")


def write_backup(target: Path) -> None:
    """Write the database as it is at one moment. Only an earlier backup is ever replaced."""
    if target.exists() and not _is_backup_or_empty(target):
        raise InvalidInput("file", f"{target} exists and is not a backup, so it was left alone.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        if connection.vendor == "sqlite":
            run_sql("VACUUM INTO %s", [str(draft)])
        else:
            with _backup_connection(draft), transaction.atomic():
                run_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                _migrate_backup()
                _copy(DEFAULT_DB_ALIAS, _ALIAS)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(target)


def back_up_before(step: str) -> Path:
    folder = settings.HLD_DATA_DIR / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    backup = folder / f"before-{step}-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"
    write_backup(backup)
    return backup


def restore_backup(source: Path, *, force: bool) -> Path | None:
    """Replace the database in one transaction. Give the backup of its old data, if it had any."""
    if not is_sqlite(source):
        raise InvalidInput("file", f"{source} is not a backup.")
    scratch = settings.HLD_DATA_DIR
    with without_servers(), tempfile.TemporaryDirectory(dir=scratch, prefix=".restore-") as folder:
        has_data = any(m.objects.exists() for m in (FleetNote, NoteChange, SourceCollection, User))
        if has_data and not force:
            raise InvalidInput("file", "The database is not empty. --force replaces all of it.")
        copy = Path(folder) / "copy"
        with closing(sqlite3.connect(source)) as backup:
            backup.execute("VACUUM INTO ?", [str(copy)])
        with _backup_connection(copy):
            if FleetNote._meta.db_table not in connections[_ALIAS].introspection.table_names():
                raise InvalidInput("file", f"{source} is not a backup of HLD Search.")
            if unknown_migrations(MigrationLoader(connections[_ALIAS])):
                raise InvalidInput("file", f"{source} is from a newer version of HLD Search.")
            _migrate_backup()
        replaced = back_up_before("restoring") if has_data else None
        with _backup_connection(copy), transaction.atomic(), keeping_ids():
            _copy(_ALIAS, DEFAULT_DB_ALIAS)
    refresh_statistics()
    return replaced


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


def _migrate_backup() -> None:
    call_command("migrate", database=_ALIAS, verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _backup_connection(file: Path) -> Iterator[None]:
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(file), "OPTIONS": {}}
    connections.settings[_ALIAS] = connection.settings_dict | sqlite
    try:
        yield
    finally:
        connections[_ALIAS].close()
        del connections[_ALIAS], connections.settings[_ALIAS]


def _is_backup_or_empty(file: Path) -> bool:
    """A data folder's database is in WAL mode even while nothing runs, and a backup never is."""
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        header = opened.read(_FORMAT_VERSIONS.stop)
    if header[_FORMAT_VERSIONS] != _WITHOUT_WAL:
        return not header
    # As immutable, another program's database is neither locked nor rolled back.
    address = f"{file.resolve().as_uri()}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as database:
        ours = "SELECT 1 FROM sqlite_master WHERE name = ?"
        return bool(database.execute(ours, [FleetNote._meta.db_table]).fetchone())
    return False
