"""One page of ranked notes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from searchapp.core.answers import Answer, Coverage, Problem
from searchapp.core.errors import OutOfTime
from searchapp.core.paging import check_time, search_deadline, stopped
from searchapp.core.raw_text import RawText
from searchapp.core.text import Phrase, fold
from searchapp.engine.interface import AllOf, AnyOf, Condition, Document, Has, IndexFault, Place
from searchapp.engine.memory import with_documents
from searchapp.models import FleetNote
from searchapp.notes.coverage import notes_coverage
from searchapp.notes.filters import filter_notes, notes_holding
from searchapp.notes.hits import NoteHit
from searchapp.notes.ranked import index
from searchapp.notes.ranked.documents import (
    LINES_BEFORE_BODY,
    PUBLISHED,
    UNPUBLISHED,
    document_of,
    label,
    row_at,
)
from searchapp.notes.search import CURSOR_KIND
from searchapp.query.query import Paging
from searchapp.ranking.highlights import Highlighter
from searchapp.ranking.order import Corpus, Ranked, Ranking
from searchapp.ranking.question import Question
from searchapp.ranking.results import Cursor, rank_of, ranked_answer, report
from searchapp.ranking.unindexed import Unindexed, remembered

# With more notes than this missing from the index, as after a large import, a Query reads only
# those that hold all of it.
_NOTES_READ = 4_000


class NoteCorpus(Corpus):
    passages_each = 1

    def __init__(
        self, snapshot: index.Snapshot, whole: Phrase, coverage: Coverage, *, sees_all: bool
    ) -> None:
        self.notes: dict[int, FleetNote] = {}
        self.is_whole = True
        self._deadline = search_deadline()
        every = FleetNote.objects.all()
        self.visible = every if sees_all else every.filter(status=PUBLISHED)
        collections = {PUBLISHED, UNPUBLISHED} if sees_all else {PUBLISHED}
        lacking = [d for d in self._read(snapshot.missing, whole) if d.place[0] in collections]
        indexed = snapshot.view and snapshot.view.searcher(collections, snapshot.stale)
        self.searcher = with_documents(indexed or None, lacking)
        if not self.is_whole:
            detail = (
                "Many notes are not in the index yet, so not all of them were ranked. "
                "`mode=exact` searches all, and `hldsearch index` shows how far the index is."
            )
            coverage.missed(Problem("not_indexed_yet", detail))

    def check_the_time(self) -> None:
        check_time(self._deadline)

    def prefetch(self, places: Sequence[Place]) -> None:
        shown = self.visible.only("uuid", "subject", "body", "tags", "status")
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

    def _read(self, missing: dict[int, int], whole: Phrase) -> Iterator[Document]:
        rows = sorted(missing, reverse=True)
        if len(rows) > _NOTES_READ:
            holding = notes_holding(self.visible, whole.text).order_by("-id")
            found = holding.values_list("id", flat=True)[:_NOTES_READ]
            self.is_whole, rows = False, [row for row in found if row in missing]
        known = {row: document for row in rows if (document := remembered(missing[row]))}
        yield from known.values()
        unindexed = Unindexed(self._deadline)
        for note in index.texts_of(row for row in rows if row not in known):
            unindexed.reserve(len(note.body or ""))
            document = unindexed.get(note.version, partial(document_of, note))
            if not document or unindexed.room < 0:
                self.is_whole = False
                return
            yield document


def rank_notes(
    question: Question,
    paging: Paging,
    statuses: Sequence[str] = (),
    tags: Sequence[str] = (),
    *,
    sees_all: bool,
) -> Answer[NoteHit]:
    """Without `sees_all`, only published notes count, in the statistics too."""
    search = partial(_search, question, paging, statuses, tags, sees_all)
    with suppress(IndexFault):
        return search(index.manifest.snapshot())
    return search(index.manifest.snapshot(with_the_index=False))


def _search(
    question: Question,
    paging: Paging,
    statuses: Sequence[str],
    tags: Sequence[str],
    sees_all: bool,
    snapshot: index.Snapshot,
) -> Answer[NoteHit]:
    cursor, coverage = Cursor(paging.cursor, CURSOR_KIND), notes_coverage()
    corpus = NoteCorpus(snapshot, question.whole, coverage, sees_all=sees_all)
    if statuses or tags:
        # For its refusal of a status that no note has.
        filter_notes(corpus.visible, status=statuses, tag=tags)
        corpus.admitted = _filters(statuses, tags)
    ranking = Ranking(question, corpus)
    hits = partial(_hit, corpus, Highlighter(question), paging.explain)
    answer = ranked_answer(ranking, hits, cursor, paging, coverage, stopped("ranking of notes"))
    missing = []
    with suppress(OutOfTime):
        missing = ranking.missing() if corpus.is_whole else []
    report(coverage, question, ranking.exact_match, missing)
    return answer


def _filters(statuses: Sequence[str], tags: Sequence[str]) -> Condition:
    required: list[Condition] = [Has("labels", label("tag", fold(tag))) for tag in tags]
    if statuses:
        required.append(AnyOf([Has("labels", label("status", status)) for status in statuses]))
    return AllOf(required)


def _hit(
    corpus: NoteCorpus, highlighter: Highlighter, explain: bool, ranked: Ranked
) -> NoteHit | None:
    if not (note := corpus.note(ranked.place)):
        return None
    first, every = max(ranked.first - LINES_BEFORE_BODY, 1), note.lines()
    lines = every[first : max(ranked.last - LINES_BEFORE_BODY + 1, 0)]
    shown = highlighter.shown(lines, is_exact=ranked.is_exact)
    if not shown.spans:
        # As in exact search, the subject stands for a match in the subject or the tags.
        first, lines = 0, every[:1]
        shown = highlighter.shown(lines, is_exact=ranked.is_exact)
    return NoteHit.of(note, first, lines, shown, rank_of(ranked, explain=explain))
