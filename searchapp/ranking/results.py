"""Cutting a page from a ranking, and what a ranked answer adds to its coverage and hits."""

from collections.abc import Iterable
from itertools import groupby

from searchapp.core.answers import Coverage, Rank
from searchapp.core.paging import Page, decode_cursor, encode_cursor, invalid_cursor, take_page
from searchapp.query.query import Paging
from searchapp.ranking.order import Ranked, Ranking
from searchapp.ranking.question import Question, Term

_DIGITS = 4


def rank_of(ranked: Ranked, *, explain: bool) -> Rank:
    parts = {name: round(part, _DIGITS) for name, part in ranked.parts.items() if part}
    return Rank(
        match="exact" if ranked.is_exact else "words",
        score=round(ranked.score, _DIGITS),
        heading=ranked.heading,
        explain=parts if explain else None,
    )


def offset_in(paging: Paging, kind: str) -> int:
    if paging.cursor is None:
        return 0
    mode, offset = decode_cursor(paging.cursor, kind, str, int)
    if mode != "ranked" or offset < 0:
        raise invalid_cursor()
    return int(offset)


def cursor_at(offset: int, kind: str) -> str:
    return encode_cursor(kind, "ranked", offset)


def ranked_page(ranking: Iterable[Ranked], paging: Paging, offset: int) -> Page[tuple[int, Ranked]]:
    """Give each passage with the offset of the one after it."""
    seen = (lambda item: item[0] <= offset) if offset else None
    return take_page(enumerate(ranking, 1), paging.limit, count=paging.count, seen=seen)


def missing_terms(question: Question, ranking: Ranking) -> list[Term]:
    """What stands somewhere as a part of the whole Query is not missing."""
    if ranking.exact_match:
        return []
    return [term for term in question.terms if term.forms in ranking.statistics.missing]


def report(coverage: Coverage, question: Question, exact_match: bool, missing: list[Term]) -> None:
    coverage.exact_match = exact_match
    coverage.missing_terms = _named(question, missing)
    coverage.synonyms = question.synonyms


def _named(question: Question, missing: Iterable[Term]) -> list[str]:
    """Overlapping terms are named as one: the pairs of a Chinese word, or a compound's parts."""
    covered = {index for term in missing for index in range(*term.place)}
    runs = groupby(enumerate(question.text), lambda item: item[0] in covered)
    named = ("".join(character for _, character in run) for inside, run in runs if inside)
    return list(dict.fromkeys(named))
