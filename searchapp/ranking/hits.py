"""Making hits of a few candidates: which of their passages are shown, and with what score."""

import heapq
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from searchapp.engine.interface import AnyOf, Condition, Has, Place
from searchapp.query.answers import Why
from searchapp.ranking.candidates import Candidate, Candidates, Phrases
from searchapp.ranking.documents import LABEL, Shape, place_label
from searchapp.ranking.question import Question
from searchapp.ranking.scores import Scores
from searchapp.ranking.weighing import Weighing

# Each further passage of a document keeps this share of its score, so that others get a turn.
_FURTHER_PASSAGE = 0.7
# A further passage that only holds words must be nearly as good as the best one.
_WORTH_SHOWING = 0.6

# Its number, its first and last line, and its score.
_Passage = tuple[int, int, int, float]


class HitClass(NamedTuple):
    """Documents with the `phrases`, and that are `named` so. They all get the `bonus`.

    With neither, they are those with any term.
    """

    why: Why
    bonus: dict[str, float]
    phrases: Phrases = ()
    named: Condition | None = None
    is_exact: bool = False


class Ranked(NamedTuple):
    """`parts` add up to `score`. `turn` tells a document's passages apart."""

    place: Place
    kind: HitClass
    score: float
    parts: dict[str, float]
    turn: int = 0
    first: int = 0
    last: int = 0
    passage: int = LABEL
    shape: Shape | None = None
    copies: Sequence[Place] = ()

    @property
    def heading(self) -> str:
        return self.shape.heading_of(self.passage) if self.shape else ""


class Runbook(NamedTuple):
    """A document that comes first: its section at `line`, or else its best passage.

    Runbooks go by `rank`, and by their scores where that is the same.
    """

    place: Place
    line: int | None
    why: Why
    rank: tuple[Any, ...]


class HitMaker:
    def __init__(self, question: Question, weighing: Weighing, candidates: Candidates) -> None:
        self._question, self._weighing, self._candidates = question, weighing, candidates
        self._corpus = candidates.corpus
        # Whether a page was passed over that has the whole Query, but commented out.
        self.has_met_a_comment = False

    def runbooks(self, runbooks: Sequence[Runbook]) -> list[Ranked]:
        wanted = AnyOf([Has("labels", place_label(runbook.place)) for runbook in runbooks])
        if not runbooks or not (batch := list(self._candidates.best(wanted))):
            return []
        scores, hits = self._scores(batch), dict[tuple[Place, int], Ranked]()
        numbers = {found.place: number for number, found in enumerate(batch)}
        ranks = sorted({runbook.rank for runbook in runbooks}, reverse=True)
        for place, line, why, rank in sorted(runbooks, key=lambda runbook: runbook.rank):
            if (number := numbers.get(place)) is None:
                continue
            kind = HitClass(why, {"alert": (10 + ranks.index(rank)) * self._weighing.bonus})
            firsts, lasts = batch[number].shape.first_and_last_lines()
            among = [min(bisect_left(lasts, line), len(lasts) - 1)] if line else None
            for n, score in scores.passages(number, 1, among):
                parts = {"passage": score} | scores.parts[number]
                hit = self._hit(batch[number], kind, (n, firsts[n], lasts[n], score), parts, n)
                hits.setdefault((place, n), hit)
        return sorted(hits.values(), key=lambda hit: (-hit.score, hit.place, hit.first))

    def rescored(self, batch: list[Candidate], kind: HitClass) -> Iterator[Ranked]:
        """A document waits under the most that it can score, until nothing better is left."""
        scores, bonus = self._scores(batch), sum(kind.bonus.values())
        earned = [sum(parts.values()) for parts in scores.parts]
        waiting: list[tuple[float, Place, int, int | Ranked]] = [
            (-(bonus + (earned[n] + scores.best_passages[n])), found.place, -1, n)
            for n, found in enumerate(batch)
        ]
        heapq.heapify(waiting)
        while waiting:
            if isinstance(item := heapq.heappop(waiting)[-1], Ranked):
                yield item
                continue
            for turn, passage in enumerate(self._chosen(batch[item], scores, item, kind)):
                repeat = (earned[item] + passage[-1]) * (_FURTHER_PASSAGE**turn - 1)
                parts = scores.parts[item] | {"passage": passage[-1], "repeat": repeat}
                hit = self._hit(batch[item], kind, passage, parts, turn)
                heapq.heappush(waiting, (-hit.score, hit.place, turn, hit))

    def estimated(self, batch: list[Candidate], kind: HitClass, scale: float) -> Iterator[Ranked]:
        """Keep the order of their points, and give one passage of each."""
        scores = self._scores(batch)
        for number, found in enumerate(batch):
            for passage in self._chosen(found, scores, number, kind)[:1]:
                yield self._hit(found, kind, passage, {"estimate": found.points * scale}, 0)

    def _scores(self, batch: list[Candidate]) -> Scores:
        self._corpus.prefetch([found.place for found in batch])
        return Scores(self._weighing, [found.shape for found in batch])

    def _hit(
        self,
        found: Candidate,
        kind: HitClass,
        passage: _Passage,
        parts: dict[str, float],
        turn: int,
    ) -> Ranked:
        (place, shape, _, version, copies), (number, first, last, _) = found, passage
        self._candidates.shown.add(version)
        score, parts = sum(kind.bonus.values()) + sum(parts.values()), kind.bonus | parts
        return Ranked(place, kind, score, parts, turn, first, last, number, shape, copies)

    def _chosen(
        self, found: Candidate, scores: Scores, number: int, kind: HitClass
    ) -> list[_Passage]:
        """Pick a document's best passages, among those with the most phrases."""
        self._corpus.check_deadline()
        shape, most = found.shape, self._corpus.passages_each
        if not kind.phrases:
            if self._question.whole and not (scores.has_a_term[number] or kind.named):
                return []
            passages = scores.passages(number, most)
            least = scores.best_passages[number] * _WORTH_SHOWING
            best = [p for p in passages if p[1] >= least] if least else passages[:1]
            return [(passage, *shape.lines_of(passage), score) for passage, score in best]
        text = self._candidates.text(found)
        by_group = [[n for p in group for n in text.lines_holding(p)] for group in kind.phrases]
        if not all(by_group):
            return []
        firsts, lasts = shape.first_and_last_lines()
        held: Counter[int] = Counter()
        for lines in by_group:
            # A blank line is in no passage, and a file may have changed since its snapshot.
            around = ((bisect_right(firsts, line) - 1, line) for line in lines)
            held.update({passage for passage, line in around if line <= lasts[passage]})
        if not held and "exact" in kind.bonus and self._question.is_in_words:
            self.has_met_a_comment = True
            return []
        if not held:
            return [(LABEL, line, line, 0) for line in by_group[0][:most]]
        fullest = max(held.values())
        best = scores.passages(number, most, sorted(p for p, n in held.items() if n == fullest))
        return [(passage, firsts[passage], lasts[passage], score) for passage, score in best]
