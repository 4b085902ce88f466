"""One Query over several layers at once. A layer that fails never takes another down."""

import logging
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.conf import settings
from django.db import DatabaseError
from django.utils.functional import cached_property

from searchapp.access.context import Context
from searchapp.alerts.firings import rules_learnt
from searchapp.alerts.reading import names_in
from searchapp.citations.cited_by import count_citing_notes
from searchapp.citations.learned import notes_for
from searchapp.collections.collection import Collection
from searchapp.collections.files.globs import Globs
from searchapp.engine.interface import Searcher, one_search
from searchapp.notes.filters import NoteScope
from searchapp.notes.ranked.search import RankedNotes
from searchapp.notes.search import search_notes
from searchapp.operations.metrics import WEB_MODE, record_search
from searchapp.query.answers import ABSENT, OVERLOADED, Answer, Coverage, Problem, unavailable
from searchapp.query.paging import cursor_kind, invalid_cursor, sharing
from searchapp.query.parameters import WebOptions
from searchapp.query.pastes import shortened, without_colours
from searchapp.query.query import LAYERS, Paging, Query, Values, paging_of
from searchapp.query.syntax import parse
from searchapp.query.tree import Tree
from searchapp.ranking.corpus import Corpus
from searchapp.ranking.question import Question, read_question
from searchapp.ranking.results import read_as
from searchapp.ranking.vocabulary import Vocabulary
from searchapp.runtime.errors import InvalidInput
from searchapp.runtime.storage import PoolFull, storage_fault
from searchapp.runtime.threads import in_thread
from searchapp.search.narrowing import Narrowing, names_something, narrowed, with_offer
from searchapp.search.summary import fit_sentences
from searchapp.sources.ranked.search import RankedSources
from searchapp.sources.search import search_sources
from searchapp.web.provider import WebHit
from searchapp.web.query import WebQuery
from searchapp.web.search import Throttled, search_web

logger = logging.getLogger(__name__)

_NOTES = 10


@dataclass(frozen=True)
class Search:
    """`web` is why the web cannot be asked, when a Query is fit only for the other layers."""

    query: Query
    tree: Tree
    layers: list[str]
    paging: Paging
    narrowing: Narrowing
    context: int = 0
    web: WebQuery | InvalidInput | None = None


def search_of(
    ctx: Context, values: Values, layer: str | None = None, *, is_from_a_box: bool = False
) -> Search:
    """Take the parsed parameters of a search of one `layer`, or of those that they name.

    Filters in the Query count when it is ranked, and in the page's box whatever the mode.
    """
    wanted = [layer] if layer else values["layers"]
    if not wanted and "cursor" in values:
        wanted = [cursor_kind(values["cursor"])]
    layers = [layer for layer in LAYERS if layer in (wanted or settings.HLD_DEFAULT_LAYERS)]
    if not layers:
        raise invalid_cursor()
    text = without_colours(shortened(values["q"])) if values["mode"] == "ranked" else values["q"]
    query = Query(text, values["mode"], values["case"] == "insensitive", values["word"])
    tree = Tree(query.text, ())
    if query.mode == "ranked" or is_from_a_box:
        tree = parse(query.text, partial(names_something, ctx), literal=values["literal"])
        tree = replace(tree, as_text=tuple(with_offer(ctx, typed) for typed in tree.as_text))
    narrowing = Narrowing(
        values.get("collection", []),
        Globs(values.get("glob", [])),
        NoteScope(values.get("status", []), values.get("tag", [])),
    )
    if tree.filters:
        narrowing, text = narrowed(ctx, narrowing, tree.filters), tree.without_filters()
        query = replace(query, text=text) if text and query.mode != "ranked" else query
    web: WebQuery | InvalidInput | None = None
    if "web" in layers:
        try:
            web = web_query_of(values | {"q": text})
        except InvalidInput as error:
            if error.parameter != "q" or layers == ["web"]:
                raise
            web = error
    return Search(query, tree, layers, paging_of(values), narrowing, values.get("context", 0), web)


def web_query_of(values: Values) -> WebQuery:
    options = {name: values[name] for name in WebOptions.declared() if name in values}
    return WebQuery.of(values["q"], values["limit"], **options)


def run_search(ctx: Context, search: Search) -> dict[str, Answer[Any]]:
    answers, web = start_search(ctx, search)
    answers = sharing(answers, search.paging.max_bytes)
    return answers | {"web": web.result()} if web else answers


def search_the_web(ctx: Context, query: WebQuery) -> Answer[WebHit]:
    """Raise Throttled when the caller has searched too often."""
    started = time.monotonic()
    try:
        answer = search_web(query, ctx.caller.throttle_key)
    except Throttled as error:
        refusal = unavailable("throttled", str(error))
        record_search("web", WEB_MODE, refusal.coverage, time.monotonic() - started)
        raise
    record_search("web", WEB_MODE, answer.coverage, time.monotonic() - started)
    return answer


@one_search()
def start_search(
    ctx: Context, search: Search
) -> tuple[dict[str, Answer[Any]], Future[Answer[Any]] | None]:
    """Give the local answers without waiting for the web's, so that a page can show them."""
    local = [layer for layer in search.layers if layer != "web"]
    if search.paging.cursor and cursor_kind(search.paging.cursor) not in local:
        raise invalid_cursor()
    plan = _Plan(ctx, search)
    # One local layer runs on this thread: notes if asked for, since they use the database.
    here = local[-1:]
    futures = {
        layer: in_thread(partial(_run_layer, plan, layer))
        for layer in search.layers
        if layer not in here
    }
    answers = {layer: _run_layer(plan, layer) for layer in here}
    answers = {layer: answers.get(layer) or futures[layer].result() for layer in local}
    # A tally has the hits of earlier pages too.
    is_empty = not any(answer.results or answer.tally for answer in answers.values())
    is_empty &= all(answer.coverage.status == "complete" for answer in answers.values())
    if is_empty and plan.question and plan.question.required and not search.tree.is_literal:
        # An error message often quotes a name that no runbook holds.
        unquoted = replace(search, tree=search.tree.without_quotes(), layers=local)
        answers, _ = start_search(ctx, unquoted)
    elif "sources" in answers:
        coverage, where = answers["sources"].coverage, search.narrowing
        leads = coverage.fit is not ABSENT and not (search.paging.cursor or search.paging.skip)
        _add_notes(ctx, answers["sources"], leading=leads)
        if leads:
            is_filtered = where.globs.narrows or len(plan.collections) < len(ctx.searchable)
            coverage.fit_sentences = list(fit_sentences(answers, is_filtered=is_filtered))
    return answers, futures.get("web")


@one_search()
def fit_of(ctx: Context, search: Search) -> Coverage:
    """For a list of alerts, which is not to count as so many searches."""
    return _search_layer(_Plan(ctx, search), "sources").coverage


class _Plan:
    """What the layers share. A ranked Query is understood once, by the words of both local ones."""

    def __init__(self, ctx: Context, search: Search) -> None:
        self.ctx, self.search, self.started = ctx, search, time.monotonic()
        left_out = search.narrowing.left_out
        self._searched = [layer for layer in search.layers if layer not in {"web", *left_out}]
        self.collections: list[Collection] = []
        if "sources" in self._searched:
            self.collections = ctx.collections(search.narrowing.collections)
        is_ranked = search.query.mode == "ranked" and search.layers != ["web"]
        self.question = self._read_question() if is_ranked else None

    @cached_property
    def notes(self) -> RankedNotes:
        return RankedNotes(self.ctx.clearance, self.ctx.mirror)

    def _read_question(self) -> Question:
        search, names = self.search, {collection.name for collection in self.collections}
        others = [collection for collection in self.ctx.searchable if collection.name not in names]
        self.sources = RankedSources(self.collections, search.narrowing.globs, others)
        if self.collections and (alerts := names_in(search.tree)):
            # The rules in the collections are still found.
            with suppress(DatabaseError):
                self.sources.learnt = rules_learnt(alerts)
        corpora: list[Corpus] = []
        for layer in self._searched:
            # A layer that cannot be opened says so itself, when it is searched.
            with suppress(Exception):
                corpora.append(self.sources.corpus() if layer == "sources" else self.notes.corpus())
        is_whole = len(corpora) == len(self._searched) and all(c.is_whole for c in corpora)
        vocabulary = Vocabulary([c.searcher for c in corpora], self._elsewhere, is_whole=is_whole)
        question = read_question(search.query, search.tree, vocabulary, self.ctx.synonyms)
        if search.narrowing.left_out:
            question = replace(question, elsewhere=self._elsewhere())
        return question

    def _elsewhere(self) -> list[Searcher]:
        """What the caller may see but does not search now. Its words are not typos."""
        searchers: list[Searcher] = []
        with suppress(Exception):
            searchers += self.sources.others()
        if "notes" not in self._searched:
            with suppress(Exception):
                searchers.append(self.notes.corpus().searcher)
        return searchers


def _run_layer(plan: _Plan, layer: str) -> Answer[Any]:
    try:
        answer = _search_layer(plan, layer)
    except InvalidInput:
        raise
    except Throttled as error:
        answer = unavailable("throttled", str(error))
    except PoolFull as error:
        answer = unavailable(OVERLOADED, str(storage_fault(error)))
    except Exception:
        logger.exception("The %s layer failed.", layer)
        answer = unavailable("error", f"The {layer} layer failed. The server's log has the cause.")
    mode = WEB_MODE if layer == "web" else plan.search.query.mode
    record_search(layer, mode, answer.coverage, time.monotonic() - plan.started)
    return answer


def _search_layer(plan: _Plan, layer: str) -> Answer[Any]:
    search, question = plan.search, plan.question
    where, paging = search.narrowing, search.paging
    if layer == "web":
        if isinstance(search.web, WebQuery):
            return search_web(search.web, plan.ctx.caller.throttle_key)
        return unavailable("query", str(search.web))
    if layer in where.left_out:
        problem = Problem("filtered_out", f"The filters in the Query leave out all {layer}.")
        reading = read_as(question) if question else None
        return Answer([], Coverage(None, problems=[problem], read_as=reading), count=0)
    if paging.cursor and cursor_kind(paging.cursor) != layer:
        paging = replace(paging, cursor=None)
    if layer == "notes":
        if question:
            return plan.notes.search(question, paging, where.notes)
        notes = where.notes.applied_to(plan.ctx.notes())
        return search_notes(notes, search.query, paging, plan.ctx.mirror)
    if question:
        return plan.sources.search(question, paging, search.context)
    return search_sources(plan.collections, search.query, where.globs, paging, search.context)


def _add_notes(ctx: Context, answer: Answer[Any], *, leading: bool) -> None:
    """The hits stand even if the notes cannot be read."""
    try:
        count_citing_notes(ctx, ctx.searchable, answer.results)
        if leading:
            answer.coverage.notes = notes_for(ctx, answer.coverage, answer.results)[:_NOTES] or None
    except Exception:
        logger.exception("Counting the notes that cite the hits failed.")
        detail = "Notes may cite these Sources, but could not be counted."
        answer.coverage.problems.append(Problem("notes_not_counted", detail))
