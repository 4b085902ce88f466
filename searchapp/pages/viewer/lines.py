"""A Source or a note as its numbered lines, a page at a time."""

import sys
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.utils.safestring import SafeString

from searchapp.collections.urls import VIEWER_PAGE_LINES
from searchapp.markup.rendering import syntax
from searchapp.markup.rendering.sandbox import within_limits
from searchapp.pages.auth.decorators import parameters_of
from searchapp.query.parameters import ViewerParameters
from searchapp.query.reading import Lines, Place, past_the_end

_LINE_CHARACTERS = 20_000
_PAGE_CHARACTERS = 1_000_000
_LINE_CHARACTERS_ON_A_FULL_PAGE = 1_000


@dataclass
class Row:
    """A line as the templates show it. `coloured` is its text with syntax colour, if it has any."""

    number: int
    text: str
    url: str
    cut_before: bool = False
    cut_after: bool = False
    rest_url: str | None = None
    coloured: SafeString | None = None
    # The part of a document that starts at this line.
    location: str = ""
    page: int | None = None
    sheet_row: int | None = None
    # The notes that cite the lines from here on.
    notes: SafeString | None = None


def place_asked_for(request: HttpRequest) -> Place:
    if request.GET.get("line") == "last":
        return Place(line=sys.maxsize)
    return Place(**parameters_of(request, ViewerParameters))


def wants_rendering(request: HttpRequest, *, by_default: bool = True) -> bool:
    """A hit, which brings words to mark, is rendered. A page of lines is asked for by `line`."""
    if "view" in request.GET:
        return request.GET["view"] == "rendered"
    if "mark" in request.GET:
        return "column" not in request.GET
    return by_default and "line" not in request.GET


def lines_of_the_page(place: Place) -> range:
    first = (place.first - 1) // VIEWER_PAGE_LINES * VIEWER_PAGE_LINES + 1
    return range(first, first + VIEWER_PAGE_LINES)


def page_of_lines(reader: Lines, name: str, place: Place, of: str = "Source") -> dict[str, Any]:
    """The ending of `name` chooses the colours."""
    first = lines_of_the_page(place).start
    rows: list[Row] = []
    room = _PAGE_CHARACTERS
    reader.seek(first)
    while len(rows) < VIEWER_PAGE_LINES and not reader.at_end():
        number = reader.number
        offset = place.column - 1 if number == place.line else 0
        roomy = room > 0 or number == place.line
        text, length = reader.take(
            _LINE_CHARACTERS if roomy else _LINE_CHARACTERS_ON_A_FULL_PAGE, offset
        )
        room -= len(text)
        end = offset + len(text)
        rest = f"?line={number}&column={end + 1}#L{number}" if end < length else None
        rows.append(Row(number, text, url=f"#L{number}", cut_before=offset > 0, rest_url=rest))
    if place.first > (last := max(reader.number - 1, 1)):
        notice = {"past_the_end": past_the_end("line", reader, of)}
        return notice | page_of_lines(reader, name, Place(line=last), of)
    colours = within_limits(syntax.coloured_file, [row.text for row in rows], name)
    for row, html in zip(rows, colours or (), strict=False):
        row.coloured = html
    return {
        "rows": rows,
        "first": first,
        "last": reader.number - 1,
        "earlier": first - 1,
        "later": None if reader.at_end() else reader.number,
    }
