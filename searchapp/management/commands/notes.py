import io
import os
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from searchapp.management.base import HLDCommand, fail
from searchapp.models import Door
from searchapp.notes.files.exporting import WRITERS, export_notes, export_to_path, format_of
from searchapp.notes.files.importing import ImportRefused, import_notes
from searchapp.notes.store import Author


class Command(HLDCommand):
    help = "Import or export notes as JSON, JSON Lines or CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        load = actions.add_parser("import", help="add notes, or update those with the same id")
        load.add_argument("file", metavar="FILE", help="or - for standard input")
        dump = actions.add_parser("export", help="write every note")
        dump.add_argument(
            "file", metavar="FILE", nargs="?", default="-", help="default: the output"
        )
        dump.add_argument(
            "--format", choices=WRITERS, help="default: by the file's ending, or json"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        name = options["file"]
        try:
            if options["action"] == "import":
                self._import(name)
            else:
                self._export(name, options["format"] or format_of(name))
        except ImportRefused as refusal:
            raise fail(*refusal.lines) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise fail(f"{name}: {error.strerror}.") from None

    def _import(self, name: str) -> None:
        user = os.environ.get("USER") or f"user {os.getuid()}"
        author = Author(f"{user} on the command line", Door.IMPORT)
        with sys.stdin.buffer if name == "-" else open(name, "rb") as source:
            tally = import_notes(source, name, author, self.progress, self.remark)
        self.say(
            f"Imported {tally.total():,} notes: {tally['created']:,} created, "
            f"{tally['changed']:,} changed, {tally['unchanged']:,} unchanged."
        )

    def _export(self, name: str, file_format: str) -> None:
        if name != "-":
            self.say(f"Exported {export_to_path(Path(name), file_format):,} notes to {name}.")
            return
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        self.stdout.ending = ""
        export_notes(self.stdout, file_format)  # type: ignore[arg-type]
