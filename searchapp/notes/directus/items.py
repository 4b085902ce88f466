"""Answering a parsed `/items` request."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, Q

from searchapp.answers import JSON
from searchapp.models import FleetNote
from searchapp.models.note import NoteQuerySet, parse_key, row_id
from searchapp.notes.directus.compiler import to_q
from searchapp.notes.directus.errors import forbidden, invalid_query, unknown_field
from searchapp.notes.directus.request import ItemsRequest
from searchapp.notes.filters import in_order, nulls_largest
from searchapp.notes.matching import any_field_contains, text_column
from searchapp.notes.records import FIELDS, field_value, format_date

# Directus's `search` reads string fields, which its tags are not.
_SEARCHED_FIELDS = ("subject", "body", "status")


def read_items(notes: NoteQuerySet, request: ItemsRequest) -> tuple[JSON, Iterator[JSON]]:
    """Give the `meta` and the rows. Whatever can be refused is refused before the first row."""
    matching = _matching(notes, request)
    counted = {"total_count": notes, "filter_count": matching}
    meta = {name: counted[name].count() for name in request.meta}
    window = slice(
        request.offset, None if request.limit is None else request.offset + request.limit
    )
    if request.aggregate or request.group_by:
        return meta, iter(_aggregated(matching, request)[window])
    fields = _fields(notes, request)
    page = _loading(in_order(matching, request.sort), fields)[window]
    return meta, (_item(note, fields) for note in page.iterator(chunk_size=200))


def read_item(notes: NoteQuerySet, key: str, request: ItemsRequest) -> JSON:
    fields = _fields(notes, request)
    note = _loading(_matching(notes, request).with_key(key), fields).first()
    if note is None:
        raise forbidden()
    return _item(note, fields)


def _matching(notes: NoteQuerySet, request: ItemsRequest) -> NoteQuerySet:
    notes = notes.filter(to_q(request.filter))
    if not request.search:
        return notes
    key = parse_key(request.search)
    by_key = Q() if key is None else Q(id=row_id(key))
    return notes.filter(any_field_contains(request.search, _SEARCHED_FIELDS) | by_key)


def _fields(notes: NoteQuerySet, request: ItemsRequest) -> list[str]:
    """Expand `*`, but keep it too: it also stands for the fields that only upstream knows."""
    names = [
        name for asked in request.fields for name in ((*FIELDS, "*") if asked == "*" else [asked])
    ]
    for name in names:
        if name not in (*FIELDS, "*") and not notes.filter(extra__has_key=name).exists():
            raise unknown_field(name)
    return list(dict.fromkeys(names))


def _loading(notes: NoteQuerySet, fields: list[str]) -> NoteQuerySet:
    return notes.only("uuid", *(field if field in FIELDS else "extra" for field in fields))


def _item(note: FleetNote, fields: list[str]) -> JSON:
    item = {field: field_value(note, field) for field in fields if field != "*"}
    return item | note.extra if "*" in fields else item


def _aggregated(notes: NoteQuerySet, request: ItemsRequest) -> list[JSON]:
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
    order = []
    for term in [*request.sort, *request.group_by]:
        field = term.removeprefix("-")
        if field != "count" and field not in request.group_by:
            raise invalid_query(f'Groups cannot be sorted by "{field}"')
        order.append(nulls_largest(text_column(field), descending=term != field))
    groups = notes.values(*map(text_column, request.group_by))
    return list(groups.annotate(count=Count("*"), **expressions).order_by(*order))


def _expression(function: str, field: str) -> Count | Min | Max:
    column = text_column(field)
    if function.startswith("count"):
        return Count(column, distinct=function == "countDistinct")
    return Min(column) if function == "min" else Max(column)


def _plain(value: Any) -> Any:
    return format_date(value) if isinstance(value, datetime) else value
