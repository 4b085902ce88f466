"""The page on which a Citation, a copied quote or a text that holds some can be pasted."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from searchapp.access.context import Context
from searchapp.citations.changed_notes import ChangedNotesParameters, changed_notes
from searchapp.citations.claims import pasted_claims
from searchapp.citations.results import Verdict
from searchapp.citations.verdicts import verify
from searchapp.pages.auth.decorators import page_taking_posts, parameters_of
from searchapp.pages.viewer.lines import Row
from searchapp.runtime.errors import InvalidInput
from searchapp.text import diffs


@page_taking_posts
def verify_page(request: HttpRequest, ctx: Context) -> HttpResponse:
    if "notes" in request.GET:
        return _changed_notes_page(request, ctx)
    given = request.POST if request.method == "POST" else request.GET
    pasted, quote = given.get("citation", ""), given.get("quote", "")
    context: dict[str, Any] = {"pasted": pasted, "quote": quote}
    try:
        if not (claims := pasted_claims(pasted, quote)):
            return render(request, "verify.html", context)
        answer = verify(ctx, claims)
    except InvalidInput as error:
        return render(request, "verify.html", context | {"error": error}, status=400)
    # In a long postmortem, the one that needs a look must not be found by scrolling.
    judged = sorted(zip(answer.results, claims, strict=True), key=lambda p: p[0].is_reassuring)
    context["cards"] = [_card(verdict, bool(claim.quote)) for verdict, claim in judged]
    context["doubtful"] = sum(not verdict.is_reassuring for verdict in answer.results)
    return render(request, "verify.html", context | {"answer": answer})


def _changed_notes_page(request: HttpRequest, ctx: Context) -> HttpResponse:
    asked = parameters_of(request, ChangedNotesParameters)
    answer = changed_notes(ctx, **asked)
    notes = [(note, [_card(v, False) for v in note.citations]) for note in answer.results]
    return render(request, "changed_notes.html", {"answer": answer, "notes": notes, "asked": asked})


def _card(verdict: Verdict, is_quoted: bool) -> tuple[Verdict, bool, list[diffs.Row], list[Row]]:
    """Add its difference, and its current lines unless that shows them."""
    old, new = diffs.sides(verdict.diff or "")
    difference, rows, now = list(diffs.rows(old, new)), [], verdict.current
    if now and not (difference and new):
        lines = enumerate(now.text.split("\n"), now.line_number)
        rows = [Row(number, text, now.url, cut_after=now.clipped) for number, text in lines]
    return verdict, is_quoted, difference, rows
