"""One read of `/items`: its parameters, from a URL or the body of a SEARCH, and its answer."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min

from searchapp.models.keys import LARGEST_ID
from searchapp.models.note import KEY_FIELDS, TEXT_FIELDS, NoteQuerySet
from searchapp.notes.directus.errors import forbidden, invalid_payload, invalid_query, unknown_field
from searchapp.notes.directus.filters import as_integer, as_text, parse_filter
from searchapp.notes.filters import by_code_point, in_order, text_column
from searchapp.notes.records import FIELDS, field_value, format_date
from searchapp.notes.trigram_index import matching
from searchapp.query.answers import JSON
from searchapp.runtime import limits

_DEFAULT_LIMIT = 100
_META = ("total_count", "filter_count")
_AGGREGATES = ("count", "countDistinct", "countAll", "min", "max")
# Each level of a filter takes two brackets, `[_or][0]`, and its last condition three more.
_DEEPEST = 2 * limits.FILTER_DEPTH + 4


class ItemsRequest:
    """`fields` may hold `*` and names that only upstream knows. A `limit` of None is all."""

    def __init__(self, raw: Mapping[str, Any]) -> None:
        """Like Directus, pass over parameters that we do not know."""
        self.limit, self.offset = _window(raw)
        meta = _names(raw, "meta")
        if not set(meta) <= {"*", *_META}:
            raise invalid_query(f'"meta" has to be *, {" or ".join(_META)}')
        self.meta = _META if "*" in meta else meta
        self.aggregate, self.group_by = _aggregate(raw), _known(_names(raw, "groupBy"))
        self.sort = _names(raw, "sort")
        _known([name.removeprefix("-") for name in self.sort], "count" if self.group_by else None)
        search = as_text(raw["search"]).strip() if isinstance(raw.get("search"), str) else ""
        self.filter = parse_filter(_decoded(raw, "filter"), search)
        fields = _names(raw, "fields") or ["*"]
        self.fields = ["*" if set(name) == {"*", "."} else name for name in fields]


def parse_search_body(body: bytes, url_parameters: Mapping[str, Any]) -> ItemsRequest:
    try:
        payload = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        raise invalid_payload("The body is not valid JSON") from None
    match payload:
        case {"query": dict(query), **others} if not others:
            return ItemsRequest(query)
        case {"keys": list(keys), **others} if not others:
            chosen = {"id": {"_in": keys or [None]}}
            wanted = {"_and": [chosen, _decoded(url_parameters, "filter") or {}]}
            return ItemsRequest({"limit": len(keys), **url_parameters, "filter": wanted})
    raise invalid_payload('The body has to be {"query": {...}} or {"keys": [...]}')


def _decoded(raw: Mapping[str, Any], name: str) -> Any:
    value = raw.get(name)
    # Python's requests sends a dict as its keys alone, one parameter for each.
    sent_as_keys = isinstance(value, list) and value and all(isinstance(v, str) for v in value)
    if not sent_as_keys and not (isinstance(value, str) and value):
        return value
    try:
        return json.loads(value if isinstance(value, str) else "")
    except (ValueError, RecursionError):
        raise invalid_query(
            f'"{name}" has to be one JSON object. From Python, send json.dumps({name}): given a '
            "dict, requests sends only its keys and httpx sends its repr"
        ) from None


def _names(raw: Mapping[str, Any], parameter: str) -> list[str]:
    value = raw.get(parameter) or []
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, str) for part in parts):
        raise invalid_query(f'"{parameter}" has to be a list of names')
    names = [name.strip() for part in parts for name in as_text(part).split(",")]
    if "" in names:
        raise invalid_query(f'"{parameter}" holds an empty name')
    return list(dict.fromkeys(names))


def _known(fields: list[str], also: str | None = None) -> list[str]:
    for field in fields:
        if field not in (*FIELDS, also):
            raise unknown_field(field)
    return fields


def _window(raw: Mapping[str, Any]) -> tuple[int | None, int]:
    limit = _number(raw, "limit", _DEFAULT_LIMIT, -1)
    offset, page = _number(raw, "offset", 0, 0), _number(raw, "page", 0, 0)
    if limit == -1:
        return None, offset
    # Far past any real table, and small enough that the database can still add the two.
    most = LARGEST_ID // 2
    return min(limit, most), min(limit * (page - 1) if page else offset, most)


def _number(raw: Mapping[str, Any], name: str, default: int, least: int) -> int:
    number = default if raw.get(name) is None else as_integer(raw[name] or 0, f'"{name}"')
    if number < least:
        raise invalid_query(f'"{name}" has to be at least {least}')
    return number


def _aggregate(raw: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Give each function with its field."""
    wanted = _decoded(raw, "aggregate") or {}
    if not isinstance(wanted, dict) or not set(wanted) <= set(_AGGREGATES):
        raise invalid_query(f'"aggregate" supports {", ".join(_AGGREGATES)}')
    return [
        (name, field)
        for name in wanted
        for field in _known(_names(wanted, name), "*" if name in ("count", "countAll") else None)
    ]


def nest(parameters: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Read names like `filter[_or][0][id][_eq]`. Indexed keys and repeated names become lists."""
    root: dict[str, Any] = {}
    for name, value in parameters:
        found = re.fullmatch(r"([^\[\]]+)((?:\[[^\[\]]*\])+)", name)
        keys = [found[1], *found[2][1:-1].split("][")] if found else [name]
        if len(keys) > _DEEPEST:
            raise invalid_query(f"A filter may be at most {limits.FILTER_DEPTH} deep")
        children = root
        for key in keys:
            values, children = children.setdefault(key or str(len(children)), ([], {}))
        values.append(value)
    return {name: _nested(name, *node) for name, node in root.items()}


def _nested(name: str, values: list[str], children: dict[str, Any]) -> Any:
    if not children:
        return values[0] if len(values) == 1 else values
    members = {key: _nested(name, *node) for key, node in children.items()}
    if all(re.fullmatch(r"[0-9]{1,9}", key) for key in members):
        return [*values, *(members[key] for key in sorted(members, key=int))]
    if values:
        raise invalid_query(f'"{name}" is given both as a value and with brackets')
    return members


def read_items(notes: NoteQuerySet, request: ItemsRequest) -> tuple[JSON, Iterator[JSON]]:
    """Give the `meta` and the rows. Whatever can be refused is refused before the first row."""
    counted = {"total_count": notes, "filter_count": matching(notes, request.filter)}
    meta = {name: counted[name].count() for name in request.meta}
    end = None if request.limit is None else request.offset + request.limit
    if request.aggregate or request.group_by:
        return meta, iter(_aggregated(counted["filter_count"], request)[request.offset : end])
    fields = _fields(notes, request)
    return meta, _items(in_order(notes, request.sort, request.filter)[request.offset : end], fields)


def read_item(notes: NoteQuerySet, key: str, request: ItemsRequest) -> JSON:
    chosen = notes.filter(request.filter).with_key(key).order_by("id")
    if not (items := list(_items(chosen, _fields(notes, request)))):
        raise forbidden()
    return items[0]


def _fields(notes: NoteQuerySet, request: ItemsRequest) -> list[str]:
    """Expand `*`, but keep it too: it also stands for the fields that only upstream knows."""
    names = [
        name for asked in request.fields for name in ((*FIELDS, "*") if asked == "*" else [asked])
    ]
    for name in names:
        if name not in (*FIELDS, "*") and not notes.filter(extra__has_key=name).exists():
            raise unknown_field(name)
    return list(dict.fromkeys(names))


def _items(notes: NoteQuerySet, fields: list[str]) -> Iterator[JSON]:
    columns = (field if field in FIELDS else "extra" for field in fields)
    for note in notes.only(*KEY_FIELDS, *columns).iterator(chunk_size=200):
        item = {field: field_value(note, field) for field in fields if field != "*"}
        yield item | note.extra if "*" in fields else item


def _aggregated(notes: NoteQuerySet, request: ItemsRequest) -> list[JSON]:
    expressions = {f"value_{n}": _expression(*pair) for n, pair in enumerate(request.aggregate)}
    if not request.group_by:
        return [_group(notes.aggregate(**expressions), request)]
    grouped = notes.values(*map(text_column, request.group_by))
    rows: list[Any] = list(grouped.annotate(count=Count("*"), **expressions))
    for term in reversed([*request.sort, *request.group_by]):
        field = term.removeprefix("-")
        if field != "count" and field not in request.group_by:
            raise invalid_query(f'Groups cannot be sorted by "{field}"')
        column = text_column(field)
        rows.sort(key=lambda row: (row[column] is None, row[column]), reverse=term != field)
    return [_group(row, request) for row in rows]


def _expression(function: str, field: str) -> Count | Min | Max:
    column = text_column(field)
    if function.startswith("count"):
        return Count(column, distinct=function == "countDistinct")
    value = by_code_point(column) if field in TEXT_FIELDS else column
    return Min(value) if function == "min" else Max(value)


def _group(row: JSON, request: ItemsRequest) -> JSON:
    # Negative ids stand for UUIDs and text keys, and are never shown.
    if any(isinstance(value, int) and value < 0 for value in row.values()):
        raise invalid_query('A UUID or a text key cannot be used with "groupBy", "min" or "max"')
    row = {name: format_date(v) if isinstance(v, datetime) else v for name, v in row.items()}
    group = {field: row[text_column(field)] for field in request.group_by}
    for n, (function, field) in enumerate(request.aggregate):
        # PostgreSQL's driver gives Directus its counts as strings, and clients expect that.
        value = str(row[f"value_{n}"]) if function.startswith("count") else row[f"value_{n}"]
        if field == "*":
            group[function] = value
        elif isinstance(group.setdefault(function, {}), dict):
            group[function][field] = value
    return group
