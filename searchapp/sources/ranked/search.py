"""One page of ranked passages, each read from its file as it is now."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from searchapp.core.answers import Answer, Coverage
from searchapp.core.errors import OutOfTime
from searchapp.core.paging import search_deadline
from searchapp.engine.interface import IndexFault
from searchapp.query.query import Paging
from searchapp.ranking.highlights import Highlighter
from searchapp.ranking.order import Ranking
from searchapp.ranking.question import Question
from searchapp.ranking.results import Cursor, ranked_answer, report
from searchapp.ranking.spelling import did_you_mean
from searchapp.sources.collection import Collection
from searchapp.sources.files.globs import Globs
from searchapp.sources.index.freshness import snapshots_for_ranking
from searchapp.sources.index.snapshot import Snapshot
from searchapp.sources.listing import skipped_counts
from searchapp.sources.ranked.corpus import SourceCorpus
from searchapp.sources.ranked.hits import hit_of
from searchapp.sources.results import SourceHit
from searchapp.sources.scope import deadline_detail, scopes
from searchapp.sources.search import CURSOR_KIND
from searchapp.sources.slots import slots

# For the last step of whatever was under way, and for sending the answer.
_SECONDS_KEPT = 0.25


def rank_sources(
    collections: Sequence[Collection],
    question: Question,
    globs: Globs,
    paging: Paging,
    context: int = 0,
) -> Answer[SourceHit]:
    def with_or_without_the_index() -> Answer[SourceHit]:
        deadline = search_deadline() - _SECONDS_KEPT
        search = partial(_search, collections, question, globs, paging, context, deadline)
        with suppress(IndexFault):
            return search(snapshots_for_ranking(collections))
        return search([])

    return slots.answer(with_or_without_the_index)


def _search(
    collections: Sequence[Collection],
    question: Question,
    globs: Globs,
    paging: Paging,
    context: int,
    deadline: float,
    snapshots: list[Snapshot],
) -> Answer[SourceHit]:
    cursor, coverage = Cursor(paging.cursor, CURSOR_KIND), Coverage("scan")
    searched = scopes(collections, globs, coverage, snapshots)
    if any(snapshot.is_unbuilt for snapshot in snapshots):
        coverage.strategy = "scan"
    corpus = SourceCorpus(searched, question.whole, deadline)
    ranking = Ranking(question, corpus)
    hits = partial(hit_of, corpus, Highlighter(question), context, paging.explain)
    answer = ranked_answer(ranking, hits, cursor, paging, coverage, deadline_detail())
    missing = []
    with suppress(OutOfTime):
        # Unless the words of every Source are known, none is known to be missing.
        missing = ranking.missing() if searched and corpus.is_whole else []
    report(coverage, question, ranking.exact_match, missing)
    coverage.did_you_mean = did_you_mean(question, missing, corpus.searcher)
    if not answer.results:
        coverage.skipped = skipped_counts(searched)
        if question.required and not cursor.given:
            # A pasted error message often quotes a name that no runbook holds.
            coverage.did_you_mean = question.unquoted()
    return answer
