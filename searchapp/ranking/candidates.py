"""The first stage: the documents that may be hits, in the order of the engine's estimate."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from searchapp.engine.interface import EVERYTHING, AllOf, Clauses, Condition, Not, Place
from searchapp.ranking.corpus import Corpus
from searchapp.ranking.documents import Shape
from searchapp.ranking.presence import Tokens
from searchapp.ranking.terms import Term
from searchapp.text.matching import LoosePhrase, Phrase
from searchapp.text.raw_text import RawText

# A document needs one phrase of each group.
Phrases = Sequence[Sequence[Phrase | LoosePhrase]]


class Candidate(NamedTuple):
    place: Place
    shape: Shape
    points: int
    version: int
    copies: Sequence[Place] = ()


class Candidates:
    """Those that pass the filters, have nothing `excluded`, and have not been `shown`."""

    def __init__(
        self, corpus: Corpus, excluded: Sequence[Term | LoosePhrase], clauses: Clauses
    ) -> None:
        self.corpus, self._clauses = corpus, clauses
        # Versions, and the places of the documents that have none.
        self.shown: set[int | Place] = set()
        forms = [form for item in excluded if isinstance(item, Term) for form in item.forms]
        self._limits = [corpus.admitted, *(Not(f.condition()) for f in forms if f.is_indexed)]
        # These exclusions are beyond the engine.
        self._forms = [form for form in forms if not form.is_indexed]
        self._phrases = [item for item in excluded if isinstance(item, LoosePhrase)]
        self.need_a_look = bool(self._forms or self._phrases)

    def passing(self, *conditions: Condition) -> Condition:
        return AllOf(tuple(c for c in (*conditions, *self._limits) if c != EVERYTHING))

    def best(self, *conditions: Condition, scoring: bool = False) -> Iterator[Candidate]:
        corpus = self.corpus
        for match in corpus.searcher.best(
            self.passing(*conditions), self._clauses, scoring=scoring
        ):
            if match.version not in self.shown:
                corpus.check_deadline()
                place, stored = match.load()
                found = Candidate(place, Shape(stored), -match.minus_points, match.version)
                is_admitted = not corpus.is_narrowed or corpus.admits(place)
                if is_admitted and not (self.need_a_look and self._is_excluded(found)):
                    yield found

    def text(self, found: Candidate) -> RawText:
        if visible := found.shape.visible:
            return RawText.of(line.text for line in visible)
        return self.corpus.text(found.place)

    def holds(self, found: Candidate, phrases: Phrases) -> bool:
        return all(any(self.text(found).lines_holding(p, 1) for p in group) for group in phrases)

    def _is_excluded(self, found: Candidate) -> bool:
        return Tokens([found.shape]).has_any(self._forms) or self.holds(found, [self._phrases])
