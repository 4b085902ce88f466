"""One page of ranked notes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from searchapp.engine.interface import (
    AllOf,
    AnyOf,
    Condition,
    EngineUnavailable,
    Has,
    IndexFault,
    Not,
    Place,
)
from searchapp.engine.memory import with_documents
from searchapp.models import FleetNote
from searchapp.models.note import KEY_FIELDS
from searchapp.notes.clearance import Clearance
from searchapp.notes.coverage import Mirror, notes_coverage
from searchapp.notes.filters import NoteScope, notes_holding
from searchapp.notes.ranked import documents, index
from searchapp.notes.ranked.documents import LINES_BEFORE_BODY, PUBLISHED, UNPUBLISHED, row_at
from searchapp.notes.read import NoteHit
from searchapp.notes.search import CURSOR_KIND
from searchapp.query.answers import Answer, Coverage, Problem
from searchapp.query.paging import check_time, search_deadline, stopped
from searchapp.query.query import Paging
from searchapp.ranking.corpus import Corpus, Unindexed, remembered
from searchapp.ranking.highlights import Highlighter
from searchapp.ranking.hits import Ranked
from searchapp.ranking.order import Ranking
from searchapp.ranking.question import Question
from searchapp.ranking.results import Cursor, rank_of, ranked_answer, report, report_trouble
from searchapp.text.matching import Phrase, fold
from searchapp.text.raw_text import RawText

# With more notes than this missing from the index, as after a large import, a Query reads only
# those that hold all of it.
_NOTES_READ = 4_000


class NoteCorpus(Corpus):
    passages_each = 1

    def __init__(self, clearance: Clearance, *, with_the_index: bool = True) -> None:
        withheld = None if clearance.collections is None else clearance.withheld()
        snapshot = index.manifest.snapshot(withheld, with_the_index=with_the_index)
        self.notes: dict[int, FleetNote] = {}
        self._deadline = search_deadline()
        self.missing = snapshot.missing
        self.visible = clearance.notes()
        self._collections = {PUBLISHED, UNPUBLISHED} if clearance.sees_drafts else {PUBLISHED}
        self._indexed = snapshot.view and snapshot.view.searcher(self._collections, snapshot.stale)
        self.is_whole = len(self.missing) <= _NOTES_READ
        self._add(sorted(self.missing, reverse=True) if self.is_whole else [])

    def fall_back_to_scan(self, whole: Phrase | None, coverage: Coverage) -> None:
        """If the index is far behind, rank only those missing notes that hold the whole Query."""
        if whole and len(self.missing) > _NOTES_READ:
            holding = notes_holding(self.visible, whole.text).order_by("-id")
            found = holding.values_list("id", flat=True)[:_NOTES_READ]
            self._add([row for row in found if row in self.missing])
        if not self.is_whole:
            detail = (
                "Many notes are not in the index yet, so not all of them were ranked. "
                "`mode=exact` searches all, and `hldsearch index` shows how far the index is."
            )
            coverage.missed(Problem("not_indexed_yet", detail))

    def check_deadline(self) -> None:
        check_time(self._deadline)

    def prefetch(self, places: Sequence[Place]) -> None:
        shown = self.visible.only(*KEY_FIELDS, "subject", "body", "tags", "status")
        # The last batch may still be waiting for its turn.
        self.notes = dict(list(self.notes.items())[-2 * len(places) :])
        self.notes |= shown.in_bulk([row_at(place) for place in places])

    def note(self, place: Place) -> FleetNote | None:
        if row_at(place) not in self.notes:
            self.notes |= self.visible.without_derived().in_bulk([row_at(place)])
        return self.notes.get(row_at(place))

    def text(self, place: Place) -> RawText:
        if not (note := self.note(place)):
            return RawText(b"")
        subject, *body = note.lines()
        return RawText.of([subject, ",".join(note.tags or ()), *body])

    def _add(self, rows: list[int]) -> None:
        """Search these missing notes together with the index, as far as there is room."""
        known = {row: document for row in rows if (document := remembered(self.missing[row]))}
        unindexed = Unindexed(self._deadline)
        for note in index.texts_of([row for row in rows if row not in known]):
            unindexed.reserve(len(note.body or ""))
            document = unindexed.get(note.version, partial(documents.document_of, note))
            if not document or unindexed.room < 0:
                self.is_whole = False
                break
            known[note.row] = document
        lacking = [d for d in known.values() if d.place[0] in self._collections]
        self.searcher = with_documents(self._indexed or None, lacking)


class RankedNotes:
    """Serves one Query. Only the notes that the caller sees count, in the statistics too."""

    def __init__(self, clearance: Clearance, mirror: Mirror) -> None:
        self._clearance, self._mirror = clearance, mirror
        self._corpus: NoteCorpus | None = None

    def corpus(self) -> NoteCorpus:
        self._corpus = self._corpus or NoteCorpus(self._clearance)
        return self._corpus

    def search(self, question: Question, paging: Paging, scope: NoteScope) -> Answer[NoteHit]:
        try:
            return self._search(self.corpus(), question, paging, scope, index.trouble())
        except IndexFault as fault:
            trouble = str(fault) if isinstance(fault, EngineUnavailable) else None
        corpus = NoteCorpus(self._clearance, with_the_index=False)
        return self._search(corpus, question, paging, scope, trouble)

    def _search(
        self,
        corpus: NoteCorpus,
        question: Question,
        paging: Paging,
        scope: NoteScope,
        trouble: str | None,
    ) -> Answer[NoteHit]:
        cursor, coverage = Cursor(paging, CURSOR_KIND), notes_coverage(self._mirror)
        if corpus.missing:
            report_trouble(coverage, trouble)
        corpus.fall_back_to_scan(question.whole, coverage)
        if any(scope):
            # Only to refuse a status that no note has.
            scope.applied_to(corpus.visible)
            corpus.admitted = _condition(scope)
        ranking = Ranking(question, corpus)
        hits = partial(_hits, corpus, Highlighter(question), paging.explain)
        answer = ranked_answer(ranking, hits, cursor, paging, coverage, stopped("ranking of notes"))
        report(coverage, ranking, lambda: corpus.searcher)
        return replace(answer, tally=answer.tally and Counter(map(row_at, answer.tally)))


def _condition(scope: NoteScope) -> Condition:
    def labels(kind: str, values: Iterable[str]) -> list[Condition]:
        return [Has("labels", documents.label(kind, value)) for value in values]

    refused = labels("tag", map(fold, scope.not_tags)) + labels("status", scope.not_statuses)
    required = [*labels("tag", map(fold, scope.tags)), *map(Not, refused)]
    if scope.statuses:
        required.append(AnyOf(labels("status", scope.statuses)))
    return AllOf(required)


def _hits(
    corpus: NoteCorpus, highlighter: Highlighter, explain: bool, group: list[Ranked]
) -> Iterator[tuple[Ranked, NoteHit]]:
    for ranked in group:
        if not (note := corpus.note(ranked.place)):
            continue
        first, all_lines = max(ranked.first - LINES_BEFORE_BODY, 1), note.lines()
        lines = all_lines[first : max(ranked.last - LINES_BEFORE_BODY + 1, 0)]
        shown = highlighter.shown(lines, ranked.kind.is_exact)
        if not shown.spans:
            # As in exact search, the subject stands for a match in the subject or the tags.
            first, lines = 0, all_lines[:1]
            shown = highlighter.shown(lines, ranked.kind.is_exact)
        yield ranked, NoteHit.of(note, first, lines, shown, **rank_of(ranked, explain=explain))
