"""The second stage: scoring a few documents by their passages, and by words that stand together."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from searchapp.ranking import bm25
from searchapp.ranking.bm25 import Floats
from searchapp.ranking.documents import Shape
from searchapp.ranking.question import Forms, Question
from searchapp.ranking.statistics import Statistics
from searchapp.ranking.streams import Integers, Streams

# Both count words other than stop words.
_NEAR = 5
_USUAL_PASSAGE = 60
# A bare heading is no better an answer for being short.
_LEAST_RELATIVE_LENGTH = 0.5


class Closeness:
    """`parts` are by the order of the shapes."""

    def __init__(
        self,
        question: Question,
        statistics: Statistics,
        documents: Sequence[int],
        shapes: Sequence[Shape],
    ) -> None:
        self._statistics = statistics
        self._documents = documents
        self._streams = streams = Streams(shapes)
        passages = len(streams.passage_lengths)
        self._passage_lengths = np.maximum(
            streams.passage_lengths / _USUAL_PASSAGE, _LEAST_RELATIVE_LENGTH
        )
        self._document_lengths = statistics.relative_lengths[list(documents)]
        self._scores = np.zeros(passages)
        self.parts = {part: np.zeros(len(shapes)) for part in ("adjacent", "near")}
        self._words: dict[Forms, tuple[Integers, Integers]] = {}
        for forms, worth in statistics.worth.items():
            self._add_term(forms, worth)
        words = [term.forms for term in question.terms if term.is_word]
        for (first, second), times in Counter(pairwise(words)).items():
            self._add_pair(first, second, times)

    def passage_scores(self, index: int) -> Floats:
        first, end = self._streams.first_passages[index : index + 2]
        return self._scores[first:end]

    def _add_term(self, forms: Forms, worth: float) -> None:
        counts = np.zeros(len(self._scores))
        words = []
        for index, form in enumerate(forms):
            places, passages = self._streams.find(form)
            counts += np.bincount(passages, minlength=len(counts)) * (bm25.SYNONYM if index else 1)
            if not form.of_joints:
                words.append((places, passages))
        saturated = bm25.saturated(counts, self._passage_lengths)
        self._scores += bm25.WEIGHTS["passage"] * worth * saturated
        self._scores += self._statistics.presence.get(forms, 0) * (counts > 0)
        if words:
            places, passages = (np.concatenate(column) for column in zip(*words, strict=True))
            order = np.argsort(places, kind="stable")
            self._words[forms] = places[order], passages[order]

    def _add_pair(self, first: Forms, second: Forms, times: int) -> None:
        (places, passages), (others, their_passages) = self._words[first], self._words[second]
        if not len(places) or not len(others):
            return
        after = np.minimum(np.searchsorted(others, places, side="right"), len(others) - 1)
        before = np.maximum(np.searchsorted(others, places) - 1, 0)
        # Words in different passages, and so in different documents, are never close.
        ahead = (others[after] - places) * (their_passages[after] == passages)
        behind = (places - others[before]) * (their_passages[before] == passages)
        near = ((ahead > 0) & (ahead <= _NEAR)) | ((behind > 0) & (behind <= _NEAR))
        for part, paired in (("adjacent", passages[ahead == 1]), ("near", passages[near])):
            holders = self._streams.document_of_passage[paired]
            counts = np.bincount(holders, minlength=len(self._document_lengths))
            rarity = self._statistics.pair_rarity(
                first, second, int(np.count_nonzero(counts)), self._documents
            )
            weight = bm25.WEIGHTS[part] * times * rarity
            self.parts[part] += weight * bm25.saturated(counts, self._document_lengths)
            counts = np.bincount(paired, minlength=len(self._scores))
            self._scores += weight * bm25.saturated(counts, self._passage_lengths)
