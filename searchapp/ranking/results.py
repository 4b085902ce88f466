"""Cutting a page from a ranking, and what a ranked answer adds to its coverage and hits."""

import base64
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from searchapp.engine.interface import IndexFault, Searcher
from searchapp.query.answers import JSON, Answer, Coverage, Problem, R, ReadAs
from searchapp.query.paging import decode_cursor, encode_cursor, fit, invalid_cursor, until_deadline
from searchapp.query.pastes import CUT
from searchapp.query.query import Paging
from searchapp.ranking.hits import Ranked
from searchapp.ranking.order import RESCORED, Ranking
from searchapp.ranking.presence import stands_in
from searchapp.ranking.question import Question
from searchapp.ranking.terms import Kind, Term
from searchapp.runtime.errors import OutOfTime
from searchapp.text.matching import merged_spans

_IGNORED_LISTED = 20
_DIGITS = 4
# Enough for all that was rescored, since those are the hits that can move far.
_HITS_REMEMBERED = 6 * RESCORED
_FINGERPRINT_CHARACTERS = 5


def read_as(question: Question) -> ReadAs:
    tree = question.tree
    read = ReadAs(
        detail="",
        paste=tree.is_paste,
        terms=list(dict.fromkeys(t.typed for t in question.terms if t.kind is not Kind.PART)),
        required=[group[0].text for group in question.required if len(group) == 1] or None,
        either=[[p.text for p in group] for group in question.required if len(group) > 1] or None,
        excluded=[e.typed if isinstance(e, Term) else e.text for e in question.excluded] or None,
        filters=[tree.at(given.place) for given in tree.filters] or None,
        ignored=list(dict.fromkeys(question.ignored))[:_IGNORED_LISTED] or None,
        corrected=question.corrected or None,
        completed=question.completed or None,
    )
    read.detail = " ".join(_sentences(question, read))
    return read


def _sentences(question: Question, read: ReadAs) -> Iterator[str]:
    if quotes := [f'"{question.tree.at(place)}"' for place in question.tree.unquoted]:
        yield f"Searched without the quotes, since {_listed(quotes, 'and')} left nothing."
    if CUT in question.tree.text:
        yield "Read only the start and the end of this long paste."
    if count := len(question.ignored):
        yield (
            f"Ignored {count:,} timestamps and ids." if count > 1 else "Ignored 1 timestamp or id."
        )
    if question.left_out:
        yield f"Searched for its rarest words, and left out {question.left_out:,} others."
    for typed, word in (read.corrected or {}).items():
        yield f"Searched for {word} instead of {typed}."
    for typed, words in question.completed.items():
        yield f"Also read {typed} as the start of {_listed(words[:3], 'or')}."
    if read.excluded:
        yield f"Left out what has {_listed(read.excluded, 'or')}."
    if read.filters:
        yield f"Narrowed by {_listed(read.filters, 'and')}."
    for given in question.tree.as_text:
        yield f"Read {question.tree.at(given.place)} as text, since it names nothing."


def _listed(items: Iterable[str], word: str) -> str:
    *first, last = items
    return f"{', '.join(first)} {word} {last}" if first else last


def rank_of(ranked: Ranked, *, explain: bool) -> JSON:
    """Give the fields of a `Rank`."""
    parts = ranked.parts.items()
    return {
        "match": "exact" if ranked.kind.is_exact else "words",
        "score": round(ranked.score, _DIGITS),
        "heading": ranked.heading,
        "why": ranked.kind.why,
        "explain": {name: round(p, _DIGITS) for name, p in parts if p} if explain else None,
    }


class Cursor:
    """How many hits were given, and fingerprints of the last of them.

    Any change to any document shifts every score a little, so neither a score nor an offset could
    say where to go on.
    """

    def __init__(self, paging: Paging, kind: str) -> None:
        self.given, self._kind = paging.skip, kind
        self._recent: list[str] = []
        if paging.cursor is not None:
            mode, self.given = decode_cursor(paging.cursor, kind, str, int)
            mode, _, recent = mode.partition(" ")
            if mode != "ranked" or self.given < 0:
                raise invalid_cursor()
            step = _FINGERPRINT_CHARACTERS
            self._recent = [recent[at : at + step] for at in range(0, len(recent), step)]

    def unseen(self, ranking: Iterable[Ranked]) -> Iterator[Ranked]:
        recent, met = set(self._recent), 0
        # Earlier hits have no fingerprint, but stand well before most of those that have.
        is_past = self.given <= len(self._recent)
        for number, ranked in enumerate(ranking):
            is_recent = bool(recent) and _fingerprint(ranked) in recent
            met += is_recent
            is_past = is_past or 2 * met > len(recent) or number >= self.given + len(recent)
            if is_past and not is_recent:
                yield ranked

    def after(self, page: list[Ranked]) -> str:
        recent = [*self._recent, *map(_fingerprint, page[-_HITS_REMEMBERED:])][-_HITS_REMEMBERED:]
        return encode_cursor(self._kind, f"ranked {''.join(recent)}", self.given + len(page))


def _fingerprint(ranked: Ranked) -> str:
    collection, path = ranked.place
    digest = hashlib.sha256(b"%s\0%s\0%d" % (collection.encode(), path, ranked.turn)).digest()
    return base64.b64encode(digest[:6]).decode()[:_FINGERPRINT_CHARACTERS]


def ranked_answer(
    ranking: Ranking,
    hits_of: Callable[[list[Ranked]], Iterable[tuple[Ranked, R]]],
    cursor: Cursor,
    paging: Paging,
    coverage: Coverage,
    deadline_detail: str,
) -> Answer[R]:
    """Hits are made a group at a time, so that none is made far past the size limit."""
    page: list[Ranked] = []
    rest = iter(ranking)
    unseen = until_deadline(cursor.unseen(rest), coverage, deadline_detail)

    def hits() -> Iterator[R]:
        while group := list(islice(unseen, min(paging.limit - len(page), RESCORED))):
            for ranked, hit in hits_of(group):
                page.append(ranked)
                yield hit

    def after(count: int) -> str:
        return cursor.after(page[:count])

    fitting = fit(hits(), paging.max_bytes, coverage)
    more = len(fitting) < len(page) or next(unseen, None) is not None
    tally = None if more else ranking.tally
    if more and (seconds := math.inf if paging.count else paging.tally_seconds):
        with suppress(OutOfTime, IndexFault):
            ranking.count(rest, seconds)
            tally = ranking.tally
    if paging.count and tally is None:
        coverage.missed_deadline(deadline_detail)
    is_late = coverage.has("deadline")
    following = after(len(fitting)) if fitting and (more or is_late) else None
    is_counted = not is_late and (paging.count or not (more or cursor.given))
    count = ranking.tally.total() if is_counted else None
    return Answer(fitting, coverage, following, count, None if is_late else tally, after)


def report(coverage: Coverage, ranking: Ranking, unfiltered: Callable[[], Searcher]) -> None:
    """`unfiltered` gives all of the layer that the caller may see, whatever the filters."""
    question, missing, outside = ranking.question, [], []
    with suppress(OutOfTime):
        missing = ranking.missing()
        searchers = [unfiltered(), *question.elsewhere] if missing else []
        outside = [term for term in missing if any(stands_in(s, term) for s in searchers)]
    nowhere = _named(question, [term for term in missing if term not in outside])
    coverage.exact_match = ranking.exact_match
    coverage.missing_terms = list(dict.fromkeys([*nowhere, *question.corrected]))
    coverage.outside_filter = _named(question, outside)
    coverage.synonyms = question.synonyms
    coverage.did_you_mean = question.mended
    coverage.read_as = read_as(question)


def report_trouble(coverage: Coverage, trouble: str | None) -> None:
    """Say that the service which holds the index has failed."""
    if trouble:
        detail = f"{trouble} Ranked results may be missing. `mode=exact` searches everything."
        coverage.missed(Problem("index_unavailable", detail))


def _named(question: Question, terms: Iterable[Term]) -> list[str]:
    """Overlapping terms are named as one: the pairs of a Chinese word, or a compound's parts."""
    places = merged_spans(term.place for term in terms)
    return list(dict.fromkeys(map(question.tree.at, places)))
