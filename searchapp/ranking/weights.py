"""BM25, and how much each part of a score weighs. One set of weights serves every collection."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_K1 = 1.5
_B = 0.75
MOST_OF_A_TERM = _K1 + 1
WEIGHTS = {
    "document": 0.6,
    "title": 0.3,
    "label": 0.35,
    "coverage": 0.4,
    "identifier": 1.7,
    "passage": 0.4,
    "adjacent": 0.15,
    "near": 0.15,
    "phrase": 0.5,
    "all": 3.0,
}
# What a term or a form counts, beside a word as it was typed.
SHARES = {"synonym": 0.7, "respelt": 0.8, "part": 0.4, "label": 0.25, "vague": 0.3, "name": 1}
# Lengths in tokens. An impact is indexed, so it goes by a usual document, not by the average one.
USUAL_DOCUMENT = 800
USUAL_TITLE = 8
USUAL_PASSAGE = 60
# Impacts count in steps of this size.
IMPACT_STEP = 0.15


def rarity(holding: float, documents: int) -> float:
    return math.log(1 + (max(documents - holding, 0) + 0.5) / (holding + 0.5))


def is_distinctive(holding: float, documents: int) -> bool:
    return holding <= max(20, documents / 100)


def saturated(counts: Floats | Integers, relative_lengths: Floats | float) -> Floats:
    return counts * MOST_OF_A_TERM / (counts + (_K1 * (1 - _B) + _K1 * _B * relative_lengths))


def impacts(
    counts: Integers,
    length: Integers,
    in_title: Integers,
    title_length: Integers,
    in_label: Integers,
) -> Integers:
    """Estimate what each term adds to its document's score, for each unit of its rarity."""
    passage_length = length.clip(USUAL_PASSAGE / 2, 2 * USUAL_PASSAGE)
    share = np.minimum(passage_length / np.maximum(length, 1), 1)
    in_a_passage = np.minimum(counts, 1 + (counts - 1) * share)
    estimates = (
        WEIGHTS["document"] * saturated(counts, length / USUAL_DOCUMENT)
        + WEIGHTS["title"] * saturated(in_title, title_length / USUAL_TITLE)
        + WEIGHTS["label"] * saturated(in_label, 1)
        + WEIGHTS["passage"] * saturated(in_a_passage, passage_length / USUAL_PASSAGE)
    )
    return np.maximum(np.rint(estimates / IMPACT_STEP), 1).astype(np.int64)
