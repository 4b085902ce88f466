"""The order of a ranked answer: passages that hold the whole Query, then those with its words."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from searchapp.core.text import Phrase
from searchapp.formats.outline import heading_path
from searchapp.ranking import bm25
from searchapp.ranking.closeness import Closeness
from searchapp.ranking.corpus import Corpus, LinesHolding
from searchapp.ranking.documents import Shape
from searchapp.ranking.question import Question
from searchapp.ranking.statistics import Statistics

# Only the best documents of the first stage gain from the second. The rest keep their order.
RESCORED = 40
# Each further passage of a document keeps this share of its score, so that others get a turn.
_FURTHER_PASSAGE = 0.7
# A further passage that only holds words must be nearly as good as the best one.
_WORTH_SHOWING = 0.6

_Held = tuple[int, LinesHolding]


@dataclass(frozen=True)
class Ranked:
    """`parts` add up to `score`."""

    document: int
    first: int
    last: int
    is_exact: bool
    parts: dict[str, float]
    shape: Shape | None = field(repr=False)

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    @property
    def heading(self) -> str:
        return heading_path(self.shape.headings, self.last) if self.shape else ""


class Ranking:
    """The order is the same however much of it is taken."""

    def __init__(self, question: Question, corpus: Corpus, passages_each: int) -> None:
        self.statistics = Statistics(question, corpus)
        self.exact_match = False
        self._question = question
        self._corpus = corpus
        self._passages_each = passages_each
        # More than the other parts can add up to, so that scores fall throughout the answer.
        rarest = bm25.rarity(0, self.statistics.documents)
        most = 2 * bm25.MOST_OF_A_TERM * sum(bm25.WEIGHTS.values()) * rarest * len(question.terms)
        self._for_exact = 1 + most + 2 * sum(self.statistics.presence.values())

    def __iter__(self) -> Iterator[Ranked]:
        question, corpus = self._question, self._corpus
        others = self.statistics.scores > 0
        shown: set[int] = set()
        for ranked in self._class(corpus.may_hold([question.whole]), [question.whole], True):
            self.exact_match = True
            shown.add(ranked.document)
            yield ranked
        if question.required == [question.whole]:
            return
        if question.required:
            others = corpus.may_hold(question.required)
        others[list(shown)] = False
        yield from self._class(others, question.required, False)

    def _class(
        self, candidates: NDArray[np.bool_], phrases: Sequence[Phrase], is_exact: bool
    ) -> Iterator[Ranked]:
        documents = filter(self._corpus.admits, self._best_first(candidates))
        held: Iterator[_Held] = ((document, []) for document in documents)
        if phrases:
            held = self._corpus.holding(phrases, documents, RESCORED)
        best = sorted(
            self._passages(list(islice(held, RESCORED)), is_exact, rescored=True),
            key=lambda ranked: (
                -ranked.score,
                self._corpus.tie_break(ranked.document),
                ranked.first,
            ),
        )
        # Nothing further down can beat these, so a first page seldom has to look there.
        floor = min((self._first_stage(ranked.document, is_exact) for ranked in best), default=0)
        sure = [ranked for ranked in best if ranked.score >= floor]
        yield from sure
        rest = self._rest(held, is_exact)
        yield from heapq.merge(best[len(sure) :], rest, key=lambda ranked: -ranked.score)

    def _rest(self, held: Iterator[_Held], is_exact: bool) -> Iterator[Ranked]:
        while batch := list(islice(held, RESCORED)):
            yield from self._passages(batch, is_exact, rescored=False)

    def _best_first(self, candidates: NDArray[np.bool_]) -> Iterator[int]:
        scores = self.statistics.scores
        documents = np.flatnonzero(candidates)
        ordered = documents[np.argsort(-scores[documents], kind="stable")]
        ends = np.flatnonzero(np.diff(scores[ordered], append=-1)) + 1
        for start, end in pairwise([0, *ends.tolist()]):
            if end - start == 1:
                yield int(ordered[start])
            else:
                yield from self._corpus.in_order(ordered[start:end])

    def _first_stage(self, document: int, is_exact: bool) -> float:
        return sum(self._first_parts(document, is_exact).values())

    def _first_parts(self, document: int, is_exact: bool) -> dict[str, float]:
        parts = {name: float(scores[document]) for name, scores in self.statistics.parts.items()}
        return {"exact": self._for_exact * is_exact} | parts

    def _passages(self, held: list[_Held], is_exact: bool, *, rescored: bool) -> Iterator[Ranked]:
        shapes = self._corpus.shapes([document for document, _ in held])
        known = {
            document: shape for (document, _), shape in zip(held, shapes, strict=True) if shape
        }
        if known:
            closeness = Closeness(self._question, self.statistics, list(known), [*known.values()])
        indexes = {document: index for index, document in enumerate(known)}
        for (document, lines), shape in zip(held, shapes, strict=True):
            parts = self._first_parts(document, is_exact)
            chosen: list[tuple[int, int, float]] = []
            if shape:
                index = indexes[document]
                chosen = _chosen(shape, closeness.passage_scores(index), lines, self._passages_each)
                if rescored:
                    parts |= {name: float(each[index]) for name, each in closeness.parts.items()}
            if not chosen and lines:
                chosen = [(line, line, 0) for line in lines[0][: self._passages_each]]
            for turn, (first, last, score) in enumerate(chosen if rescored else chosen[:1]):
                own = parts | {"passage": score} if rescored else parts
                if turn:
                    earned = sum(own.values()) - own["exact"]
                    own = own | {"repeat": earned * (_FURTHER_PASSAGE**turn - 1)}
                yield Ranked(document, first, last, is_exact, own, shape)


def _chosen(
    shape: Shape, scores: bm25.Floats, lines: LinesHolding, most: int
) -> list[tuple[int, int, float]]:
    """Pick a document's best passages, of those that hold the most phrases if any are sought."""
    if not len(scores):
        return []
    if lines:
        holds = sum(_holds_one_of(shape, numbers) for numbers in lines)
        eligible = np.flatnonzero((holds == np.max(holds)) & (holds > 0))
    else:
        eligible = np.flatnonzero((scores > 0) & (scores >= scores.max() * _WORTH_SHOWING))
    best: Iterable[int] = eligible[np.argsort(-scores[eligible], kind="stable")[:most]].tolist()
    firsts, lasts = shape.passages["first"], shape.passages["last"]
    return [(int(firsts[index]), int(lasts[index]), float(scores[index])) for index in best]


def _holds_one_of(shape: Shape, lines: list[int]) -> NDArray[np.int64]:
    before = np.searchsorted(lines, shape.passages["first"])
    return (np.searchsorted(lines, shape.passages["last"], side="right") > before).astype(np.int64)
