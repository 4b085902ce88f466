"""BM25, and how much each part of a score weighs. One set of weights serves every collection."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_K1 = 1.5
_B = 0.75

WEIGHTS = {
    "document": 0.5,
    "title": 0.15,
    "label": 0.2,
    "identifier": 0.75,
    "passage": 0.5,
    "adjacent": 0.15,
    "near": 0.15,
}
# A synonym counts for less than the word that was typed.
SYNONYM = 0.7
MOST_OF_A_TERM = _K1 + 1


def rarity(holding: float, documents: int) -> float:
    return math.log(1 + (max(documents - holding, 0) + 0.5) / (holding + 0.5))


def saturated(counts: NDArray[Any], relative_lengths: Floats | float) -> Floats:
    damping = _K1 * (1 - _B + _B * relative_lengths)
    return np.asarray(counts * MOST_OF_A_TERM / (counts + damping), np.float64)
