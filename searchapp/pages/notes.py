"""The page of one note: rendered, or as the lines that Citations count."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from searchapp.core.reading import HeldLines
from searchapp.notes.read import read_note
from searchapp.notes.store import find_note, is_read_only
from searchapp.pages.auth import page
from searchapp.pages.citing import cited, version_of
from searchapp.pages.lines import last_page, page_of_lines, place_asked_for, wants_rendering
from searchapp.pages.rendering import rendered
from searchapp.pages.rendering.addresses import Address, addressed
from searchapp.services.access import Caller


@page
def note(request: HttpRequest, caller: Caller, key: str) -> HttpResponse:
    found = find_note(caller.notes(), key)
    if "cite" in request.GET:
        return cited(request, lambda first, last: read_note(found, first, last), found.lines)
    context: dict[str, Any] = {"note": found, "is_read_only": is_read_only(found)}
    lines = found.lines()
    if request.GET.get("line") == "last":
        return last_page(HeldLines(lines))
    if wants_rendering(request):
        if made := rendered(lines[1:], "note"):
            made = addressed(made, lambda link: Address(link.partition("#")[0]))
            context |= {"rendered": made, "version": version_of(lines)}
            return render(request, "note.html", context)
        context["too_large_to_render"] = True
    shown = page_of_lines(HeldLines(lines), "note.md", place_asked_for(request), "note")
    return render(request, "note.html", context | shown)
