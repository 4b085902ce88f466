"""The commits of one Source, each with its diff, and one earlier version whole."""

from itertools import islice
from typing import Any

from django.http import HttpRequest

from searchapp.collections.collection import Collection
from searchapp.collections.files.lines import shortened
from searchapp.collections.git.history import Revision, history_of
from searchapp.pages.auth.decorators import parameters_of
from searchapp.query.parameters import HistoryParameters
from searchapp.sources.read import open_source
from searchapp.text import diffs
from searchapp.text.credentials import masked_rows, masks_for

_COMMITS = 10
_ROWS_OF_ONE = 5_000
_ROWS_OF_SEVERAL = 60
_LINE_CHARACTERS = 2_000
# Further down, a line is masked even if it still stands.
_LINES_COMPARED = 20_000


def history_page(request: HttpRequest, collection: Collection, source_path: str) -> dict[str, Any]:
    values = parameters_of(request, HistoryParameters)
    skip, wanted = values["skip"], values["revision"]
    with open_source(collection, source_path) as (path, reader):
        standing = set(islice(reader.rest(_LINE_CHARACTERS), _LINES_COMPARED))
        history = history_of(collection, path, wanted, skip, 1 if wanted else _COMMITS)
    most = _ROWS_OF_ONE if wanted else _ROWS_OF_SEVERAL
    whole = (history.revisions[0].after or []) if wanted and history.revisions else []
    masks = masks_for(set(whole) - standing, whole)
    return values | {
        "history": history,
        "shown": [(revision, *_rows(revision, most, standing)) for revision in history.revisions],
        "old_lines": [masks.get(line, line) for line in whole],
        "newer": max(skip - _COMMITS, 0),
        "older": skip + len(history.revisions),
    }


def _rows(revision: Revision, most: int, standing: set[str]) -> tuple[list[diffs.Row] | None, int]:
    """Give the first rows, and the number of the rest."""
    if revision.before is None or revision.after is None:
        return None, 0
    rows = diffs.rows(revision.before, revision.after)
    shown = masked_rows(list(islice(rows, most)), standing, revision.before, revision.after)
    return [_clipped(row) for row in shown], sum(1 for _ in rows)


def _clipped(row: diffs.Row) -> diffs.Row:
    """Keep what is around the change."""
    _, head, changed, tail = row
    if row.kind == "same" or not (changed or tail):
        return row._replace(head=shortened(head, _LINE_CHARACTERS))
    head = head if len(head) <= _LINE_CHARACTERS else "…" + head[-_LINE_CHARACTERS:]
    changed, tail = shortened(changed, _LINE_CHARACTERS), shortened(tail, _LINE_CHARACTERS)
    return diffs.Row(row.kind, head, changed, tail)
