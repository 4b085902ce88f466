"""The order of a ranked answer: passages that hold the whole Query, then those with its words.

The engine picks the best documents by an estimate. Only those are scored in full, and a file is
read only when its turn has come.
"""

import heapq
import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from searchapp.core.raw_text import RawText
from searchapp.core.text import Phrase
from searchapp.engine.interface import (
    EVERYTHING,
    AllOf,
    Condition,
    Has,
    Match,
    Place,
    Points,
    Searcher,
)
from searchapp.engine.substrings import holding
from searchapp.ranking import weights
from searchapp.ranking.documents import LABEL, Shape
from searchapp.ranking.question import Question
from searchapp.ranking.scores import Scores, Tokens, Weighted
from searchapp.ranking.terms import Form, Term

# Only the best documents of the first stage gain from the second. The rest keep their order.
RESCORED = 40
# Each further passage of a document keeps this share of its score, so that others get a turn.
_FURTHER_PASSAGE = 0.7
# A further passage that only holds words must be nearly as good as the best one.
_WORTH_SHOWING = 0.6
# The first stage counts in whole points, this many for the worthiest term and a step of impact.
_POINTS = 200
# The impact that a phrase is taken to have, since only single keys have their own.
_PHRASE_IMPACT = 9
_LEAST_IDENTIFIER_WEIGHT = 2
# If none of this many documents with a phrase's words has the phrase, more are not looked at.
_DOCUMENTS_VERIFIED = 200


class Corpus(ABC):
    """The documents that a caller may see. Statistics are of all, and hits of the `admitted`."""

    searcher: Searcher
    admitted: Condition = EVERYTHING
    # Whether `admits` may refuse anything.
    is_narrowed = False
    passages_each: int

    @abstractmethod
    def text(self, place: Place) -> RawText:
        """Give a document as it is now, which is nothing if it has gone."""

    @abstractmethod
    def check_the_time(self) -> None:
        """Raise once the deadline has passed."""

    def admits(self, place: Place) -> bool:
        """Apply the filters that `admitted` cannot express."""
        return True

    def prefetch(self, places: Sequence[Place]) -> None:  # noqa: B027
        """Hear that the texts of some documents may be wanted next."""

    def unranked(self, phrases: Sequence[Phrase]) -> Iterable[tuple[Place, int]]:
        """Give a few lines of each document that the searcher lacks, if it has all the phrases."""
        return ()


class Ranked(NamedTuple):
    """`turn` counts a document's passages from 0. `parts` add up to `score`."""

    place: Place
    turn: int
    first: int
    last: int
    is_exact: bool
    score: float
    parts: dict[str, float]
    heading: str = ""
    shape: Shape | None = None


class _Candidate(NamedTuple):
    place: Place
    shape: Shape
    points: int
    version: int


class _Class(NamedTuple):
    """Documents that hold some phrases, or with none, any term. They all get the `bonus`."""

    phrases: Sequence[Phrase]
    is_exact: bool
    bonus: dict[str, float]


class Ranking:
    """The order is the same however much of it is taken."""

    def __init__(self, question: Question, corpus: Corpus) -> None:
        self.exact_match = False
        self._question = question
        self._corpus = corpus
        self._documents, length = corpus.searcher.totals()
        self._average_length = max(length, 1) / max(self._documents, 1)
        self._terms = self._weighted(question.terms)
        numbers = {weighted.term.forms: number for number, weighted in enumerate(self._terms)}
        words = [numbers.get(term.forms) for term in question.terms if term.is_word]
        self._pairs = Counter(
            (a, b) for a, b in pairwise(words) if a is not None and b is not None and a != b
        )
        self._clauses = list(_clauses(self._terms, self._documents))
        # The versions that have been given, and the places of the documents that have none.
        self._shown: set[int | Place] = set()

    def __iter__(self) -> Iterator[Ranked]:
        question = self._question
        # More than the other parts can add up to, so that scores fall throughout the answer.
        of_a_term = 2 * weights.MOST_OF_A_TERM * sum(weights.WEIGHTS.values())
        most = of_a_term * sum(term.weight for term in question.terms)
        most += 2 * sum(weighted.presence for weighted in self._terms)
        above = 1 + most * weights.rarity(0, self._documents)
        classes = [_Class([question.whole], True, {"exact": above})]
        if question.required != [question.whole]:
            classes.append(_Class(question.required, False, {}))
        for kind in classes:
            for ranked in self._class(kind):
                self.exact_match |= ranked.is_exact
                yield ranked

    def missing(self) -> list[Term]:
        """List the terms that no admitted document has. None is, if one has the whole Query."""
        if self.exact_match:
            return []
        present = {w.term.forms for w in self._terms if self._is_admitted_somewhere(w.term)}
        return [term for term in self._question.terms if term.forms not in present]

    def _weighted(self, terms: Sequence[Term]) -> list[Weighted]:
        repeated: Counter[tuple[Form, ...]] = Counter()
        for term in terms:
            repeated[term.forms] += term.weight  # type: ignore[assignment]
        # Having an identifier at all is worth as much as all the plain words together.
        words = max(_LEAST_IDENTIFIER_WEIGHT, sum(term.weight for term in terms if term.is_word))
        weighted = []
        for forms, term in {term.forms: term for term in terms}.items():
            if holders := self._corpus.searcher.count(term.condition):
                rarity = weights.rarity(holders, self._documents)
                presence = weights.WEIGHTS["identifier"] * words * bool(term.as_written)
                weighted.append(Weighted(term, holders, repeated[forms] * rarity, presence))
        return weighted

    def _is_admitted_somewhere(self, term: Term) -> bool:
        corpus = self._corpus
        condition = AllOf([term.condition, corpus.admitted])
        is_sure = all(len(form.keys) == 1 for form in term.forms)
        if is_sure and not corpus.is_narrowed:
            return corpus.admitted == EVERYTHING or corpus.searcher.count(condition) > 0
        found = self._admitted(corpus.searcher.best(condition, [], scoring=False))
        for size in (1, _DOCUMENTS_VERIFIED):
            if not (shapes := [candidate.shape for candidate in islice(found, size)]):
                return False
            tokens = Tokens(shapes, term.forms)
            if any(len(tokens.find(form)) for form in term.forms):
                return True
        return next(found, None) is not None

    def _class(self, kind: _Class) -> Iterator[Ranked]:
        corpus = self._corpus
        required = [holding(phrase.text) for phrase in kind.phrases]
        required += [corpus.admitted] * (corpus.admitted != EVERYTHING)
        condition = AllOf(required)
        candidates: Iterator[_Candidate] = iter(())
        if not kind.phrases or corpus.searcher.count(condition):
            matches = corpus.searcher.best(condition, self._clauses, scoring=not kind.phrases)
            candidates = self._admitted(m for m in matches if m.version not in self._shown)
        if best := list(islice(candidates, RESCORED)):
            bonus, least = sum(kind.bonus.values()), math.inf
            for ranked in self._rescored(best, kind):
                least = ranked.score - bonus
                yield ranked
            # The rest follow in the order of their points, scaled to go on from the last score.
            scale = (1 if least == math.inf else least) / max(best[-1].points, 1)
            yield from self._rest(candidates, kind, scale)
        turns: Counter[Place] = Counter()
        for place, line in corpus.unranked(kind.phrases) if kind.phrases else ():
            if turns[place] or place not in self._shown:
                self._shown.add(place)
                score = sum(kind.bonus.values())
                yield Ranked(place, turns[place], line, line, kind.is_exact, score, kind.bonus)
                turns[place] += 1

    def _admitted(self, matches: Iterable[Match]) -> Iterator[_Candidate]:
        for match in matches:
            self._corpus.check_the_time()
            place, stored = match.load()
            if not self._corpus.is_narrowed or self._corpus.admits(place):
                yield _Candidate(place, Shape(stored), -match.minus_points, match.version)

    def _scores(self, candidates: list[_Candidate]) -> Scores:
        self._corpus.prefetch([candidate.place for candidate in candidates])
        shapes = [candidate.shape for candidate in candidates]
        return Scores(self._terms, self._pairs, self._documents, self._average_length, shapes)

    def _rescored(self, candidates: list[_Candidate], kind: _Class) -> Iterator[Ranked]:
        """A document waits under the most that it can score, until nothing better is left."""
        scores, bonus = self._scores(candidates), sum(kind.bonus.values())
        earned = [sum(parts) for parts in zip(*scores.parts.values(), strict=True)]
        waiting: list[tuple[float, Place, int, int | Ranked]] = [
            (-(bonus + (earned[n] + scores.best_passages[n])), candidate.place, -1, n)
            for n, candidate in enumerate(candidates)
        ]
        heapq.heapify(waiting)
        while waiting:
            found = heapq.heappop(waiting)[-1]
            if isinstance(found, Ranked):
                yield found
                continue
            parts = kind.bonus | {name: part[found] for name, part in scores.parts.items()}
            chosen = self._chosen(candidates[found], scores, found, kind.phrases)
            for turn, (passage, first, last, score) in enumerate(chosen):
                whole = earned[found] + score
                repeat = whole * (_FURTHER_PASSAGE**turn - 1)
                own = parts | {"passage": score, "repeat": repeat}
                place, shape, _, version = candidates[found]
                self._shown.add(version)
                total, heading = bonus + (whole + repeat), shape.heading_of(passage)
                ranked = Ranked(place, turn, first, last, kind.is_exact, total, own, heading, shape)
                heapq.heappush(waiting, (-total, place, turn, ranked))

    def _rest(
        self, candidates: Iterator[_Candidate], kind: _Class, scale: float
    ) -> Iterator[Ranked]:
        while batch := list(islice(candidates, RESCORED)):
            scores = self._scores(batch)
            for number, (place, shape, points, version) in enumerate(batch):
                parts = kind.bonus | {"estimate": points * scale}
                chosen = self._chosen(batch[number], scores, number, kind.phrases)
                for passage, first, last, _ in chosen[:1]:
                    self._shown.add(version)
                    score, heading = sum(parts.values()), shape.heading_of(passage)
                    yield Ranked(place, 0, first, last, kind.is_exact, score, parts, heading, shape)

    def _chosen(
        self, candidate: _Candidate, scores: Scores, number: int, phrases: Sequence[Phrase]
    ) -> list[tuple[int, int, int, float]]:
        """Pick a document's best passages, among those with the most phrases."""
        self._corpus.check_the_time()
        shape, most = candidate.shape, self._corpus.passages_each
        if not phrases:
            passages = scores.passages(number, most)
            least = passages[0][1] * _WORTH_SHOWING if passages else 0
            best = [p for p in passages if p[1] >= least and p[1] > 0] or passages[:1]
            shown = best if scores.has_a_term[number] else []
            return [(passage, *shape.lines_of(passage), score) for passage, score in shown]
        visible = shape.visible
        text = (
            RawText.of(v.text for v in visible) if visible else self._corpus.text(candidate.place)
        )
        found = [text.lines_holding(phrase) for phrase in phrases]
        if not all(found):
            return []
        firsts, lasts = shape.first_and_last_lines()
        held: Counter[int] = Counter()
        for lines in found:
            # A blank line is in no passage, and a file may have changed since its snapshot.
            around = ((bisect_right(firsts, line) - 1, line) for line in lines)
            held.update({passage for passage, line in around if line <= lasts[passage]})
        if not held:
            return [(LABEL, line, line, 0) for line in found[0][:most]]
        fullest = max(held.values())
        best = scores.passages(number, most, sorted(p for p, n in held.items() if n == fullest))
        return [(passage, firsts[passage], lasts[passage], score) for passage, score in best]


def _clauses(terms: Sequence[Weighted], documents: int) -> Iterator[list[Points]]:
    unit = _POINTS / max((weighted.worth for weighted in terms), default=1)

    def points(form: Form, worth: float) -> Points:
        condition = form.condition()
        impact = 1 if isinstance(condition, Has) else _PHRASE_IMPACT
        return Points(condition, math.ceil(unit * worth * form.share) * impact)

    for term, holders, worth, presence in terms:
        yield [points(form, worth) for form in term.forms]
        if term.as_written:
            # Once for the document and once for its passage.
            impact = 2 * presence * weights.rarity(holders, documents) / weights.IMPACT_STEP
            yield [Points(AllOf([term.as_written.condition()]), math.ceil(unit * impact))]
