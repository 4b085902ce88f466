"""The results page."""

from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any, get_args

from django.conf import settings
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    QueryDict,
    StreamingHttpResponse,
)
from django.shortcuts import render
from django.template.loader import render_to_string

from searchapp.access import Caller
from searchapp.answers import Answer
from searchapp.catalog import list_collections
from searchapp.errors import InvalidInput
from searchapp.federation import LAYERS, start_search
from searchapp.notes.records import parse_date
from searchapp.pages.auth import page
from searchapp.pages.rows import Row, group_by_source
from searchapp.parameters import SearchParameters, require_utf_8
from searchapp.payloads import Asked
from searchapp.query import Mode
from searchapp.text import Phrase
from searchapp.web.search import PROVIDERS

_CONTEXT_LINES = "2"
_RECENT_NOTES = 5
_WEB_SECTION = "<!-- web section -->"


@page
def search(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    return _results(request, caller, _filled_in(request.GET))


@page
def web(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    parameters = _filled_in(request.GET)
    parameters.setdefault("layers", "web")
    return _results(request, caller, parameters)


def _filled_in(sent: QueryDict) -> QueryDict:
    """A form sends its empty fields too, and links pick up tracking parameters on their way."""
    known = SearchParameters().fields
    parameters = QueryDict(mutable=True)
    for name, values in sent.lists():
        if name in known and any(values):
            parameters.setlist(name, list(filter(None, values)))
    return parameters


def _results(request: HttpRequest, caller: Caller, parameters: QueryDict) -> HttpResponseBase:
    parameters.setdefault("mode", "ranked")
    context = _form(caller, parameters)
    if not parameters.get("q"):
        recent = caller.notes().only("uuid", "subject", "status").order_by("-id")[:_RECENT_NOTES]
        return render(request, "home.html", context | {"recent_notes": recent})
    asked = Asked("/", dict(parameters.lists()))
    if parameters["mode"] != "ranked":
        parameters.setdefault("context", _CONTEXT_LINES)
    try:
        require_utf_8(request)
        parsed = SearchParameters.parse(parameters)
        futures = start_search(caller, parsed)
        web_future = futures.pop("web", None)
        sections = {
            layer: _section(layer, future.result(), asked) for layer, future in futures.items()
        }
    except InvalidInput as error:
        return render(request, "search.html", context | {"error": error}, status=400)
    context |= sections | {
        "layers": parsed.layers,
        "web_url": asked.again(layers="web", cursor=None),
    }
    html = render_to_string("search.html", context, request)
    if web_future is None:
        return HttpResponse(html)
    # The header asks nginx to pass the first part on without waiting for the rest.
    parts = _then_the_web(html, web_future, parsed.query.phrase)
    return StreamingHttpResponse(parts, headers={"X-Accel-Buffering": "no"})


def _then_the_web(html: str, web_future: Future[Answer[Any]], phrase: Phrase) -> Iterator[str]:
    """Send the page in two parts, so that the web fills in later even without JavaScript."""
    before, _, after = html.partition(_WEB_SECTION)
    yield before
    answer = web_future.result()
    context = {
        "answer": answer,
        "provider": next((p.label for p in PROVIDERS if p.name == answer.coverage.strategy), None),
        "shown": [(hit, Row(0, hit.snippet, phrase.spans(hit.snippet))) for hit in answer.results],
    }
    yield render_to_string("results/web.html", context) + after


def _form(caller: Caller, parameters: QueryDict) -> dict[str, Any]:
    chosen = ",".join(parameters.getlist("layers") or settings.HLD_DEFAULT_LAYERS).split(",")
    return {
        "form": parameters,
        "layers": chosen,
        "all_layers": LAYERS,
        "modes": get_args(Mode),
        "collections": list_collections(caller).results,
        "chosen_collections": parameters.getlist("collection") or [""],
        "globs": parameters.getlist("glob") or [""],
        "note_filters": [(name, v) for name in ("tag", "status") for v in parameters.getlist(name)],
    }


def _section(layer: str, answer: Answer[Any], asked: Asked) -> dict[str, Any]:
    if layer == "sources":
        shown: list[Any] = group_by_source(answer.results)
    else:
        shown = [
            (hit, Row(hit.line_number, hit.shown.text, hit.shown.spans)) for hit in answer.results
        ]
    next_url = asked.again(cursor=answer.cursor, layers=layer) if answer.cursor else None
    synced = answer.coverage.extras.get("synced_at")
    synced_at = parse_date(synced) if synced else None
    return {"answer": answer, "shown": shown, "next_url": next_url, "synced_at": synced_at}
