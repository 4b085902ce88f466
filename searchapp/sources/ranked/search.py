"""One page of ranked passages, each read from its file as it is now."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from searchapp.core import limits
from searchapp.core.answers import Answer, Coverage
from searchapp.core.paging import fit, until_deadline
from searchapp.query.query import Paging
from searchapp.ranking import results
from searchapp.ranking.highlights import Highlighter
from searchapp.ranking.order import Ranked, Ranking
from searchapp.ranking.question import Question
from searchapp.ranking.spelling import did_you_mean
from searchapp.sources.collection import Collection
from searchapp.sources.files.globs import Globs
from searchapp.sources.grep.ripgrep import DeadlineReached
from searchapp.sources.index import trackers
from searchapp.sources.index.reader import IndexFault
from searchapp.sources.listing import skipped_counts
from searchapp.sources.ranked.collection_postings import CollectionPostings
from searchapp.sources.ranked.hits import hit_of
from searchapp.sources.ranked.postings import SourcePostings
from searchapp.sources.results import SourceHit
from searchapp.sources.scope import Scope, deadline_detail, scopes
from searchapp.sources.search import CURSOR_KIND
from searchapp.sources.slots import slots

PASSAGES_OF_A_SOURCE = 3
_SECONDS_KEPT_FOR_HITS = 0.5


def rank_sources(
    collections: Sequence[Collection],
    question: Question,
    globs: Globs,
    paging: Paging,
    context: int = 0,
) -> Answer[SourceHit]:
    return slots.answer(
        partial(_with_or_without_index, collections, question, globs, paging, context)
    )


def _with_or_without_index(
    collections: Sequence[Collection],
    question: Question,
    globs: Globs,
    paging: Paging,
    context: int,
) -> Answer[SourceHit]:
    deadline = time.monotonic() + limits.SEARCH_SECONDS - _SECONDS_KEPT_FOR_HITS
    coverage = Coverage("scan")
    searched = scopes(collections, globs, coverage, trackers.snapshot_for_ranking)
    with suppress(IndexFault):
        return _search(searched, coverage, question, paging, context, deadline)
    for scope in searched:
        trackers.ask_for_update(scope.collection)
    coverage = Coverage("scan")
    searched = scopes(collections, globs, coverage, None)
    return _search(searched, coverage, question, paging, context, deadline)


def _search(
    searched: list[Scope],
    coverage: Coverage,
    question: Question,
    paging: Paging,
    context: int,
    deadline: float,
) -> Answer[SourceHit]:
    offset = results.offset_in(paging, CURSOR_KIND)
    parts = list(
        until_deadline(
            (CollectionPostings(scope, question.whole, deadline) for scope in searched),
            coverage,
            deadline_detail(),
        )
    )
    if not parts:
        results.report(coverage, question, False, [])
        coverage.skipped = None
        return Answer([], coverage, None, None if coverage.has("deadline") else 0)
    postings = SourcePostings(parts, deadline)
    ranking = Ranking(question, postings, PASSAGES_OF_A_SOURCE)
    page = results.ranked_page(
        until_deadline(_in_time(ranking, deadline), coverage, deadline_detail()), paging, offset
    )
    highlighter = Highlighter(question)
    hits = {
        place: hit
        for place, ranked in page.items
        if (hit := hit_of(*postings.source(ranked.document), ranked, highlighter, context, paging))
    }
    fitting = fit(hits.values(), paging.max_bytes, coverage)
    _report(coverage, question, ranking, postings, searched)
    if not fitting and question.required and not offset:
        # A pasted error message often quotes a name that no runbook holds.
        coverage.did_you_mean = question.unquoted()
    if not fitting:
        coverage.skipped = skipped_counts(searched)
    cursor = None
    if len(fitting) < len(hits):
        cursor = results.cursor_at(list(hits)[len(fitting) - 1], CURSOR_KIND)
    elif page.more:
        cursor = results.cursor_at(page.items[-1][0], CURSOR_KIND)
    return Answer(fitting, coverage, cursor, None if coverage.has("deadline") else page.total)


def _in_time(ranking: Iterable[Ranked], deadline: float) -> Iterator[Ranked]:
    for ranked in ranking:
        yield ranked
        if time.monotonic() >= deadline:
            raise DeadlineReached


def _report(
    coverage: Coverage,
    question: Question,
    ranking: Ranking,
    postings: SourcePostings,
    searched: list[Scope],
) -> None:
    # Without every index, nothing is known to be missing.
    missing = results.missing_terms(question, ranking) if all(s.snapshot for s in searched) else []
    results.report(coverage, question, ranking.exact_match, missing)
    coverage.did_you_mean = did_you_mean(
        question, missing, postings.spellings, lambda key: len(postings.postings(key))
    )
