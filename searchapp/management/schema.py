"""Setting up the database on first use."""

import fcntl

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor


def prepare_schema() -> None:
    # Commands that start at the same moment take turns.
    with (settings.HLD_DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}", returncode=2) from error
