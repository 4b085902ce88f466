"""Showing how two versions of a note differ."""

import json
from itertools import islice
from typing import Any

from django.template.loader import render_to_string

from searchapp.core import diffs
from searchapp.core.answers import JSON
from searchapp.models.note import TEXT_FIELDS

_NOT_SHOWN = ("id", "version", "date_updated")
_ROWS = 2_000


def difference(before: JSON | None, after: JSON | None, most_rows: int = _ROWS) -> str:
    """Give HTML. A note that does not exist is None."""
    before, after, fields = before or {}, after or {}, []
    # PostgreSQL keeps the keys of JSON in an order of its own.
    for name in (
        name for name in dict.fromkeys(TEXT_FIELDS) | before | after if name not in _NOT_SHOWN
    ):
        rows = diffs.rows(_lines(before.get(name)), _lines(after.get(name)))
        if shown := list(islice(rows, most_rows)):
            fields.append((name.replace("_", " "), shown, sum(1 for _ in rows)))
    return render_to_string("admin/searchapp/difference.html", {"fields": fields})


def _lines(value: Any) -> list[str]:
    if not value:
        return []
    if isinstance(value, dict):
        return [f"{name}: {json.dumps(each, ensure_ascii=False)}" for name, each in value.items()]
    text = ", ".join(value) if isinstance(value, list) else value
    return list(text.replace("\r\n", "\n").split("\n"))
