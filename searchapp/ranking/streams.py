"""Finding where forms stand in several documents at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from searchapp.ranking.documents import Shape
from searchapp.ranking.question import Form
from searchapp.ranking.words import code_of

Integers = NDArray[np.int64]


class Streams:
    """The words of some documents end to end, and their joints. Passages count throughout."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        counts = [len(shape.passages) for shape in shapes]
        self.first_passages: Integers = np.cumsum([0, *counts])
        self.document_of_passage: Integers = np.repeat(np.arange(len(shapes)), counts)
        table = np.frombuffer(b"".join([shape.passages.data for shape in shapes]), "<u4")
        self._codes: list[NDArray[np.uint32]] = []
        self._ends: list[Integers] = []
        for column, streams in enumerate(
            ([s.words for s in shapes], [s.joints for s in shapes]), 2
        ):
            starts = np.cumsum([0, *map(len, streams)])
            self._codes.append(np.concatenate(streams))
            self._ends.append(table[column::4] + starts[self.document_of_passage])
        self.passage_lengths: Integers = np.diff(self._ends[0], prepend=0)

    def find(self, form: Form) -> tuple[Integers, Integers]:
        """Give the place and the passage of each occurrence."""
        codes, ends = self._codes[form.of_joints], self._ends[form.of_joints]
        places = np.flatnonzero(codes == code_of(form.keys[0]))
        passages = np.searchsorted(ends, places, side="right")
        for offset, key in enumerate(form.keys[1:], 1):
            goes_on = places + offset < ends[passages]
            goes_on[goes_on] = codes[places[goes_on] + offset] == code_of(key)
            places, passages = places[goes_on], passages[goes_on]
        return places, passages
