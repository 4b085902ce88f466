"""Putting the notes that cite a Source above their lines, whether rendered or not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from typing import Any
from urllib.parse import quote, urlencode

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from selectolax.lexbor import LexborNode

from searchapp.citations.cited_by import CitedBy
from searchapp.collections.urls import VIEWER_PAGE_LINES
from searchapp.markup.rendering import insert_before
from searchapp.pages.viewer.lines import Row
from searchapp.query.answers import CitingNote
from searchapp.text.citation import Citation, line_anchor

# A note goes inside these, and before any other element.
_CONTAINERS = {"blockquote", "dd", "div", "li", "section"}
_LISTS = {"dl", "ol", "ul"}
# Further down in a block of code, a note above the block would be out of sight.
_LINES_IN_SIGHT = 10


def notes_context(cited_by: CitedBy, collection: str, source_path: str) -> dict[str, Any]:
    """Give what the top of the page says."""
    notes = sorted(cited_by.notes, key=lambda note: note.line_number or 0)
    asked = {"q": f"{collection}/{quote(source_path)}#L", "mode": "exact", "layers": "notes"}
    return {
        "total": cited_by.total,
        "placed": [_shown(note) for note in notes if note.line_number],
        "unplaced": [_shown(note) for note in notes if not note.line_number],
        "left_out": cited_by.total - len({note.id for note in notes}),
        "all_url": "/?" + urlencode(asked | {"once": 1}),
    }


def add_to_rows(rows: Sequence[Row], notes: Iterable[CitingNote]) -> None:
    """Lines that begin on an earlier page have their notes at the top of this one too."""
    by_index = defaultdict(list)
    for note in notes:
        if rows and note.meets(range(rows[0].number, rows[-1].number + 1)):
            by_index[max((note.line_number or 0) - rows[0].number, 0)].append(note)
    for index, group in by_index.items():
        rows[index].notes = _html(group)


def insert_notes(body: LexborNode, notes: Sequence[CitingNote]) -> None:
    """Put each before the paragraph, code or table that holds its line, or else at the top."""
    placed = [note for note in notes if note.line_number]
    if not (placed and (top := body.first_child)):
        return
    anchors = {span.id: span for span in body.css("span[id]")}
    by_node: dict[int, tuple[LexborNode, list[CitingNote]]] = {}
    for note in placed:
        anchor = anchors.get(f"L{note.line_number}")
        node = _block_of(anchor) if anchor else top
        by_node.setdefault(node.mem_id, (node, []))[1].append(note)
    for node, group in by_node.values():
        insert_before(node, _html(group))


def _block_of(anchor: LexborNode) -> LexborNode:
    ancestors, inner = [], anchor
    while (outer := inner.parent) and outer.tag != "body":
        ancestors.append(inner := outer)
    if blocks := [node for node in ancestors if node.tag not in _CONTAINERS | _LISTS]:
        block = blocks[-1]
        return anchor if block.tag == "pre" and _is_out_of_sight(anchor, block) else block
    parent = ancestors[0] if ancestors else anchor
    if parent.tag == "li":
        return parent.first_child or anchor
    return parent if parent.tag in _LISTS else anchor


def _is_out_of_sight(anchor: LexborNode, code: LexborNode) -> bool:
    above = takewhile(lambda node: node.mem_id != anchor.mem_id, code.traverse(include_text=True))
    lines = accumulate((node.text_content or "").count("\n") for node in above)
    return any(count > _LINES_IN_SIGHT for count in lines)


def _html(notes: Iterable[CitingNote]) -> SafeString:
    """No white space stands around it, which would become part of a block of code."""
    return mark_safe(render_to_string("parts/noted.html", {"notes": [*map(_shown, notes)]}).strip())


def _shown(note: CitingNote) -> tuple[CitingNote, Citation | None, str]:
    """Add what it cited, and the link to those lines."""
    cited = Citation.parse(note.citation) if note.citation else None
    first = note.line_number or (cited.first if cited else 1)
    page = f"?line={first}" if first > VIEWER_PAGE_LINES else ""
    last = note.end_line_number or (cited.last if cited else first)
    return note, cited, page + line_anchor(first, max(first, last))
