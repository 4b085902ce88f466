"""Putting the notes that cite a Source above their lines, whether rendered or not."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from searchapp.core.citation import Citation
from searchapp.pages.rendering import Rendering
from searchapp.pages.rows import Row
from searchapp.services.verification.cited_by import CitedBy
from searchapp.sources.results import VIEWER_PAGE_LINES, CitingNote

# The sanitiser closes every tag, and escapes each other `<`.
_TAG = re.compile(r'<(/?)([a-z0-9]+)((?: [a-z-]+="[^"]*")*)>')
_LINE = re.compile(r' id="L([0-9]+)"')
_EMPTY = {"br", "hr", "img", "input"}
# A note goes inside these, and before any other element.
_CONTAINERS = {"blockquote", "dd", "div", "li", "section"}
_LISTS = {"dl", "ol", "ul"}
# Further down in a block of code, a note above the block would be out of sight.
_LINES_IN_SIGHT = 10


class _Shown(NamedTuple):
    note: CitingNote
    cited: Citation
    lines_url: str


def notes_context(cited_by: CitedBy, collection: str, source_path: str) -> dict[str, Any]:
    """Give what the top of the page says."""
    shown = [*map(_shown, cited_by.notes)]
    placed = [each for each in shown if each.note.line_number]
    asked = {"q": f"{collection}/{quote(source_path)}#L", "mode": "exact", "layers": "notes"}
    return {
        "total": cited_by.total,
        "placed": sorted(placed, key=lambda each: each.note.line_number or 0),
        "unplaced": [each for each in shown if not each.note.line_number],
        "left_out": cited_by.total - len({note.id for note in cited_by.notes}),
        "all_url": "/?" + urlencode(asked | {"once": 1}),
    }


def among_rows(rows: Sequence[Row], notes: Iterable[CitingNote]) -> list[Row]:
    """Lines that begin on an earlier page have their notes at the top of this one too."""
    by_line = defaultdict(list)
    for note in notes:
        if rows and note.meets(range(rows[0].number, rows[-1].number + 1)):
            by_line[max(note.line_number or 0, rows[0].number)].append(note)
    return [replace(r, notes=_html(by_line[r.number])) if r.number in by_line else r for r in rows]


def in_rendering(rendering: Rendering, notes: Sequence[CitingNote]) -> Rendering:
    if not (lines := {note.line_number for note in notes if note.line_number}):
        return rendering
    html, parts, done = rendering.html, [], 0
    offsets, by_offset = _offsets(html, lines), defaultdict(list)
    for note in notes:
        if note.line_number:
            by_offset[offsets.get(note.line_number, 0)].append(note)
    for offset in sorted(by_offset):
        parts += [html[done:offset], _html(by_offset[offset])]
        done = offset
    return replace(rendering, html=mark_safe("".join([*parts, html[done:]])))


def _offsets(html: str, lines: set[int]) -> dict[int, int]:
    """Find where a note on each line goes: before the paragraph, code or table that holds it."""
    offsets: dict[int, int] = {}
    opened: list[re.Match[str]] = []
    for tag in _TAG.finditer(html):
        if tag[1]:
            del opened[-1:]
        elif tag[2] not in _EMPTY:
            if (line := _LINE.search(tag[3])) and int(line[1]) in lines:
                offsets[int(line[1])] = _offset(html, opened, tag)
            opened.append(tag)
    return offsets


def _offset(html: str, opened: list[re.Match[str]], anchor: re.Match[str]) -> int:
    block = next((tag for tag in opened if tag[2] not in _CONTAINERS | _LISTS), None)
    if block is None:
        if opened and opened[-1][2] == "li":
            return opened[-1].end()
        return opened[-1].start() if opened and opened[-1][2] in _LISTS else anchor.start()
    if block[2] == "pre" and html.count("\n", block.end(), anchor.start()) > _LINES_IN_SIGHT:
        return anchor.start()
    return block.start()


def _html(notes: Iterable[CitingNote]) -> SafeString:
    """No white space stands around it, which would become part of a block of code."""
    return mark_safe(render_to_string("parts/noted.html", {"notes": [*map(_shown, notes)]}).strip())


def _shown(note: CitingNote) -> _Shown:
    cited = Citation.parse(note.citation)
    first = note.line_number or cited.first
    page = f"?line={first}" if first > VIEWER_PAGE_LINES else ""
    last = note.end_line_number or cited.last
    return _Shown(note, cited, f"{page}#L{first}" + f"-L{last}" * (last > first))
