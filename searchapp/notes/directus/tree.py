"""Parsing a Directus filter, once, into a typed tree."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from searchapp.core import limits
from searchapp.notes.directus import operands
from searchapp.notes.directus.errors import invalid_query, unknown_field
from searchapp.notes.directus.operands import Operand
from searchapp.notes.records import DATE_FIELDS, FIELDS

DATE_PARTS = ("year", "month", "week", "day", "weekday", "hour", "minute", "second")
_LISTED_VALUES = 5_000

_ANY_TYPE = {"eq", "in", "null"}
_ORDERED = _ANY_TYPE | {"lt", "lte", "gt", "gte", "between"}
_TEXT = _ANY_TYPE | {"empty", "contains", "starts_with", "ends_with"}
_TEXT |= {"icontains", "istarts_with", "iends_with"}
# Each operator as the test that it makes, and whether it is negated.
_OPERATORS = {f"_{test}": (test, False) for test in _ORDERED | _TEXT} | {
    f"_n{test}": (test, True) for test in (_ORDERED | _TEXT) - {"lt", "lte", "gt", "gte"}
}


@dataclass(frozen=True)
class Condition:
    field: str
    test: str
    negated: bool = False
    values: tuple[Operand, ...] = ()
    date_part: str | None = None


@dataclass(frozen=True)
class Group:
    join: Literal["and", "or"]
    members: tuple["Group | Condition", ...]


Filter = Group | Condition
EVERYTHING = Group("and", ())


def parse_filter(raw: Any) -> Filter:
    return EVERYTHING if raw in (None, "", []) else _Parser().parse(raw, None, 1)


class _Parser:
    def __init__(self) -> None:
        self._conditions = self._values = 0

    def parse(self, raw: Any, field: str | None, depth: int) -> Filter:
        """Parse an object whose keys are fields or, inside a field, operators."""
        if not isinstance(raw, dict):
            raise invalid_query('A filter must be an object such as {"status": {"_eq": "draft"}}')
        return _group("and", [self._member(key, value, field, depth) for key, value in raw.items()])

    def _member(self, key: str, value: Any, field: str | None, depth: int) -> Filter:
        if key in ("_and", "_or"):
            if not isinstance(value, list):
                raise invalid_query(f'"{key}" has to be a list of filters')
            if depth > limits.FILTER_DEPTH:
                raise invalid_query(f"A filter may be at most {limits.FILTER_DEPTH} deep")
            branches = [self.parse(branch, field, depth + 1) for branch in value]
            return _group("and" if key == "_and" else "or", branches)
        if field is None and not key.startswith("_"):
            _field_and_part(key)
            return self.parse(value if isinstance(value, dict) else {"_eq": value}, key, depth)
        if field is None:
            raise invalid_query(f'"{key}" cannot stand here. Use "_and", "_or" or a field')
        if not key.startswith("_"):
            raise unknown_field(f"{field}.{key}")
        condition = _condition(field, key, value)
        self._conditions += 1
        self._values += len(condition.values)
        if self._conditions > limits.FILTER_CONDITIONS:
            raise invalid_query(f"A filter may have at most {limits.FILTER_CONDITIONS} conditions")
        if self._values > _LISTED_VALUES:
            raise invalid_query(f"A filter may list at most {_LISTED_VALUES:,} values")
        return condition


def _group(join: Literal["and", "or"], members: list[Filter]) -> Filter:
    conditions = [member for member in members if member != EVERYTHING]
    if not conditions or (join == "or" and len(conditions) < len(members)):
        return EVERYTHING
    return conditions[0] if len(conditions) == 1 else Group(join, tuple(conditions))


def _field_and_part(name: str) -> tuple[str, str | None]:
    if name in FIELDS:
        return name, None
    found = re.fullmatch(r"(\w+)\((\w+)\)", name)
    if not found or found[2] not in FIELDS:
        raise unknown_field(name)
    if found[1] not in DATE_PARTS or found[2] not in DATE_FIELDS:
        raise invalid_query(f'"{name}" is not supported. Dates have {", ".join(DATE_PARTS)}')
    return found[2], found[1]


def _condition(name: str, operator: str, raw: Any) -> Condition:
    field, part = _field_and_part(name)
    kind, tests, convert = _type_of(field, part)
    test, negated = _OPERATORS.get(operator, ("", False))
    if test not in tests:
        raise invalid_query(f'The {kind} field "{name}" has no "{operator}" operator')
    if test == "eq" and raw in (None, "null", "NULL"):
        return Condition(field, "null", negated)
    if test in ("null", "empty"):
        if raw not in (True, False, None, "", "true", "false", "TRUE", "FALSE"):
            raise invalid_query(f'"{operator}" has to be true or false')
        return Condition(field, test, negated != (raw in (False, "false", "FALSE")))
    values = _listed(operator, raw) if test in ("in", "between") else [_single(operator, raw)]
    if test == "between" and len(values) != 2:
        raise invalid_query(f'"{operator}" needs exactly two values')
    if test == "in":
        values = [value for value in values if value is not None]
    return Condition(field, test, negated, tuple(map(convert, values)), part)


def _type_of(field: str, part: str | None) -> tuple[str, set[str], Callable[[Any], Operand]]:
    if part:
        return "integer", _ORDERED, operands.as_integer
    if field == "id":
        return "integer", _ORDERED, operands.as_key
    if field in DATE_FIELDS:
        return "timestamp", _ORDERED, operands.as_date
    return "string", _TEXT, operands.as_text


def _single(operator: str, raw: Any) -> Any:
    if raw == "":
        raise invalid_query(f'"{operator}" cannot take an empty string. Use "_empty" or "_nempty"')
    if raw is None or isinstance(raw, list | dict):
        raise invalid_query(f'"{operator}" has to be one string, number or boolean')
    return raw


def _listed(operator: str, raw: Any) -> list[Any]:
    values = raw.split(",") if isinstance(raw, str) and raw else raw
    values = values if isinstance(values, list) else [_single(operator, raw)]
    if not values or any(isinstance(value, list | dict) for value in values):
        raise invalid_query(f'"{operator}" has to be a list of at least one value')
    return values
