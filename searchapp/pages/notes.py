"""The page of one note: rendered, or as the lines that Citations count."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from searchapp.notes.read import read_note
from searchapp.notes.store import find_note, is_read_only
from searchapp.pages import markdown, syntax
from searchapp.pages.auth import page
from searchapp.pages.citing import cited
from searchapp.pages.rows import Row
from searchapp.services.access import Caller


@page
def note(request: HttpRequest, caller: Caller, key: str) -> HttpResponse:
    found = find_note(caller.notes(), key)
    if "cite" in request.GET:
        return cited(request, lambda first, last: read_note(found, first, last))
    body = found.lines()[1:]
    context: dict[str, Any] = {"note": found, "is_read_only": is_read_only(found)}
    too_large = len(found.body or "") > markdown.RENDERED_CHARACTERS
    if too_large or len(body) > markdown.RENDERED_LINES or request.GET.get("view") == "lines":
        shown = enumerate(
            zip(body, syntax.coloured(body, syntax.lexer_named("md")), strict=True), 1
        )
        context["rows"] = [Row(n, text, url=f"#L{n}", coloured=html) for n, (text, html) in shown]
    else:
        context |= {"blocks": markdown.render(body, is_note=True), "rendered": True}
    return render(request, "note.html", context)
