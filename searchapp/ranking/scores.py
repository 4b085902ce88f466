"""The second stage: scoring a few documents and their passages from the order of their words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from searchapp.ranking import weights
from searchapp.ranking.documents import FIRST_PASSAGE, LABEL, TITLE, Shape
from searchapp.ranking.presence import Tokens
from searchapp.ranking.weighing import Weighing
from searchapp.ranking.weights import WEIGHTS, Floats, Integers, saturated

# This counts tokens, of which stop words are none.
_NEAR = 5
# A bare heading is no better an answer for being short.
_LEAST_RELATIVE_LENGTH = 0.5
_FEW_TERMS = 4
# What a passage counts in a document whose title and path have none of the terms.
_IN_PASSING = 0.85
# A document has three fields: its title, its label, and all its passages as one.
_BODY, _FIELDS = FIRST_PASSAGE, 3


class Scores:
    """Documents go by the order of their shapes.

    A table has a row for each term, then for each pair side by side, and then for each pair near.
    """

    def __init__(self, weighing: Weighing, shapes: Sequence[Shape]) -> None:
        tokens, count, pairs = Tokens(shapes), len(weighing.terms), len(weighing.pairs)
        terms, adjacent, near = (
            slice(count),
            slice(count, count + pairs),
            slice(count + pairs, None),
        )
        self._starts = [0, *accumulate(shape.passages for shape in shapes)]
        sizes = [size for shape in shapes for size in (1, 1, shape.passages - FIRST_PASSAGE)]
        field_of = np.arange(len(sizes)).repeat(sizes)
        document_of, firsts = field_of // _FIELDS, np.array(self._starts[:-1])
        rows, passages, shares = _occurrences(tokens, weighing)

        def table(columns: Integers, width: int) -> Floats:
            counts = np.bincount(rows * width + columns, shares, (count + 2 * pairs) * width)
            return counts.astype(np.float64, copy=False).reshape(-1, width)

        in_passages = table(passages, len(field_of))
        in_fields = table(field_of[passages], len(sizes)).reshape(-1, len(shapes), _FIELDS)
        in_documents = in_fields[terms].sum(2)
        worths = [weighted.worth for weighted in weighing.terms]
        seen = (in_fields[:, :, _BODY] > 0).sum(1).tolist()
        worth, total = np.array([*worths, *_worths_of_pairs(weighing, seen)]), sum(worths)

        usual = weights.USUAL_TITLE, 1, weighing.average_length
        lengths = np.bincount(field_of, tokens.lengths, len(sizes)).reshape(-1, _FIELDS) / usual
        lengths[:, LABEL] = 1
        earned = worth[:, None, None] * saturated(in_fields, lengths)
        of_terms = earned[terms].sum(0)
        share = _summed(worth[terms], np.minimum(in_documents, 1)) / (total or 1)
        parts = {
            "document": WEIGHTS["document"] * of_terms[:, _BODY],
            "title": WEIGHTS["title"] * of_terms[:, TITLE],
            "label": WEIGHTS["label"] * of_terms[:, LABEL],
            "coverage": WEIGHTS["coverage"] * total * share**3,
            "identifier": np.zeros(len(shapes)),
            "adjacent": earned[adjacent, :, _BODY].sum(0),
            "near": earned[near, :, _BODY].sum(0),
        }

        worth[terms] *= WEIGHTS["passage"]
        lengths = np.maximum(tokens.lengths / weights.USUAL_PASSAGE, _LEAST_RELATIVE_LENGTH)
        scores = _summed(worth, saturated(in_passages, lengths))
        # A passage with nearly all of the terms, its title's included, is the likeliest answer.
        typed = [weighted.term.weight for weighted in weighing.terms]
        has = np.minimum(in_passages[terms] + in_fields[terms, :, TITLE].take(document_of, 1), 1)
        share = _summed(np.array(typed), has) / (sum(typed) or 1)
        scores += WEIGHTS["all"] * total / max(sum(typed), _FEW_TERMS) * _fourth_power(share)
        # The whole Query, but for its stop words and endings.
        in_a_row = np.minimum(in_passages[adjacent], 1).sum(0) / (pairs or 1)
        scores += WEIGHTS["phrase"] * total * _fourth_power(in_a_row)

        identifiers = [weighted for weighted in weighing.terms if weighted.presence]
        for term, holders, _, presence in identifiers:
            found = tokens.passages_at(tokens.find(term.forms[0]))
            having = list(set(document_of[found].tolist()))
            # The index counts other spellings too. If all its holders are here, we know better.
            presence *= weighing.rarity(len(having) if holders <= len(shapes) else holders)
            scores[found] += presence
            parts["identifier"][having] += presence

        # Whoever types an identifier may well be after the code that has it.
        standings = np.array([1 if identifiers else shape.standing for shape in shapes])
        is_named = in_fields[terms, :, :_BODY].any((0, 2))
        scores *= (standings * np.where(is_named, 1, _IN_PASSING))[document_of]
        scores[firsts + TITLE] = scores[firsts + LABEL] = 0
        self._passages: list[float] = scores.tolist()
        self.best_passages: list[float] = np.maximum.reduceat(scores, firsts).tolist()
        self.has_a_term: list[bool] = in_documents.any(0).tolist()
        by_document = (np.array(list(parts.values())) * standings).T.tolist()
        self.parts = [dict(zip(parts, values, strict=True)) for values in by_document]

    def passages(
        self, document: int, most: int, among: Iterable[int] | None = None
    ) -> list[tuple[int, float]]:
        """Give a document's best passages with their scores."""
        scores = self._passages[self._starts[document] : self._starts[document + 1]]
        numbers = range(FIRST_PASSAGE, len(scores)) if among is None else among
        best = sorted(numbers, key=scores.__getitem__, reverse=True)[:most]
        return [(number, scores[number]) for number in best]


def _occurrences(tokens: Tokens, weighing: Weighing) -> tuple[Integers, Integers, Floats]:
    """Give the row, the passage and the share of each term and pair that stands somewhere."""
    forms, count, pairs = weighing.forms, len(weighing.terms), len(weighing.pairs)
    found = [tokens.find(form) for form in forms]
    places = np.concatenate([np.zeros(0, np.int64), *found])
    order = places.argsort(kind="stable")
    places, form_of = places[order], np.arange(len(forms)).repeat([*map(len, found)])[order]
    owners = np.arange(count).repeat([len(w.term.forms) for w in weighing.terms])[form_of]
    passages, shares = tokens.passages_at(places), np.array([f.share for f in forms])[form_of]
    if not pairs:
        return owners, passages, shares
    # Each occurrence is held against the few that follow it. Row 0 is no pair's.
    row_of = np.zeros((count, count), np.int64)
    row_of[tuple(zip(*weighing.pairs, strict=True))] = range(count, count + pairs)
    ends = places + np.array([len(form.keys) for form in forms])[form_of]
    close = [(places[n:] - ends[:-n] < _NEAR).nonzero()[0] for n in range(1, _NEAR)]
    left = np.concatenate(close)
    right = left + np.arange(1, _NEAR).repeat([*map(len, close)])
    gaps, passage = places[right] - ends[left], passages[left]
    is_close = (gaps >= 0) & (passage == passages[right])
    forward, backward = row_of[owners[left], owners[right]], row_of[owners[right], owners[left]]
    either = np.where(forward, forward, backward)
    gaps -= (gaps == 1) & tokens.is_aside(places[right] - 1)
    adjacent, near = is_close & (forward > 0) & (gaps == 0), is_close & (either > 0)
    rows = np.concatenate([owners, forward[adjacent], either[near] + pairs])
    passages = np.concatenate([passages, passage[adjacent], passage[near]])
    return rows, passages, np.concatenate([shares, np.ones(len(rows) - len(shares))])


def _worths_of_pairs(weighing: Weighing, seen: list[int]) -> Iterator[float]:
    """Pairs are not indexed, so go by how many of these documents with the rarer word have one."""
    terms, pairings = weighing.terms, iter(seen[len(weighing.terms) :])
    for part in ("adjacent", "near"):
        for (pair, times), pairing in zip(weighing.pairs.items(), pairings, strict=False):
            rarer = min(pair, key=lambda number: terms[number].holders)
            holders = max(pairing / max(seen[rarer], 1) * terms[rarer].holders, pairing)
            weight = times * min(terms[number].term.weight for number in pair)
            yield WEIGHTS[part] * weight * weighing.rarity(holders)


def _summed(row_weights: Floats, table: Floats) -> Floats:
    # Not a matrix product, whose rounding may differ from column to column and so break ties.
    return (row_weights[:, None] * table).sum(0)  # type: ignore[no-any-return]


def _fourth_power(values: Floats) -> Floats:
    # numpy's general power is many times slower.
    return np.square(np.square(values))
