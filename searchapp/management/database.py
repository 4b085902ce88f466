"""Setting up the database on first use, and after an upgrade."""

import fcntl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from searchapp.services.backups import unknown_migrations, write_backup

_SET_UP_LOCK = 0x484C4401


def prepare_schema() -> None:
    try:
        with taking_turns():
            executor = MigrationExecutor(connection)
            if newer := unknown_migrations(executor.loader):
                raise CommandError(
                    f"The database is from a newer version of HLD Search (it has {newer[-1]}), so "
                    "it was left alone. Upgrade, or restore a backup into a new data folder.",
                    returncode=2,
                )
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                if executor.loader.applied_migrations and connection.vendor == "sqlite":
                    _back_up()
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except (DatabaseError, OSError) as error:
        raise CommandError(f"The database cannot be used: {error}", returncode=2) from error


@contextmanager
def taking_turns() -> Iterator[None]:
    """For set-up by commands that start at the same moment, on this host or on others."""
    if connection.vendor != "postgresql":
        with (settings.HLD_DATA_DIR / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_SET_UP_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_SET_UP_LOCK])


def _back_up() -> None:
    folder = settings.HLD_DATA_DIR / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    backup = folder / time.strftime("before-migrating-%Y%m%d-%H%M%S.sqlite3", time.gmtime())
    write_backup(backup)
    print(f"Upgrading the database. It was first backed up to {backup}", file=sys.stderr)
