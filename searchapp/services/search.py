"""One Query over several layers at once. A layer that fails never takes another down."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.conf import settings

from searchapp.core.answers import Answer, unavailable
from searchapp.core.errors import InvalidInput
from searchapp.core.paging import cursor_kind, invalid_cursor
from searchapp.core.threads import in_thread
from searchapp.models.synonyms import synonym_groups
from searchapp.notes.ranked.search import rank_notes
from searchapp.notes.search import search_notes
from searchapp.query.parameters import Values, WebOptions, paging_of
from searchapp.query.query import LAYERS, Paging, Query
from searchapp.ranking.question import Question, read_question
from searchapp.services.access import Caller
from searchapp.services.collections import collections_for
from searchapp.sources.files.globs import Globs
from searchapp.sources.ranked.search import rank_sources
from searchapp.sources.search import search_sources
from searchapp.web.provider import WebHit
from searchapp.web.query import WebQuery
from searchapp.web.search import search_web
from searchapp.web.state import Throttled

logger = logging.getLogger(__name__)

Job = Callable[[], Answer[Any]]


@dataclass(frozen=True)
class Search:
    """`web` is why the web cannot be asked, when a Query is fit only for the other layers."""

    query: Query
    layers: list[str]
    paging: Paging
    web: WebQuery | InvalidInput | None = None
    collections: list[str] = field(default_factory=list)
    globs: Globs = field(default_factory=Globs)
    context: int = 0
    statuses: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)


def search_of(values: Values, layer: str | None = None) -> Search:
    """Take the parsed parameters of a search of one `layer`, or of those that they name."""
    wanted = [layer] if layer else values["layers"]
    if not wanted and "cursor" in values:
        wanted = [cursor_kind(values["cursor"])]
    layers = [layer for layer in LAYERS if layer in (wanted or settings.HLD_DEFAULT_LAYERS)]
    if not layers:
        raise invalid_cursor()
    query = Query(values["q"], values["mode"], values["case"] == "insensitive", values["word"])
    web: WebQuery | InvalidInput | None = None
    if "web" in layers:
        try:
            web = web_query_of(values)
        except InvalidInput as error:
            if error.parameter != "q" or layers == ["web"]:
                raise
            web = error
    return Search(
        query=query,
        layers=layers,
        paging=paging_of(values),
        web=web,
        collections=values.get("collection", []),
        globs=Globs(values.get("glob", [])),
        context=values.get("context", 0),
        statuses=values.get("status", []),
        tags=values.get("tag", []),
    )


def web_query_of(values: Values) -> WebQuery:
    options = {name: values[name] for name in WebOptions.declared() if name in values}
    return WebQuery(values["q"], values["limit"], **options)


def run_search(caller: Caller, search: Search) -> dict[str, Answer[Any]]:
    return {layer: future.result() for layer, future in start_search(caller, search).items()}


def search_the_web(caller: Caller, query: WebQuery) -> Answer[WebHit]:
    """Raise Throttled when the caller has searched too often."""
    return search_web(query, caller.throttle_key)


def start_search(caller: Caller, search: Search) -> dict[str, Future[Answer[Any]]]:
    """Return without waiting for the web, so that a page can show the rest meanwhile."""
    cursor = search.paging.cursor
    if cursor and cursor_kind(cursor) not in set(search.layers) - {"web"}:
        raise invalid_cursor()
    question = None
    if search.query.mode == "ranked" and search.layers != ["web"]:
        question = read_question(search.query, synonym_groups())
    jobs = {layer: _JOBS[layer](caller, search, question) for layer in search.layers}
    # One local layer runs on this thread: notes if asked for, since it has a database connection.
    here = next((layer for layer in ("notes", "sources") if layer in jobs), None)
    futures = {
        layer: Future() if layer == here else in_thread(partial(_guarded, layer, job))
        for layer, job in jobs.items()
    }
    if here:
        futures[here].set_result(_guarded(here, jobs[here]))
    return futures


def _sources_job(caller: Caller, search: Search, question: Question | None) -> Job:
    collections = collections_for(caller, search.collections)
    paging = _paging(search, "sources")
    if question:
        return partial(rank_sources, collections, question, search.globs, paging, search.context)
    return partial(search_sources, collections, search.query, search.globs, paging, search.context)


def _notes_job(caller: Caller, search: Search, question: Question | None) -> Job:
    paging = _paging(search, "notes")
    if question:
        return partial(
            rank_notes, question, paging, search.statuses, search.tags, sees_all=caller.is_known
        )
    return partial(search_notes, caller.notes(), search.query, paging, search.statuses, search.tags)


def _web_job(caller: Caller, search: Search, question: Question | None) -> Job:
    def job() -> Answer[Any]:
        if not isinstance(search.web, WebQuery):
            return unavailable("query", str(search.web))
        try:
            return search_the_web(caller, search.web)
        except Throttled as error:
            return unavailable("throttled", str(error))

    return job


_JOBS = {"sources": _sources_job, "notes": _notes_job, "web": _web_job}


def _paging(search: Search, layer: str) -> Paging:
    paging = search.paging
    own_cursor = paging.cursor and cursor_kind(paging.cursor) == layer
    sharing = len(set(search.layers) - {"web"})
    return replace(
        paging, cursor=paging.cursor if own_cursor else None, max_bytes=paging.max_bytes // sharing
    )


def _guarded(layer: str, job: Job) -> Answer[Any]:
    try:
        return job()
    except InvalidInput:
        raise
    except Exception:
        logger.exception("The %s layer failed.", layer)
        return unavailable("error", f"The {layer} layer failed. The server's log has the cause.")
