"""Exporting notes, in a form that imports back to the same notes."""

import shutil
import tempfile
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import IO

from searchapp.models import FleetNote
from searchapp.models.note import NoteQuerySet
from searchapp.notes.files import csv_format, json_format
from searchapp.notes.filters import in_order
from searchapp.notes.incoming import TEXT_KEY_MARK
from searchapp.notes.records import as_record
from searchapp.query.answers import JSON
from searchapp.runtime.errors import InvalidInput
from searchapp.runtime.storage import is_sqlite

WRITERS = {
    "json": json_format.write_list,
    "jsonl": json_format.write_lines,
    "csv": csv_format.write,
}


def format_of(path: str) -> str:
    ending = Path(path).suffix.lower().lstrip(".").replace("ndjson", "jsonl")
    return ending if ending in WRITERS else "json"


def export_notes(file: IO[str], file_format: str, notes: NoteQuerySet | None = None) -> int:
    notes = FleetNote.objects.all() if notes is None else notes
    exported = 0

    def records() -> Generator[JSON, None, None]:
        nonlocal exported
        for note in in_order(notes.without_derived(), []).iterator(chunk_size=100):
            exported += 1
            mark = {TEXT_KEY_MARK: True} if note.text_key else {}
            yield as_record(note) | note.extra | mark

    # Closed here, while the database is still open, if the writing fails.
    with closing(records()) as stream:
        WRITERS[file_format](stream, file)
    return exported


def export_to_path(path: Path, file_format: str) -> int:
    """Replace the file only when the export is whole, so a failure never spoils an earlier one."""
    if path.exists() and not path.is_file():
        with path.open("w", encoding="utf-8", newline="") as device:
            return export_notes(device, file_format)
    if path.exists() and is_sqlite(path):
        raise InvalidInput("file", f"{path} is a database or a backup, so it was left alone.")
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "export")
        with draft.open("w", encoding="utf-8", newline="") as file:
            exported = export_notes(file, file_format)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    return exported
