"""The page of one note: rendered, or as the lines that Citations count."""

from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from searchapp.core.reading import HeldLines
from searchapp.notes.read import read_note
from searchapp.notes.store import find_note, is_read_only
from searchapp.pages import markdown
from searchapp.pages.auth import page
from searchapp.pages.bounded import within_limits
from searchapp.pages.citing import cited
from searchapp.pages.lines import page_of_lines, place_asked_for
from searchapp.services.access import Caller


@page
def note(request: HttpRequest, caller: Caller, key: str) -> HttpResponse:
    found = find_note(caller.notes(), key)
    if "cite" in request.GET:
        return cited(request, lambda first, last: read_note(found, first, last))
    context: dict[str, Any] = {"note": found, "is_read_only": is_read_only(found)}
    lines = found.lines()
    if request.GET.get("view", "lines" if "line" in request.GET else "") != "lines":
        fits = len(found.body or "") <= markdown.RENDERED_CHARACTERS
        if fits and len(lines) <= markdown.RENDERED_LINES:
            blocks = within_limits(partial(markdown.render, is_note=True), lines[1:])
            if blocks is not None:
                return render(request, "note.html", context | {"blocks": blocks, "rendered": True})
        context["too_large_to_render"] = True
    shown = page_of_lines(HeldLines(lines), "note.md", place_asked_for(request), "note")
    return render(request, "note.html", context | shown)
