"""BM25, and how much each part of a score weighs. One set of weights serves every collection."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
N = TypeVar("N", float, Floats)

_K1 = 1.5
_B = 0.75
MOST_OF_A_TERM = _K1 + 1
WEIGHTS = {
    "document": 0.5,
    "title": 0.15,
    "label": 0.2,
    "identifier": 1.25,
    "passage": 0.5,
    "adjacent": 0.15,
    "near": 0.15,
}
# Lengths in tokens. An impact is indexed, so it goes by a usual document, not by the average one.
USUAL_DOCUMENT = 800
USUAL_TITLE = 6
USUAL_PASSAGE = 60
# Impacts count in steps of this size.
IMPACT_STEP = 0.1


def rarity(holding: float, documents: int) -> float:
    return math.log(1 + (max(documents - holding, 0) + 0.5) / (holding + 0.5))


def saturated(counts: N, relative_lengths: N | float) -> N:
    return counts * MOST_OF_A_TERM / (counts + _K1 * (1 - _B + _B * relative_lengths))


def impact(count: int, length: int, in_title: int, title_length: int, in_label: int) -> int:
    """Estimate what a term adds to a document's score, for each unit of its rarity."""
    estimate = (
        WEIGHTS["document"] * saturated(float(count), length / USUAL_DOCUMENT)
        + WEIGHTS["title"] * saturated(float(in_title), title_length / USUAL_TITLE)
        + WEIGHTS["label"] * saturated(float(in_label), 1)
        + WEIGHTS["passage"] * (count > 0)
    )
    return max(round(estimate / IMPACT_STEP), 1)
