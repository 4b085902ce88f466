"""The page on which a Citation, or a text that holds some, can be pasted."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from searchapp.core import diffs
from searchapp.core.citation import citations_in
from searchapp.core.errors import InvalidInput
from searchapp.pages.auth import page
from searchapp.pages.rows import Row
from searchapp.services.access import Caller
from searchapp.services.verification.claims import parse_claims
from searchapp.services.verification.verdicts import Verdict, verify


@page
def verify_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    pasted, quote = request.GET.get("citation", "").strip(), request.GET.get("quote", "")
    context: dict[str, Any] = {"pasted": pasted, "quote": quote}
    if not pasted:
        return render(request, "verify.html", context)
    citations = citations_in(pasted) or [pasted]
    try:
        if quote.strip() and len(citations) > 1:
            raise InvalidInput("quote", "A quote goes with exactly one Citation.")
        claims = parse_claims({"citations": [{"citation": c, "quote": quote} for c in citations]})
        answer = verify(caller, claims)
    except InvalidInput as error:
        return render(request, "verify.html", context | {"error": error}, status=400)
    verdicts = [(verdict, _rows(verdict), _difference(verdict)) for verdict in answer.results]
    return render(request, "verify.html", context | {"answer": answer, "verdicts": verdicts})


def _rows(verdict: Verdict) -> list[Row]:
    if not (current := verdict.current):
        return []
    lines = enumerate(current.text.split("\n"), current.line_number)
    return [Row(n, text, url=current.url, cut_after=current.clipped) for n, text in lines]


def _difference(verdict: Verdict) -> list[diffs.Row]:
    now = verdict.current.text.split("\n") if verdict.current else []
    return [] if verdict.was is None else list(diffs.rows(verdict.was.split("\n"), now))
