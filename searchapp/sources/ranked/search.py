"""One page of ranked passages of Sources, read from their files as they are now."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

from searchapp.alerts.runbooks import Alert, RunbookFinder
from searchapp.catalog.entry import ANY_RULE
from searchapp.catalog.lookup import Catalog
from searchapp.catalog.rules import Rule
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.globs import Globs
from searchapp.collections.files.lines import LineReader, shortened
from searchapp.collections.files.source_files import NotASource
from searchapp.collections.git.pull_guard import PullGuard
from searchapp.engine.interface import EngineUnavailable, Has, IndexFault, Searcher
from searchapp.engine.memory import Together
from searchapp.markup.outline import without_markup
from searchapp.markup.structure import roles_of_visible
from searchapp.query.answers import Answer, Coverage
from searchapp.query.paging import search_deadline
from searchapp.query.query import Paging
from searchapp.ranking.documents import TITLE
from searchapp.ranking.fit import fit_of
from searchapp.ranking.highlights import Highlighter
from searchapp.ranking.hits import Ranked
from searchapp.ranking.order import Ranking
from searchapp.ranking.question import Question
from searchapp.ranking.results import Cursor, rank_of, ranked_answer, report, report_trouble
from searchapp.runtime import limits
from searchapp.runtime.batching import batched
from searchapp.sources.index.freshness import snapshots_for_ranking
from searchapp.sources.index.versions import sources_engine
from searchapp.sources.listing import report_named_like, skipped_counts
from searchapp.sources.ranked.corpus import SourceCorpus
from searchapp.sources.results import SourceHit
from searchapp.sources.scope import deadline_detail, scopes
from searchapp.sources.search import CURSOR_KIND
from searchapp.sources.slots import slots
from searchapp.text.matching import Excerpt

# For the last step of whatever was under way, and for sending the answer.
_SECONDS_KEPT = 0.25
_BYTES_AT_ONCE = 2_000_000


class RankedSources:
    """Serves one Query. `others` are the collections that the caller may see besides."""

    def __init__(
        self, collections: Sequence[Collection], globs: Globs, others: Sequence[Collection] = ()
    ) -> None:
        self._collections, self._globs, self._others = collections, globs, others
        self._guard = PullGuard(collections)
        self._deadline = search_deadline() - _SECONDS_KEPT
        self._corpus: SourceCorpus | None = None
        # What firings tell of the alerts that the Query names.
        self.learnt: Sequence[Rule] = ()
        self._of_others: list[Searcher] | None = None if others else []

    def corpus(self) -> SourceCorpus:
        self._corpus = self._corpus or self._open(self._collections)
        return self._corpus

    def others(self) -> list[Searcher]:
        if self._of_others is None:
            self._of_others = [self._open(self._others).searcher]
        return self._of_others

    def search(self, question: Question, paging: Paging, context: int = 0) -> Answer[SourceHit]:
        def with_or_without_the_index() -> Answer[SourceHit]:
            try:
                return self._search(self.corpus(), question, paging, context)
            except IndexFault as fault:
                self._of_others, corpus = [], self._open(self._collections, False)
                if isinstance(fault, EngineUnavailable):
                    report_trouble(corpus.coverage, str(fault))
            return self._search(corpus, question, paging, context)

        return self._guard.check(slots.answer(with_or_without_the_index))

    def _open(self, collections: Sequence[Collection], with_the_index: bool = True) -> SourceCorpus:
        snapshots = snapshots_for_ranking(collections) if with_the_index else []
        coverage = Coverage("scan")
        searched = scopes(collections, self._globs, coverage, snapshots)
        if any(snapshot.is_unbuilt for snapshot in snapshots):
            coverage.strategy = "scan"
            if folder := collections[0].data_folder:
                report_trouble(coverage, sources_engine(folder).trouble)
        return SourceCorpus(searched, coverage, self._deadline)

    def _alert_in(self, question: Question, corpus: SourceCorpus) -> Alert | None:
        """Its rule may stand in a collection that the filters leave out."""
        if question.required or question.tree.is_literal or not question.whole:
            return None
        searcher = corpus.searcher
        if self._others and question.tree.is_paste:
            searcher = Together(searcher, *self.others())
        collections = [*self._collections, *self._others]
        finder = RunbookFinder(collections, Catalog(searcher), corpus.text)
        return finder.find(question.tree, self.learnt)

    def _search(
        self, corpus: SourceCorpus, question: Question, paging: Paging, context: int
    ) -> Answer[SourceHit]:
        cursor, coverage = Cursor(paging, CURSOR_KIND), corpus.coverage
        corpus.fall_back_to_scan(question.whole)
        alert = self._alert_in(question, corpus)
        rules = Has("labels", ANY_RULE) if alert else None
        ranking = Ranking(question, corpus, alert.runbooks if alert else (), rules)
        hits = partial(_hits_of, corpus, Highlighter(question), context, paging.explain)
        answer = ranked_answer(ranking, hits, cursor, paging, coverage, deadline_detail())
        coverage.alert = alert.report if alert else None
        fit = fit_of(question, alert.report.name if alert else None, ranking.best, corpus.searcher)
        coverage.fit = None if fit == "none" and coverage.status != "complete" else fit
        report(coverage, ranking, lambda: Together(corpus.searcher, *self.others()))
        if not cursor.given:
            report_named_like(corpus.scopes.values(), question.tree.without_filters(), coverage)
        if not answer.results and not coverage.has("deadline"):
            coverage.skipped = skipped_counts(list(corpus.scopes.values()))
        return answer


def _hits_of(
    corpus: SourceCorpus, highlighter: Highlighter, context: int, explain: bool, group: list[Ranked]
) -> Iterator[tuple[Ranked, SourceHit]]:
    """Each step is taken for several hits in a row, which the processor's caches reward."""

    def load(ranked: Ranked) -> int:
        return corpus.text(ranked.place).size if ranked.shape else _BYTES_AT_ONCE

    in_time = takewhile(lambda ranked: corpus.has_time_for(ranked.place), group)
    for batch in batched(in_time, len(group), load, _BYTES_AT_ONCE):
        # Lines may have gone since they were ranked.
        passages = [p for ranked in batch if (p := _Passage(corpus, ranked, context)).lines]
        citations = [passage.citation() for passage in passages]
        excerpts = [highlighter.shown(p.texts, p.ranked.kind.is_exact) for p in passages]
        made = zip(passages, citations, excerpts, strict=True)
        yield from [(p.ranked, p.hit(citation, shown, explain)) for p, citation, shown in made]


class _Passage:
    """`lines` are as written, and `texts` as a reader sees them, which differs in an HTML page."""

    def __init__(self, corpus: SourceCorpus, ranked: Ranked, context: int) -> None:
        self.ranked, self._files = ranked, corpus.scopes[ranked.place[0]].files
        self._path = paths.from_order(ranked.place[1])
        self._text = corpus.text(ranked.place) if ranked.shape else None
        first, last, visible = ranked.first, ranked.last, []
        if ranked.shape and (visible := (ranked.shape.visible or [])[first - 1 : last]):
            first, context = min(line.first for line in visible), 0
            last = min(max(line.last for line in visible), first + limits.CITED_LINES - 1)
        top = max(first - context, 1)
        around, start, end = self._read(top, last + context), first - top, last - top + 1
        self._before, self.lines, self._after = around[:start], around[start:end], around[end:]
        self._first, self._visible = first, visible
        self.texts = [line.text for line in visible] or self.lines

    def _read(self, first: int, last: int) -> list[str]:
        if self._text:
            return self._text.lines(first, last)
        # A file that was not ranked may be too large to hold.
        with suppress(NotASource), self._files.open(self._path) as file:
            reader = LineReader(file)
            reader.skip_to(first)
            return reader.take_context(last - first + 1, sys.maxsize)
        return []

    def citation(self) -> str:
        twins = self._text.twins() if self._text else self._files.twins_in(self._path)
        return twins.cite(self.ranked.place[0], self._path, self._first, self.lines)

    def hit(self, citation: str, shown: Excerpt, explain: bool) -> SourceHit:
        ranked, first, visible = self.ranked, self._first, self._visible
        layout, source_path = self._files.layout_of(self._path), paths.to_source_path(self._path)
        title = without_markup(ranked.shape.heading_of(TITLE)) if ranked.shape else ""
        return SourceHit(
            collection=ranked.place[0],
            source_path=source_path,
            title=title or source_path.rpartition("/")[2],
            copies=[paths.to_source_path(paths.from_order(at)) for _, at in ranked.copies] or None,
            line_number=first,
            end_line_number=first + len(self.lines) - 1,
            citation=citation,
            before=[shortened(line, limits.HIT_CHARACTERS) for line in self._before],
            after=[shortened(line, limits.HIT_CHARACTERS) for line in self._after],
            visible_text=bool(visible) or None,
            raw_lines=[line.first for line in visible] or None,
            roles=roles_of_visible(visible) if visible else (),
            entry=ranked.shape.entry if ranked.shape else b"",
            **rank_of(ranked, explain=explain),
            **layout.location_of(first + _most_marked(shown) if layout.locations else first),
            **vars(replace(shown, column=1) if visible else shown),
        )


def _most_marked(shown: Excerpt) -> int:
    """A passage may hold several rows or slides, and the hit names the one that matched."""
    marked = Counter(shown.text.count("\n", 0, start) for start, _ in shown.spans)
    return max(marked, key=marked.__getitem__, default=0)
