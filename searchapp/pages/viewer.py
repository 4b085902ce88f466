"""Pages that show one Source or one note."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from searchapp.access import Caller
from searchapp.catalog import collection_for
from searchapp.notes.store import find_note
from searchapp.pages.auth import page
from searchapp.pages.rows import Row
from searchapp.parameters import ViewerParameters
from searchapp.reading import past_the_end
from searchapp.sources.read import open_source
from searchapp.sources.results import VIEWER_PAGE_LINES
from searchapp.text import split_lines

_LINE_CHARACTERS = 20_000
_PAGE_CHARACTERS = 1_000_000
_LINE_CHARACTERS_ON_A_FULL_PAGE = 1_000


@page
def source(request: HttpRequest, caller: Caller, collection: str, source_path: str) -> HttpResponse:
    place = ViewerParameters.parse(
        {n: request.GET[n] for n in ("line", "column") if n in request.GET}
    )
    first = (place.first - 1) // VIEWER_PAGE_LINES * VIEWER_PAGE_LINES + 1
    rows: list[Row] = []
    room = _PAGE_CHARACTERS
    with open_source(collection_for(caller, collection), source_path) as (_, reader):
        reader.skip_to(first)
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
        if place.first > max(reader.number - 1, 1):
            raise past_the_end("line", reader)
        context = {
            "collection": collection,
            "source_path": source_path,
            "rows": rows,
            "earlier": first - 1,
            "later": None if reader.at_end() else reader.number,
        }
    return render(request, "source.html", context)


@page
def note(request: HttpRequest, caller: Caller, key: str) -> HttpResponse:
    found = find_note(caller.notes(), key)
    lines = enumerate(split_lines(found.body or ""), 1)
    rows = [Row(number, text, url=f"#L{number}") for number, text in lines]
    return render(request, "note.html", {"note": found, "rows": rows})
