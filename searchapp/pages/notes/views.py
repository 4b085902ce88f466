"""The page of one note: rendered, as the lines that Citations count, or its history."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from searchapp.access.context import Context
from searchapp.models import FleetNote, NoteChange, Ownership
from searchapp.notes.read import read_note
from searchapp.notes.store import find_note
from searchapp.operations.editing.form import difference_made_by
from searchapp.pages.auth.decorators import page
from searchapp.pages.notes.editor import why_not_editable
from searchapp.pages.notes.text import rendered_note
from searchapp.pages.viewer.citing import cited, follow_link, verdict_on_link
from searchapp.pages.viewer.lines import page_of_lines, place_asked_for, wants_rendering
from searchapp.query.reading import HeldLines
from searchapp.text.citation import digest_of

_CHANGES = 20
_ROWS_OF_A_CHANGE = 200


@page
def note(request: HttpRequest, ctx: Context, key: str) -> HttpResponse:
    found = find_note(ctx.notes(), key)
    if "cite" in request.GET:
        return cited(request, lambda first, last: read_note(found, first, last), found.lines)
    if "cited" in request.GET:
        return follow_link(request, ctx, found.get_absolute_url())
    context = {"note": found, "followed": verdict_on_link(request, ctx), **_facts(ctx, found)}
    if request.GET.get("view") == "history" and ctx.caller.is_known:
        return render(request, "note.html", context | _history(request, ctx, found))
    lines = found.lines()
    if wants_rendering(request):
        if made := rendered_note(ctx, lines[0], lines[1:]):
            context |= {"rendered": made, "version": digest_of(lines)}
            return render(request, "note.html", context)
        context["too_large_to_render"] = True
    shown = page_of_lines(HeldLines(lines), "note.md", place_asked_for(request), "note")
    return render(request, "note.html", context | shown)


def _facts(ctx: Context, note: FleetNote) -> dict[str, Any]:
    """The public is not told the names of users."""
    if not ctx.caller.is_known:
        return {}
    owned = Ownership.objects.filter(pk=note.id).values_list("user__username", flat=True)
    created = NoteChange.objects.filter(note_row=note.id, action=NoteChange.Action.CREATED)
    return {
        "is_known": True,
        "author": owned.first() or created.values_list("author", flat=True).last(),
        "may_edit": not why_not_editable(ctx, note),
        "may_delete": not why_not_editable(ctx, note, "delete"),
    }


def _history(request: HttpRequest, ctx: Context, note: FleetNote) -> dict[str, Any]:
    """Text may have been removed for a reason, so not everyone sees what a change replaced."""
    changes = ctx.clearance.history().filter(note_row=note.id)
    shown = Paginator(changes, _CHANGES).get_page(request.GET.get("page"))
    sees_text = not why_not_editable(ctx, note) or bool(
        ctx.caller.user and ctx.caller.user.has_perm("searchapp.view_fleetnote")
    )
    differences = (sees_text and difference_made_by(change, _ROWS_OF_A_CHANGE) for change in shown)
    return {"history": shown, "changes": list(zip(shown, differences, strict=True))}
