"""Directus's `aggregate` and `groupBy`."""

from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Count, Max, Min

from searchapp.core.answers import JSON
from searchapp.models.note import TEXT_FIELDS, NoteQuerySet
from searchapp.notes.conditions import ByCodePoint, text_column
from searchapp.notes.directus.errors import invalid_query
from searchapp.notes.directus.request import ItemsRequest
from searchapp.notes.records import format_date


def aggregated(notes: NoteQuerySet, request: ItemsRequest) -> list[JSON]:
    wanted = [
        (function, field) for function, fields in request.aggregate.items() for field in fields
    ]
    expressions = {f"value_{index}": _expression(*pair) for index, pair in enumerate(wanted)}
    if request.group_by:
        rows = _groups(notes, request, expressions)
    else:
        rows = [notes.aggregate(**expressions)]
    answers = []
    for row in rows:
        answer = {field: _plain(row[text_column(field)]) for field in request.group_by}
        for (function, field), name in zip(wanted, expressions, strict=True):
            # PostgreSQL's driver gives Directus its counts as strings, and clients expect that.
            value = str(row[name]) if function.startswith("count") else _plain(row[name])
            if field == "*":
                answer[function] = value
            elif isinstance(answer.setdefault(function, {}), dict):
                answer[function][field] = value
        answers.append(answer)
    return answers


def _groups(notes: NoteQuerySet, request: ItemsRequest, expressions: JSON) -> list[JSON]:
    grouped = notes.values(*map(text_column, request.group_by))
    groups = list(grouped.annotate(count=Count("*"), **expressions))
    for term in reversed([*request.sort, *request.group_by]):
        field = term.removeprefix("-")
        if field != "count" and field not in request.group_by:
            raise invalid_query(f'Groups cannot be sorted by "{field}"')
        groups.sort(key=partial(_nulls_last, text_column(field)), reverse=term != field)
    return groups


def _nulls_last(column: str, group: JSON) -> tuple[bool, Any]:
    return group[column] is None, group[column]


def _expression(function: str, field: str) -> Count | Min | Max:
    column = text_column(field)
    if function.startswith("count"):
        return Count(column, distinct=function == "countDistinct")
    value = ByCodePoint(column) if field in TEXT_FIELDS else column
    return Min(value) if function == "min" else Max(value)


def _plain(value: Any) -> Any:
    return format_date(value) if isinstance(value, datetime) else value
