"""Notes as a JSON list, as Directus's `{"data": [...]}`, or as JSON Lines."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from decimal import InvalidOperation
from typing import IO, Any

import ijson
from ijson.common import JSONError

from searchapp.notes.files.rows import BadFile, Row, is_fence
from searchapp.notes.records import FIELDS
from searchapp.query.answers import JSON
from searchapp.text.decoding import as_file

_MAX_DIGITS = sys.int_info.default_max_str_digits
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_HUGE_INTEGER = re.compile(rf"(?<![0-9.])[0-9]{{{_MAX_DIGITS + 1}}}")


def read(file: IO[str]) -> Iterator[Row]:
    if (prefix := _list_prefix(file)) is None:
        yield from ((f"line {number}", _parsed(line)) for number, line in _lines(file))
        return
    number = 0
    try:
        for number, value in enumerate(ijson.items(_bytes(file), prefix, multiple_values=True), 1):
            # ijson gives Decimals. Its own `use_float` fails on integers past 64 bits.
            yield f"row {number}", json.loads(json.dumps(value, default=float))
    except (JSONError, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise BadFile(f"row {number + 1}: The JSON is not valid here ({cause}).") from None
    except InvalidOperation:
        raise BadFile(f"row {number + 1}: A number is too large.") from None


def first_line(file: IO[str]) -> str:
    return next((line.strip() for _, line in _lines(file)), "")


def _list_prefix(file: IO[str]) -> str | None:
    """Find where the notes stand, in ijson's terms, or None for one note on each line."""
    try:
        for prefix, event, value in ijson.parse(_bytes(file)):
            if event == "start_array" and prefix in ("", "data"):
                return f"{prefix}.item".lstrip(".")
            if prefix == "" and (event == "end_map" or value in FIELDS):
                break
    except (JSONError, UnicodeError, InvalidOperation):
        return None
    # A first line with only a brace starts a note that was printed over several lines.
    return "" if first_line(file) == "{" else None


def _lines(file: IO[str]) -> Iterator[tuple[int, str]]:
    """No JSON string spans lines, so a fence is never part of a note."""
    file.seek(0)
    for number, line in enumerate(file, 1):
        if not (line.isspace() or is_fence(line.rstrip())):
            yield number, line


def _bytes(file: IO[str]) -> IO[bytes]:
    return as_file(_for_ijson(number, line) for number, line in _lines(file))


def _for_ijson(number: int, line: str) -> bytes:
    """Its C parser crashes the process on an integer that Python refuses to convert."""
    if len(line) > _MAX_DIGITS and _HUGE_INTEGER.search(_STRING.sub("", line)):
        raise BadFile(f"line {number}: A number has more than {_MAX_DIGITS:,} digits.")
    return line.encode()


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        return BadFile(f"The JSON is not valid ({getattr(error, 'msg', 'too deep')}).")


def write_list(records: Iterable[JSON], file: IO[str]) -> None:
    file.write("[")
    for number, record in enumerate(records):
        file.write(("," if number else "") + "\n" + json.dumps(record, ensure_ascii=False))
    file.write("\n]\n")


def write_lines(records: Iterable[JSON], file: IO[str]) -> None:
    for record in records:
        file.write(json.dumps(record, ensure_ascii=False) + "\n")
