import io
import os
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from searchapp.management.api_command import ApiCommand
from searchapp.management.base import fail, read_input
from searchapp.models import Door
from searchapp.notes.files.exporting import WRITERS, export_notes, export_to_path, format_of
from searchapp.notes.files.importing import ImportRefused, import_notes
from searchapp.notes.listing import WholeNote
from searchapp.notes.store import Author
from searchapp.operations.table import create_note


class Command(ApiCommand[WholeNote]):
    help = "Add a note, or import or export notes as JSON, JSON Lines or CSV."
    examples = ("hldsearch notes add 'Do not reboot db-1' --body - --tags postgres < notes.md",)
    operation = create_note
    reads_sources = False
    special = {
        "subject": {"metavar": "SUBJECT", "help": "what was learned, in one line"},
        "body": {"help": "Markdown, with any Citations; - reads standard input"},
    }

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        super().add_arguments(actions.add_parser("add", help="write a note, and print its id"))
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
        if options["action"] == "add":
            super().handle(**options)
            return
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

    def answer(self) -> WholeNote:
        if self.given.get("body") == "-":
            self.given["body"] = read_input("-")
        # Parsed, since the API takes tags only one by one.
        return self.ask(self.operation.parameters.parse(self.given))

    def show(self, note: WholeNote) -> None:
        self.say(f"note:{note.id}")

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
