"""Notes as CSV, the way spreadsheets save it and safe for them to open.

An empty cell is null. A leading apostrophe, a spreadsheet's own mark for "this is text", goes
before an empty string and before whatever could run as a formula, and is taken off on import.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import IO, Any

from searchapp.models import FleetNote
from searchapp.notes.files.rows import BadFile, Row, is_fence
from searchapp.notes.records import FIELDS
from searchapp.query.answers import JSON
from searchapp.runtime import limits

_DELIMITERS = ",;\t|"
_ROWS_BEFORE_HEADER = 20
_EXTRA = "extra"
_COLUMNS = {name.replace("_", ""): name for name in (*FIELDS, _EXTRA)}
_AFTER_A_FENCE = "It stands after a Markdown fence, and does not look like a note. Delete it."
_NEEDS_MARK = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠]|\Z)")


def read(file: IO[str]) -> Iterator[Row]:
    csv.field_size_limit(16 * limits.NOTE_BODY_BYTES)
    delimiter, number, titles = _find_header(file)
    header = list(map(_name, titles))
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise BadFile(f"row {number}: The header has the column {twice[0]!r} twice.")
    # Where the header has a space after each comma, that space is no part of any value.
    padded = len(titles) > 1 and all(title.startswith(" ") for title in titles[1:])
    file.seek(0)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=padded, strict=True)
    is_after_a_fence = False
    try:
        for cells in islice(reader, number, None):
            number += 1
            if not any(map(str.strip, cells)) or list(map(_name, cells)) == header:
                continue
            if is_fence(cells[0]) and not any(map(str.strip, cells[1:])):
                is_after_a_fence = True
            elif is_after_a_fence and len(cells) == 1 < len(header):
                yield f"row {number}", BadFile(_AFTER_A_FENCE)
            else:
                yield f"row {number}", _record(header, cells)
    except csv.Error as error:
        message = f"row {number + 1}: The CSV is not valid here ({error}). Check its quotes."
        raise BadFile(message) from None


def _find_header(file: IO[str]) -> tuple[str, int, list[str]]:
    """Take the first row that names the most of our fields, under whichever delimiter."""
    best, most = None, 0
    for delimiter in _DELIMITERS:
        file.seek(0)
        with suppress(csv.Error):
            rows = islice(csv.reader(file, delimiter=delimiter), _ROWS_BEFORE_HEADER)
            for number, cells in enumerate(rows, 1):
                known = set(map(_name, cells)).intersection(FIELDS)
                if len(known) > most and known & {"subject", "body"}:
                    best, most = (delimiter, number, cells), len(known)
    if not best:
        raise BadFile("It is not JSON, nor CSV with a `subject` or `body` column in its header.")
    return best


def _name(cell: str) -> str:
    plain = re.sub(r"[\s_-]+", "", cell).strip('\ufeff"').lower()
    return _COLUMNS.get(plain, cell.strip())


def _record(header: list[str], cells: list[str]) -> JSON | BadFile:
    record: JSON = {}
    for name, cell in zip_longest(header, cells, fillvalue=""):
        if not name and cell.strip():
            return BadFile(f"{cell[:40]!r} is in a column with no name. Does a cell lack quotes?")
        if name == _EXTRA and (extra := _json_object(cell)) is not None:
            record = extra | record
        elif name in FIELDS or (name and cell):
            record[name] = _status(cell) if name == "status" else _unmarked(cell)
    return record


def _json_object(cell: str) -> JSON | None:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(cell), dict):
            return value
    return None


def _unmarked(cell: str) -> str | None:
    return cell[1:] if cell.startswith("'") and _NEEDS_MARK.match(cell, 1) else cell or None


def _status(cell: str) -> str | None:
    if cell.startswith("'"):
        return cell[1:]
    # Spreadsheets capitalise what is typed.
    tidy = cell.strip()
    return tidy.lower() if tidy.lower() in FleetNote.Status.values else tidy or None


def write(records: Iterable[JSON], file: IO[str]) -> None:
    # Without the mark, Excel takes the file for Windows-1252.
    file.write("\N{BYTE ORDER MARK}")
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow([*FIELDS, _EXTRA])
    for record in records:
        extra = {name: value for name, value in record.items() if name not in FIELDS}
        cells = [_cell(name, record[name]) for name in FIELDS]
        writer.writerow([*cells, json.dumps(extra, ensure_ascii=False) if extra else ""])


def _cell(name: str, value: Any) -> str:
    if value is None:
        return ""
    text = _tags_text(value) if name == "tags" else str(value)
    needs_mark = _NEEDS_MARK.match(text) or (name == "status" and _status(text) != text)
    return f"'{text}" if needs_mark else text


def _tags_text(tags: list[str]) -> str:
    is_plain = all(tag and tag == tag.strip() and not re.search(r",|^\[", tag) for tag in tags)
    return ",".join(tags) if tags and is_plain else json.dumps(tags, ensure_ascii=False)
