"""Reading one row from a file or from The Mind as a note."""

import json
import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product
from typing import Any

from searchapp.models.keys import parse_key
from searchapp.models.note import KEY_CHARACTERS, NoteKey, key_named
from searchapp.notes.records import FIELDS, Incoming, parse_date
from searchapp.query.answers import JSON

# An export has this beside a text key, which could else pass for a number or a mistake.
TEXT_KEY_MARK = "id_is_text"

_KEY_RULE = (
    f"a whole number from 0 up, a UUID, or a note's name of up to {KEY_CHARACTERS} characters"
)
_LIKE_A_NUMBER = re.compile(r"[-+]?[0-9][0-9.,' \xa0\u202f]*(?:[eE][-+][0-9]+)?")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DAY_FORMATS = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y")
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


class BadValue(ValueError):
    def __init__(self, field: str, value: Any, wanted: str) -> None:
        super().__init__(f"{field} is {json.dumps(value)[:60]}, but must be {wanted}.")


def from_file(row: JSON) -> Incoming:
    """Be strict, since whoever has the file can correct it."""
    if _storable(row) != row:
        name = next(name for name in row if _storable([name, row[name]]) != [name, row[name]])
        raise BadValue(ascii(name)[1:-1], row[name], "free of NUL, NaN and broken Unicode")
    row = _with_status(row)
    values = {name: read(name, row[name]) for name, read in _READERS.items() if name in row}
    if extra := {n: value for n, value in row.items() if n not in FIELDS and n != TEXT_KEY_MARK}:
        values["extra"] = extra
    return Incoming(_key_from_file(row), values, keeps_extra=bool(extra))


def from_upstream(
    row: JSON, *, absent_is_null: Collection[str] = (), has_a_status: bool = False
) -> Incoming:
    """Refuse only a bad key. A value that does not fit its field is kept as `FIELD_upstream`."""
    key, row = read_key(row.get("id")), _storable(row if has_a_status else _with_status(row))
    extra = {name: value for name, value in row.items() if name not in FIELDS}
    values: dict[str, Any] = {"extra": extra}
    for name, read in _READERS.items():
        try:
            if name in row or name in absent_is_null:
                values[name] = read(name, row.get(name))
        except BadValue:
            extra[f"{name}_upstream"] = row[name]
            as_text = json.dumps(row[name], ensure_ascii=False)
            values[name] = None if read is _date else [as_text] if read is _tags else as_text
    return Incoming(key, values, keeps_extra="extra" not in absent_is_null)


def read_key(value: Any) -> NoteKey:
    if isinstance(value, str):
        if 0 < len(value) <= KEY_CHARACTERS and not _UNSTORABLE.search(value):
            return key_named(value)
    elif (number := parse_key(str(value).removesuffix(".0"))) is not None:
        return number
    raise BadValue("id", value, _KEY_RULE)


def _key_from_file(row: JSON) -> NoteKey | None:
    value = row.get("id")
    if not isinstance(value, str) or row.get(TEXT_KEY_MARK) is True:
        return None if value is None else read_key(value)
    if not (text := value.strip()):
        return None
    if (key := parse_key(text.removesuffix(".0"))) is not None:
        return key
    # Spreadsheets write 1,234 and 1.2E+09, and put "Total" under the first column.
    if _LIKE_A_NUMBER.fullmatch(text) or not any(row.get(name) is not None for name in _READERS):
        raise BadValue("id", value, _KEY_RULE)
    return read_key(text)


def _with_status(row: JSON) -> JSON:
    """Directus 12 gives a new collection a boolean `archived` in place of a status."""
    if "status" in row or row.get("archived", "") not in (True, False, None):
        return row
    return row | {"status": "archived" if row["archived"] else "published"}


def _text(field: str, value: Any) -> str | None:
    if isinstance(value, list | dict):
        raise BadValue(field, value, "text")
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _tags(field: str, value: Any) -> list[str] | None:
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            value = _storable(json.loads(value))
    if isinstance(value, str):
        return [tag.strip() for tag in value.split(",") if tag.strip()]
    if value is None:
        return None
    tags = value if isinstance(value, list) else [value]
    if any(tag is None or isinstance(tag, list | dict) for tag in tags):
        raise BadValue(field, value, "a list of words, or words separated by commas")
    return [tag if isinstance(tag, str) else json.dumps(tag) for tag in tags]


def _date(field: str, value: Any) -> datetime | None:
    if value in (None, ""):
        return None
    try:
        moment = _spreadsheet_date(value.strip()) or parse_date(value.strip())
    except (ValueError, OverflowError, AttributeError):
        raise BadValue(field, value, "an unambiguous date, like 2025-01-15 09:00") from None
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def _spreadsheet_date(text: str) -> datetime | None:
    """Read a date as spreadsheets rewrite it, unless it could be two dates, as 01/02/2025 could."""
    if re.match(r"[0-9]{4}-", text):
        return None
    readings = set()
    for day, time in product(_DAY_FORMATS, _TIME_FORMATS):
        with suppress(ValueError):
            readings.add(datetime.strptime(text, day + time).replace(tzinfo=UTC))
    return readings.pop() if len(readings) == 1 else None


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "subject": _text,
    "body": _text,
    "tags": _tags,
    "status": _text,
    "date_created": _date,
    "date_updated": _date,
}


def _storable(value: Any) -> Any:
    """Replace what PostgreSQL cannot hold."""
    if isinstance(value, str):
        is_plain = value.isascii() and "\0" not in value
        return value if is_plain else _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", value)
    if isinstance(value, list):
        return [_storable(member) for member in value]
    if isinstance(value, dict):
        return {_storable(name): _storable(member) for name, member in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
