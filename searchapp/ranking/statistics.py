"""The first stage: scoring every document by how often it holds each term."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from searchapp.ranking import bm25
from searchapp.ranking.bm25 import Floats
from searchapp.ranking.corpus import Corpus
from searchapp.ranking.question import Form, Forms, Question
from searchapp.ranking.streams import Streams

# In more documents than this, a form is taken to stand wherever all of its keys do.
_DOCUMENTS_VERIFIED = 200
_FIELDS = {"document": "count", "title": "title", "label": "label"}


class Statistics:
    """`parts` are by document. `worth` is each term's weight times its rarity."""

    def __init__(self, question: Question, corpus: Corpus) -> None:
        self._corpus = corpus
        self.relative_lengths = self._relative(corpus.lengths)
        lengths: dict[str, Floats | None] = {
            "document": self.relative_lengths,
            "title": self._relative(corpus.title_lengths),
            "label": None,
        }
        self.parts = {part: np.zeros(len(corpus.present)) for part in (*_FIELDS, "identifier")}
        self._holders: dict[Forms, NDArray[np.int64]] = {}
        self.documents = 0
        self.worth: dict[Forms, float] = {}
        self.presence: dict[Forms, float] = {}
        identifiers = question.identifiers()
        self.missing: set[Forms] = set()
        for forms, weight in question.weights().items():
            holders, counts = self._counts(forms)
            self._holders[forms] = holders
            holding, self.documents = corpus.share_holding(forms, len(holders))
            if not any(map(corpus.admits, holders)):
                self.missing.add(forms)
            rarity = bm25.rarity(holding, self.documents)
            self.worth[forms] = weight * rarity
            if forms in identifiers:
                self.presence[forms] = bm25.WEIGHTS["identifier"] * identifiers[forms] * rarity
                self.parts["identifier"][holders] += self.presence[forms]
            for part, relative in lengths.items():
                saturated = bm25.saturated(
                    counts[part], 1 if relative is None else relative[holders]
                )
                self.parts[part][holders] += bm25.WEIGHTS[part] * self.worth[forms] * saturated
        self.scores: Floats = reduce(np.add, self.parts.values())

    def pair_rarity(self, first: Forms, second: Forms, paired: int, among: Sequence[int]) -> float:
        """Pairs are not indexed, so go by how many of some documents with both words pair them."""
        holds_first = np.zeros(len(self.scores), np.bool_)
        holds_first[self._holders[first]] = True
        holds_both = np.zeros_like(holds_first)
        holds_both[self._holders[second]] = holds_first[self._holders[second]]
        share = paired / max(int(holds_both[list(among)].sum()), 1)
        return bm25.rarity(share * int(np.count_nonzero(holds_both)), self.documents)

    def _relative(self, lengths: NDArray[np.int64]) -> Floats:
        present = self._corpus.present
        average = max(int(lengths[present].sum()), 1) / max(int(present.sum()), 1)
        return lengths.astype(np.float64) / average

    def _counts(self, forms: Forms) -> tuple[NDArray[np.int64], dict[str, Floats]]:
        found = [self._postings(form) for form in forms]
        documents = np.concatenate([postings["document"] for postings in found]).astype(np.int64)
        if len(forms) == 1:
            return documents, {part: found[0][field] * 1.0 for part, field in _FIELDS.items()}
        holders, places = np.unique(documents, return_inverse=True)
        shares = np.repeat([1, *[bm25.SYNONYM] * (len(forms) - 1)], [len(p) for p in found])
        every = np.concatenate(found)
        return holders, {
            part: np.bincount(places, every[field] * shares, len(holders)).astype(np.float64)
            for part, field in _FIELDS.items()
        }

    def _postings(self, form: Form) -> NDArray[np.void]:
        postings = reduce(_in_both, map(self._corpus.postings, dict.fromkeys(form.keys)))
        if len(form.keys) == 1 or not 0 < len(postings) <= _DOCUMENTS_VERIFIED:
            return postings
        shapes = self._corpus.shapes(postings["document"].tolist())
        streams = Streams([shape for shape in shapes if shape])
        holders = streams.document_of_passage[streams.find(form)[1]]
        verified = postings.copy()
        verified["count"] = np.bincount(holders, minlength=len(postings)).clip(0, 0xFFFF)
        return verified[verified["count"] > 0]


def _in_both(left: NDArray[np.void], right: NDArray[np.void]) -> NDArray[np.void]:
    _, in_left, in_right = np.intersect1d(
        left["document"], right["document"], assume_unique=True, return_indices=True
    )
    both = left[in_left]
    for field in _FIELDS.values():
        both[field] = np.minimum(both[field], right[field][in_right])
    return both
