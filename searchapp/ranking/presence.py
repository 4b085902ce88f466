"""Where a term truly stands, of which the index only knows that its words do."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from searchapp.engine.interface import EVERYTHING, AllOf, AnyOf, Condition, Place, Searcher
from searchapp.ranking.documents import Shape
from searchapp.ranking.lexicon import CODE_BITS, code_of
from searchapp.ranking.terms import Form, Term
from searchapp.ranking.weights import Integers
from searchapp.ranking.words import PARTICLES, Tie

# If none of this many documents with a phrase's words has the phrase, more are not looked at.
_DOCUMENTS_VERIFIED = 200
# A token's high byte holds the rest of its code, and its tie above that.
_TIE_AT = CODE_BITS - 16
_HIGH_CODE = (1 << _TIE_AT) - 1
_PARTICLES = np.array([[code_of(word)] for word in PARTICLES])


class Tokens:
    """Those of some documents end to end. Places and passages are numbered throughout."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        lows, highs, table = map(b"".join, zip(*map(Shape.arrays, shapes), strict=True))
        self._low, self._high = np.frombuffer(lows, "<u2"), np.frombuffer(highs, "u1")
        self.lengths = np.frombuffer(table, "<u4")[2::3]
        self._ends = self.lengths.cumsum(dtype=np.int64)

    def find(self, form: Form) -> Integers:
        """Give the places at which a form starts."""
        code = code_of(form.keys[0])
        places: Integers = (self._low == code & 0xFFFF).nonzero()[0]
        if len(places):
            places = places[self._high[places] & _HIGH_CODE == code >> 16]
        for offset, (key, ties) in enumerate(zip(form.keys[1:], form.ties, strict=True), 1):
            places = places[self._codes_at(places + offset) == code_of(key)]
            if not len(places):
                break
            places = places[places + offset < self._ends[self.passages_at(places)]]
            places = places[ties >> (self._high[places + offset] >> _TIE_AT) & 1 > 0]
        return places

    def has_any(self, forms: Iterable[Form]) -> bool:
        return any(len(self.find(form)) for form in forms)

    def passages_at(self, places: Integers | list[int]) -> Integers:
        return self._ends.searchsorted(places, "right")

    def is_aside(self, places: Integers) -> NDArray[np.bool_]:
        """Tell a particle, or the whole of a camelCase word, which follows its last part."""
        is_a_particle = (self._codes_at(places) == _PARTICLES).any(0)
        return np.asarray(is_a_particle | (self._high[places - 1] >> _TIE_AT == Tie.CASE.value))

    def _codes_at(self, places: Integers) -> Integers:
        low, high = self._low.take(places, mode="clip"), self._high.take(places, mode="clip")
        return np.asarray((high & _HIGH_CODE).astype(np.int64) << 16 | low)


def stands_in(
    searcher: Searcher,
    term: Term,
    among: Condition = EVERYTHING,
    admits: Callable[[Place], bool] | None = None,
) -> bool:
    if not searcher.frequency(term.condition):
        return False
    sure = AnyOf(tuple(form.condition() for form in term.forms if form.is_indexed))
    if not admits and among == EVERYTHING and any(map(searcher.frequency, sure.members)):
        return True
    if not admits and among != EVERYTHING and searcher.count(AllOf((sure, among))):
        return True
    loaded = (m.load() for m in searcher.best(AllOf((term.condition, among)), [], scoring=False))
    found = (Shape(stored) for place, stored in loaded if not admits or admits(place))
    for size in (1, _DOCUMENTS_VERIFIED):
        if (shapes := list(islice(found, size))) and Tokens(shapes).has_any(term.forms):
            return True
    return next(found, None) is not None
