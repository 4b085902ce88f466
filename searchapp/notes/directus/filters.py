"""A Directus filter: read into a `Q` object. An empty one passes every note."""

import calendar
import json
import re
from datetime import datetime, timedelta
from functools import reduce
from operator import and_, or_
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.db.models.lookups import In
from django.utils import timezone

from searchapp.models import FleetNote
from searchapp.models.keys import LARGEST_ID, parse_key
from searchapp.models.note import TEXT_FIELDS, NoteKey, key_named, row_id
from searchapp.notes.directus.errors import invalid_query, unknown_field
from searchapp.notes.filters import Composed, any_field_contains, text_column, text_matches
from searchapp.notes.records import DATE_FIELDS, FIELDS, parse_date
from searchapp.query.query import require_text
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.text.matching import compose, fold

# Directus's `search` reads string fields, which its tags are not.
_SEARCH_FIELDS = ("subject", "body", "status")
_LISTED_VALUES = 5_000
_DATE_PARTS = ("year", "month", "week", "day", "weekday", "hour", "minute", "second")
_TIME_UNITS = {
    "milliseconds": "ms|msecs?|milliseconds?",
    "seconds": "s|secs?|seconds?",
    "minutes": "m|mins?|minutes?",
    "hours": "h|hrs?|hours?",
    "days": "d|days?|",
    "weeks": "w|weeks?",
    "months": "mo|mths?|months?",
    "years": "y|yrs?|years?",
}

_COMPARISONS = {"lt", "lte", "gt", "gte"}
_ORDERED = {"eq", "in", "null", "between", *_COMPARISONS}
_PLACEMENTS = {"contains", "starts_with", "ends_with"}
_TEXT = {"eq", "in", "null", "empty", *_PLACEMENTS, *(f"i{test}" for test in _PLACEMENTS)}
_NEGATIONS = {f"_n{test}" for test in (_ORDERED | _TEXT) - _COMPARISONS}


def as_text(value: Any) -> str:
    """Words like `true` and `$NOW` stay text here, where Directus converts them and fails."""
    text = value if isinstance(value, str) else json.dumps(value)
    if len(text) > limits.QUERY_CHARACTERS:
        raise invalid_query(f"A value may have at most {limits.QUERY_CHARACTERS:,} characters")
    try:
        require_text("filter", text)
    except InvalidInput as error:
        raise invalid_query(str(error).rstrip(".")) from None
    return text


def as_integer(value: Any, name: str = "") -> int:
    text = as_text(value).strip().removesuffix(".0")
    if not re.fullmatch(r"[+-]?[0-9]{1,19}", text) or abs(int(text)) > LARGEST_ID:
        raise invalid_query(f"{name or json.dumps(value)} has to be a whole number")
    return int(text)


def as_key(value: Any) -> NoteKey:
    """As in Directus, text is a mistake unless keys are text."""
    key = key_named(as_text(value)) if isinstance(value, str) else None
    if isinstance(key, UUID) or (isinstance(key, str) and FleetNote.objects.with_text_keys()[:1]):
        return key
    return as_integer(value)


def as_date(value: Any) -> datetime:
    text = as_text(value).strip()
    try:
        if found := re.fullmatch(r"\$NOW(?:\(\s*([+-]?)\s*([0-9.]+)\s*([a-zA-Z]*)\s*\))?", text):
            sign, amount, unit = found.groups()
            return _shift(timezone.now(), float(sign + amount), unit) if amount else timezone.now()
        # An offset's `+` arrives as a space when a client forgets to encode it.
        return parse_date(re.sub(r"(T[0-9:.]+) ([0-9:]{2,5})$", r"\1+\2", text))
    except (ValueError, OverflowError):
        example = "2025-01-15T09:00:00Z or $NOW(-7 days)"
        raise invalid_query(f"{json.dumps(value)} is not a date such as {example}") from None


def _shift(moment: datetime, amount: float, name: str) -> datetime:
    # An unknown unit raises ValueError here.
    (unit,) = (unit for unit, names in _TIME_UNITS.items() if re.fullmatch(names, name.lower()))
    if unit not in ("months", "years"):
        return moment + timedelta(**{unit: amount})
    months = int(amount * 12 if unit == "years" else amount)
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return moment.replace(year=year, month=month + 1, day=day)


def parse_filter(raw: Any, search: str) -> Q:
    found = any_field_contains(search, _SEARCH_FIELDS) if search else Q()
    if (key := parse_key(search)) is not None:
        found |= Q(id=row_id(key))
    return _Parser().parse({} if raw in (None, "", []) else raw, None, 1) & found


class _Parser:
    """Counts the conditions and values of one filter, to refuse it as soon as it has too many."""

    _conditions = _values = 0

    def parse(self, raw: Any, field: str | None, depth: int) -> Q:
        """Parse an object whose keys are fields or, inside a field, operators."""
        if not isinstance(raw, dict):
            raise invalid_query('A filter must be an object such as {"status": {"_eq": "draft"}}')
        return reduce(and_, (self._member(key, raw[key], field, depth) for key in raw), Q())

    def _member(self, key: str, value: Any, field: str | None, depth: int) -> Q:
        if key in ("_and", "_or"):
            if not isinstance(value, list):
                raise invalid_query(f'"{key}" has to be a list of filters')
            if depth > limits.FILTER_DEPTH:
                raise invalid_query(f"A filter may be at most {limits.FILTER_DEPTH} deep")
            branches = [self.parse(branch, field, depth + 1) for branch in value]
            if key == "_and":
                return reduce(and_, branches, Q())
            return reduce(or_, branches, Q()) if all(branches) else Q()
        if field is None and not key.startswith("_"):
            _field_and_part(key)
            return self.parse(value if isinstance(value, dict) else {"_eq": value}, key, depth)
        if field is None:
            raise invalid_query(f'"{key}" cannot stand here. Use "_and", "_or" or a field')
        if not key.startswith("_"):
            raise unknown_field(f"{field}.{key}")
        self._conditions += 1
        if self._conditions > limits.FILTER_CONDITIONS:
            raise invalid_query(f"A filter may have at most {limits.FILTER_CONDITIONS} conditions")
        return self._condition(field, key, value)

    def _condition(self, name: str, operator: str, raw: Any) -> Q:
        field, part = _field_and_part(name)
        column, is_text, negated = text_column(field), field in TEXT_FIELDS, operator in _NEGATIONS
        test = operator.removeprefix("_n" if negated else "_")
        if test not in (_TEXT if is_text else _ORDERED):
            raise invalid_query(f'The field "{name}" has no "{operator}" operator')
        if test == "eq" and raw in (None, "null", "NULL"):
            test, raw = "null", True
        is_null = Q(**{f"{column}__isnull": True})
        if test in ("null", "empty"):
            if raw not in (True, False, None, "", "true", "false", "TRUE", "FALSE"):
                raise invalid_query(f'"{operator}" has to be true or false')
            q = is_null if test == "null" else is_null | Q(**{column: ""})
            return ~q if negated != (raw in (False, "false", "FALSE")) else q
        values = _operands(operator, test, raw)
        self._values += len(values)
        if self._values > _LISTED_VALUES:
            raise invalid_query(f"A filter may list at most {_LISTED_VALUES:,} values")
        found = _on_text(field, test, values) if is_text else _on_order(field, part, test, values)
        # In SQL, and so in Directus, a null is not "different from x" either. Django would keep it.
        return ~found & ~is_null if negated else found


def _field_and_part(name: str) -> tuple[str, str | None]:
    if name in FIELDS:
        return name, None
    found = re.fullmatch(r"(\w+)\((\w+)\)", name)
    if not found or found[2] not in FIELDS:
        raise unknown_field(name)
    if found[1] not in _DATE_PARTS or found[2] not in DATE_FIELDS:
        raise invalid_query(f'"{name}" is not supported. Dates have {", ".join(_DATE_PARTS)}')
    return found[2], found[1]


def _operands(operator: str, test: str, raw: Any) -> list[Any]:
    if raw == "":
        raise invalid_query(f'"{operator}" cannot take an empty string. Use "_empty" or "_nempty"')
    if test not in ("in", "between"):
        if raw is None or isinstance(raw, list | dict):
            raise invalid_query(f'"{operator}" has to be one string, number or boolean')
        return [raw]
    values = raw.split(",") if isinstance(raw, str) else raw if isinstance(raw, list) else [raw]
    if raw in (None, []) or any(isinstance(value, list | dict) for value in values):
        raise invalid_query(f'"{operator}" has to be a list of at least one value')
    if test == "between" and len(values) != 2:
        raise invalid_query(f'"{operator}" needs exactly two values')
    return [value for value in values if value is not None or test == "between"]


def _on_text(field: str, test: str, raw: list[Any]) -> Q:
    texts = list(map(as_text, raw))
    if test in ("eq", "in"):
        exactly = In(Composed(text_column(field)), [compose(text) for text in texts])
        return Q(**{f"{field}_folded__in": [fold(text) for text in texts]}) & Q(exactly)
    lookup = test.removeprefix("i").replace("_", "")
    return text_matches(field, texts[0], lookup, ignore_case=test.startswith("i"))


def _on_order(field: str, part: str | None, test: str, raw: list[Any]) -> Q:
    lookup = {"eq": "in", "between": "range"}.get(test, test)
    convert = as_integer if part else as_key if field == "id" else as_date
    values: list[Any] = [convert(value) for value in raw]
    scope = Q()
    if part == "weekday":
        # Directus counts from Sunday as 0, Django from Sunday as 1.
        part, values = "week_day", [min(day, 7) + 1 for day in values]
    elif part == "year" and not all(0 < year < 9999 for year in values):
        # Django turns a year into a range of dates, which only exist from 1 to 9999.
        raise invalid_query("A year must be from 1 to 9998")
    elif field == "id" and lookup == "in":
        # Negative ids belong to UUIDs and text keys, and are never shown.
        values = [row_id(key) for key in values if not isinstance(key, int) or key >= 0]
    elif field == "id":
        if not all(isinstance(key, int) for key in values):
            raise invalid_query(f'A UUID or a text key cannot be used with "_{test}"')
        scope = Q(id__gte=0)
    path = "__".join(filter(None, [field, part, lookup]))
    return scope & Q(**{path: values if lookup in ("in", "range") else values[0]})
