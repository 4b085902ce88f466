"""What each term of a Query is worth among some documents, and the first stage's points for it."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from searchapp.engine.interface import AllOf, Has, Points, Searcher
from searchapp.ranking import weights
from searchapp.ranking.question import Question
from searchapp.ranking.terms import Form, Kind, Term

# The first stage counts in whole points, this many for the worthiest term and a step of impact.
_POINTS = 200
# The impact that a phrase is taken to have, since only single keys have their own.
_PHRASE_IMPACT = round(0.9 / weights.IMPACT_STEP)
# A paste is full of identifiers, few of which are what it is about.
_WORDS_FOR_A_PASTED_IDENTIFIER = 0.5


class Weighted(NamedTuple):
    """`worth` is a term's weight times its rarity. `presence` is for having its first form."""

    term: Term
    holders: int
    worth: float
    presence: float


class Weighing:
    """`terms` are the distinct ones that some document has. `pairs` numbers their neighbours."""

    def __init__(self, question: Question, searcher: Searcher) -> None:
        self.documents, length = searcher.totals()
        self.average_length = max(length, 1) / max(self.documents, 1)
        self.terms = list(self._weighted(question, searcher))
        self.forms = [form for weighted in self.terms for form in weighted.term.forms]
        self.clauses = list(self._clauses())
        numbers = {weighted.term.forms: number for number, weighted in enumerate(self.terms)}
        words = [numbers.get(term.forms) for term in question.terms if term.is_word]
        pairs = [(a, b) for a, b in pairwise(words) if a is not None and b is not None and a != b]
        self.pairs = Counter(dict.fromkeys(pairs, 1) if question.tree.is_paste else pairs)
        of_a_term = 2 * weights.MOST_OF_A_TERM * sum(weights.WEIGHTS.values())
        most = of_a_term * sum(term.weight for term in question.terms)
        most += 2 * sum(weighted.presence for weighted in self.terms)
        # More than the other parts can add up to, so that scores fall from class to class.
        self.bonus = 1 + most * self.rarity(0)

    def rarity(self, holders: float) -> float:
        return weights.rarity(holders, self.documents)

    def _weighted(self, question: Question, searcher: Searcher) -> Iterator[Weighted]:
        is_paste, alike = question.tree.is_paste, dict[tuple[Form, ...], list[Term]]()
        for term in question.terms:
            alike.setdefault(term.forms, []).append(term)
        # Having an identifier at all is worth as much as the plain words of a short question.
        words = min(max(sum(t.weight for t in question.terms if t.kind is Kind.WORD), 2), 4)
        words = _WORDS_FOR_A_PASTED_IDENTIFIER if is_paste else words
        counts = searcher.frequencies([repeats[0].condition for repeats in alike.values()])
        for repeats, holders in zip(alike.values(), counts, strict=True):
            term = max(repeats, key=lambda term: term.weight)
            # A person repeats what matters, and a machine whatever it has.
            weight = term.weight if is_paste else sum(repeat.weight for repeat in repeats)
            # The name of a product, such as PostgreSQL, is a word like any other.
            is_a_word = term.typed.isalpha() and not weights.is_distinctive(holders, self.documents)
            is_identifier = term.kind is Kind.IDENTIFIER and not is_a_word
            presence = weights.WEIGHTS["identifier"] * words if is_identifier else 0
            if holders:
                yield Weighted(term, holders, weight * self.rarity(holders), presence)

    def _clauses(self) -> Iterator[list[Points]]:
        unit = _POINTS / max((weighted.worth for weighted in self.terms), default=1)

        def points(form: Form, worth: float) -> Points:
            condition = form.condition()
            impact = 1 if isinstance(condition, Has) else _PHRASE_IMPACT
            return Points(condition, math.ceil(unit * worth * form.share) * impact)

        for term, holders, worth, presence in self.terms:
            yield [points(form, worth) for form in term.forms]
            if presence:
                # Once for the document and once for its passage.
                impact = 2 * presence * self.rarity(holders) / weights.IMPACT_STEP
                yield [Points(AllOf([term.forms[0].condition()]), math.ceil(unit * impact))]
