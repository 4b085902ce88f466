"""Importing a file of notes: all of it or nothing, in bounded memory."""

import pickle
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

from django.core.exceptions import ValidationError

from searchapp.models import FleetNote
from searchapp.models.note import TEXT_FIELDS, NoteKey, key_named, number_notes, validate_body_size
from searchapp.notes import store, trigram_index
from searchapp.notes.files import csv_format, json_format
from searchapp.notes.files.renumbering import FIRST_ID, Renumbering
from searchapp.notes.files.rows import BadFile, Row
from searchapp.notes.files.staging import Stage
from searchapp.notes.incoming import BadValue, from_file
from searchapp.notes.records import Incoming
from searchapp.runtime.batching import batched
from searchapp.runtime.locks import database_lock
from searchapp.text.decoding import decode, from_windows_1252, without_mark

_KNOWN = FleetNote.Status.values
_MAX_REMARKS = 10
_ORIGIN = FleetNote.Origin.IMPORTED
_CHUNK = 1 << 20
_BATCH_NOTES = 500
_BATCH_BYTES = 8_000_000
_MAX_ERRORS = 50
# An accented letter, typographic punctuation, or two characters in a row of another script.
_SURELY_UTF_8 = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80|(?:[\xc4-\xf4][\x80-\xbf]{1,3}){2}")


class ImportRefused(Exception):
    def __init__(self, *errors: str) -> None:
        self.lines = ["Nothing was imported.", *errors]
        super().__init__("\n  ".join(self.lines))


def import_notes(
    source: IO[bytes],
    name: str,
    author: store.Author,
    progress: Callable[[str], None],
    remark: Callable[[str], None] = lambda _: None,
) -> Counter[str]:
    """Check the whole file and prepare its rows first, so that the database is locked briefly."""
    with TemporaryFile("w+", encoding="utf-8", newline="") as text, TemporaryFile() as spool:
        text.writelines(_decoded(source))
        file = _CheckedFile(_rows(text, name), spool)
        with database_lock("import"):
            renumbering = Renumbering(file.notes(), reserved=file.places)
            tally = _store(author, file, renumbering, progress)
    trigram_index.refresh_statistics()
    for line in file.remarks():
        remark(line)
    if renumbering.moved:
        remark(
            f"Notes from another installation that have another id here: {len(renumbering.moved):,}"
            f". The file's links to them were changed, and `{FIRST_ID}` has their first id."
        )
    return tally


class _CheckedFile:
    """A file without a bad row. Its notes wait in `spool`, and `places` has the row of each id."""

    def __init__(self, rows: Iterable[Row], spool: IO[bytes]) -> None:
        self.places: dict[NoteKey, str] = {}
        self._spool, self._count = spool, 0
        # The rows of each unknown status, by how it was written and how it is stored.
        self._odd: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        if errors := list(islice(self._add_all(rows), _MAX_ERRORS)):
            if len(errors) == _MAX_ERRORS:
                errors.append("The rest of the file was not checked.")
            raise ImportRefused(*errors)

    def _add_all(self, rows: Iterable[Row]) -> Iterator[str]:
        """Give an error for each bad row."""
        try:
            for place, value in rows:
                try:
                    self._add(place, value)
                except (BadFile, BadValue, ValidationError) as error:
                    yield f"{place}: {getattr(error, 'message', error)}"
        except (BadFile, RecursionError) as error:
            yield str(error) if isinstance(error, BadFile) else "It is nested too deeply."

    def _add(self, place: str, value: object) -> None:
        if isinstance(value, BadFile):
            raise value
        if not isinstance(value, dict) or not value.keys() & set(TEXT_FIELDS):
            raise BadFile("A note must be an object with a subject, body, tags or status.")
        note = from_file(value)
        validate_body_size(note.values.get("body") or "")
        if note.key is not None and self.places.setdefault(note.key, place) != place:
            raise BadFile(f"The id {note.key} is in {self.places[note.key]} too.")
        if (status := note.values.get("status")) and status not in _KNOWN:
            # Mend a slip like `Published.`, unless the note has an id: exports stay as they are.
            if note.key is None and (plain := re.sub(r"[\W_]", "", status).lower()) in _KNOWN:
                note.values["status"] = plain
            self._odd[status, note.values["status"]].append(place)
        pickle.dump(note, self._spool)
        self._count += 1

    def notes(self) -> Iterator[Incoming]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))

    def remarks(self) -> Iterator[str]:
        """Any status may be imported, but one that nothing here knows is probably a slip."""
        kept = f"was kept, but is none of {', '.join(_KNOWN)}, so it does not count as published"
        commonest = sorted(self._odd.items(), key=lambda odd: -len(odd[1]))
        for (written, stored), (first, *others) in commonest[:_MAX_REMARKS]:
            more = f" and {len(others):,} more" if others else ""
            outcome = kept if stored == written else f"was read as {stored!r}"
            yield f"{first}{more}: The status {written[:60]!r} {outcome}."
        if unnamed := commonest[_MAX_REMARKS:]:
            yield f"There are {len(unnamed):,} more unknown statuses."


def _store(
    author: store.Author, file: _CheckedFile, ids: Renumbering, progress: Callable[[str], None]
) -> Counter[str]:
    tally, places = Counter[str](), dict[NoteKey, str]()
    for key, place in file.places.items():
        if (other := places.setdefault(ids.moved.get(key, key), place)) != place:
            raise ImportRefused(f"{place}: It is the same note as {other}.")

    def batches() -> Iterator[list[Incoming]]:
        notes = map(ids.applied_to, file.notes())
        return batched(notes, _BATCH_NOTES, lambda n: len(pickle.dumps(n)), _BATCH_BYTES)

    def stage_all() -> Iterator[FleetNote]:
        for batch in batches():
            plan = store.Plan(author, batch, _ORIGIN, FleetNote.objects.all())
            number_notes(plan.created, reserved=places)
            stage.add(plan)
            tally.update(plan.tally)
            progress(f"{tally.total():,} notes so far")
            yield from plan.created

    try:
        with closing(Stage()) as stage:
            trigram_index.index_ahead(stage_all())
            with stage.committing() as outdated:
                if ids.free & outdated:
                    raise ImportRefused("A new note has just taken an id. Import the file again.")
                for batch in batches() if outdated else ():
                    again = [note for note in batch if note.row in outdated]
                    store.Plan(author, again, _ORIGIN, FleetNote.objects.select_for_update()).save()
    except store.ReadOnly as refusal:
        raise ImportRefused(f"{places[key_named(str(refusal.key))]}: {refusal}") from None
    finally:
        trigram_index.catch_up()
    return tally


def _decoded(source: IO[bytes]) -> Iterator[str]:
    with TemporaryFile() as raw:
        shutil.copyfileobj(source, raw)
        raw.seek(0)
        if raw.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ImportRefused("This is a spreadsheet's own format. Save it as CSV.")
        raw.seek(0)
        lines, number = without_mark(raw), 0
        while block := lines.readlines(_CHUNK):
            whole = b"".join(block)
            is_mixed = not whole.isascii() and _SURELY_UTF_8.search(whole)
            # Alone, a line of Windows-1252 can pass for UTF-8 by chance.
            for piece in block if is_mixed else [whole]:
                number += piece.count(b"\n") + (not piece.endswith(b"\n"))
                is_utf_8 = (text := decode(piece)).encode() == piece
                if not is_utf_8 and _SURELY_UTF_8.search(piece):
                    message = "It mixes UTF-8 with another encoding. Type its odd character anew."
                    raise ImportRefused(f"line {number}: {message}")
                yield text if is_utf_8 else from_windows_1252(piece)


def _rows(text: IO[str], name: str) -> Iterator[Row]:
    if not (start := json_format.first_line(text)[:1]):
        raise BadFile("The file is empty.")
    is_json = start in "[{" or name.lower().endswith((".json", ".jsonl", ".ndjson"))
    is_csv = not is_json or name.lower().endswith((".csv", ".tsv"))
    yield from (csv_format if is_csv else json_format).read(text)
