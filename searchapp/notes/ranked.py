"""Ranked search of notes. The database picks the likeliest, whose words are then read here."""

from collections.abc import Sequence

from searchapp.core.answers import Answer, Problem
from searchapp.core.paging import fit
from searchapp.models.note import NoteQuerySet
from searchapp.notes.coverage import notes_coverage
from searchapp.notes.filters import filter_notes
from searchapp.notes.hits import NoteHit
from searchapp.notes.postings import NotePostings
from searchapp.notes.search import CURSOR_KIND
from searchapp.query.query import Paging
from searchapp.ranking import results
from searchapp.ranking.highlights import Highlighter
from searchapp.ranking.order import Ranked, Ranking
from searchapp.ranking.question import Question


def rank_notes(
    notes: NoteQuerySet,
    question: Question,
    paging: Paging,
    statuses: Sequence[str] = (),
    tags: Sequence[str] = (),
) -> Answer[NoteHit]:
    offset = results.offset_in(paging, CURSOR_KIND)
    coverage = notes_coverage()
    postings = NotePostings(filter_notes(notes, status=statuses, tag=tags), question, coverage)
    ranking = Ranking(question, postings, passages_each=1)
    page = results.ranked_page(ranking, paging, offset)
    highlighter = Highlighter(question)
    hits = fit(
        (_hit(postings, ranked, highlighter, paging) for _, ranked in page.items),
        paging.max_bytes,
        coverage,
    )
    missing = results.missing_terms(question, ranking)
    results.report(coverage, question, ranking.exact_match, missing)
    more = page.more or len(hits) < len(page.items)
    if not postings.is_whole and not more:
        detail = (
            f"Only the {len(postings.notes):,} likeliest notes were ranked. Add a word, a tag or a "
            "status, or use `mode=exact`, which pages through all."
        )
        coverage.missed(Problem("ranking_depth", detail))
    cursor = results.cursor_at(offset + len(hits), CURSOR_KIND) if more else None
    return Answer(hits, coverage, cursor, page.total if postings.is_whole else None)


def _hit(
    postings: NotePostings, ranked: Ranked, highlighter: Highlighter, paging: Paging
) -> NoteHit:
    note = postings.notes[ranked.document]
    first, last = postings.numbered(ranked)
    lines = note.lines()[first : last + 1]
    shown = highlighter.shown(lines, is_exact=ranked.is_exact)
    if not shown.spans:
        # As in exact search, the subject stands for a match in the subject or the tags.
        first, lines = 0, note.lines()[:1]
        shown = highlighter.shown(lines, is_exact=ranked.is_exact)
    return NoteHit.of(note, first, lines, shown, results.rank_of(ranked, explain=paging.explain))
