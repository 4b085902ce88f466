import sqlite3
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import DatabaseError

from searchapp.management.base import HLDCommand, fail
from searchapp.models import FleetNote
from searchapp.operations.backups import restore_backup
from searchapp.runtime.locks import InUse


class Command(HLDCommand):
    help = "Load a backup into the database, whether that is SQLite or PostgreSQL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE")
        parser.add_argument("--force", action="store_true", help="replace what the database holds")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            replaced = restore_backup(Path(options["file"]), force=options["force"])
        except InUse:
            raise fail(
                "A server or a command is using the database, so nothing changed. "
                "Stop it first, on every host."
            ) from None
        except (OSError, DatabaseError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise fail(f"Cannot restore {options['file']}, so nothing changed: {cause}.") from None
        self.say(f"Restored {options['file']}. Notes: {FleetNote.objects.count():,}.")
        if replaced:
            self.say(f"What it replaced is kept in {replaced}")
