"""The first screen, the results page, the part of it that follows typing, and lists."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string

from searchapp.access.context import Context
from searchapp.collections.git.remotes import checked_url, may_hold_a_secret, without_user
from searchapp.collections.pulls import bytes_fetched
from searchapp.models.note import KEY_FIELDS
from searchapp.notes.listing import list_notes
from searchapp.operations.indexes import index_state
from searchapp.operations.registering import register
from searchapp.operations.search import Search, search_of
from searchapp.operations.sources import files_for, list_collections
from searchapp.pages.auth.decorators import form_page, page, page_taking_posts, parameters_of
from searchapp.pages.search.form import Form
from searchapp.pages.search.results import results_of
from searchapp.pages.search.styled import Styled
from searchapp.query.answers import Answer
from searchapp.query.parameters import FilesParameters, SearchParameters, require_utf_8
from searchapp.runtime.errors import InvalidInput
from searchapp.search.narrowing import of_kinds
from searchapp.sources.listing import list_files
from searchapp.text.matching import Phrase
from searchapp.web.search import PROVIDERS

_LISTED, _GROUPED_BY_REASON = 100, 10_000
_RECENT_NOTES = 8
# Sorting all of a large mirror by date would hold up the home page.
_NEWEST_NOTES_LOOKED_AT = 500
_WEB_SECTION = "<!-- web section -->"


@page
def files(request: HttpRequest, ctx: Context) -> HttpResponse:
    values = parameters_of(request, FilesParameters)
    values["limit"] = _GROUPED_BY_REASON if values["skipped"] else _LISTED
    return render(request, "files.html", {"answer": files_for(ctx, values), **values})


@page_taking_posts
def search(
    request: HttpRequest, ctx: Context, layers: Sequence[str] = (), is_live: bool = False
) -> HttpResponseBase:
    """The live part never asks the web, which costs money and would get every half-typed word."""
    ctx.load_for_a_search()
    form = Form(request, layers)
    try:
        require_utf_8(request)
        context = _results(form, ctx, is_live) if form.query else _home(ctx)
    except InvalidInput as error:
        context = {"error": error}
    context |= {"collections": ctx.searchable, **form.context()}
    html = render_to_string("results/all.html" if is_live else "search.html", context, request)
    response: HttpResponseBase = HttpResponse(html, status=400 if "error" in context else 200)
    if web := context.get("web"):
        parts = _then_the_web(html, web, context["search"].query.phrase)
        # The header asks nginx to pass the first part on without waiting for the rest.
        response = StreamingHttpResponse(parts, headers={"X-Accel-Buffering": "no"})
    form.remember_layers(response)
    return response


def _home(ctx: Context) -> dict[str, Any]:
    newest = ctx.notes().order_by("-id").values("id")[:_NEWEST_NOTES_LOOKED_AT]
    recent = ctx.notes().filter(id__in=newest).only(*KEY_FIELDS, "subject", "status", "tags")
    by_date = Coalesce("date_updated", "date_created").desc(nulls_last=True)
    return {
        "is_home": True,
        "listed_collections": list_collections(ctx).results,
        "recent_notes": recent.order_by(by_date, "-id")[:_RECENT_NOTES],
    }


@form_page
def start(request: HttpRequest, ctx: Context) -> HttpResponse:
    """The first screen. Its script asks for it again while the clone and the index are made."""
    context: dict[str, Any] = {"sent": request.POST}
    if request.user.is_superuser and request.method == "POST":
        url = without_user(request.POST.get("url", "").strip())
        try:
            register(checked_url(url), credential_variable=request.POST.get("variable", "").strip())
            return redirect("start")
        except InvalidInput as error:
            context |= {"error": error, "url": "" if may_hold_a_secret(url) else url}
    if request.user.is_superuser:
        context |= {"states": {c: index_state(c) for c in ctx.searchable}, "got": bytes_fetched()}
    return render(request, "start.html", context, status=400 if "error" in context else 200)


def _results(form: Form, ctx: Context, is_live: bool) -> dict[str, Any]:
    search = search_of(ctx, SearchParameters.parse(form.parameters()), is_from_a_box=True)
    where = of_kinds(search.narrowing, form.sent.getlist("kind"))
    # Only notes have tags. The layers stay as they are ticked, for when the tag is dropped.
    if "tag" in form.sent and "notes" in search.layers:
        where = replace(where, left_out=where.left_out | {"sources"})
    search = replace(search, narrowing=where)
    if search.tree.without_filters():
        return results_of(form, ctx, search, is_live=is_live)
    return _lists(form, ctx, search)


def _lists(form: Form, ctx: Context, search: Search) -> dict[str, Any]:
    """A Query of filters alone lists what passes them."""
    where, context = search.narrowing, dict[str, Any]()
    paging = search.paging if "limit" in form.sent else replace(search.paging, limit=_LISTED)
    passing = set(search.layers) - where.left_out
    if "sources" in passing:
        context["files"] = list_files(ctx.collections(where.collections), where.globs, paging)
    if "notes" in passing:
        context["notes"] = list_notes(where.notes.applied_to(ctx.notes()), ["-id"], paging)
    return context | {"is_list": True, "cursor": paging.cursor}


def _then_the_web(html: str, web_future: Future[Answer[Any]], phrase: Phrase) -> Iterator[str]:
    """Send the page in two parts, so that the web fills in later even without JavaScript."""
    before, _, after = html.partition(_WEB_SECTION)
    yield before
    answer = web_future.result()
    context = {
        "answer": answer,
        "provider": next((p.label for p in PROVIDERS if p.name == answer.coverage.strategy), None),
        "shown": [(h, Styled.of(h.snippet, phrase.spans(h.snippet))) for h in answer.results],
    }
    yield render_to_string("results/web.html", context) + after
