"""Asking the trigram index which notes are likeliest to answer a ranked Query.

It knows substrings, not words, so a stem is sought by the letters that all its words begin with.
"""

import operator
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from django.db.models import Q

from searchapp.core import limits
from searchapp.core.trigrams import Required, all_of, any_of
from searchapp.models import FleetNote
from searchapp.models.note import NoteQuerySet
from searchapp.notes import index
from searchapp.notes.conditions import any_field_contains
from searchapp.ranking import bm25
from searchapp.ranking.question import Form, Question

_NOTES_OF_A_TERM = 1_000
_BATCH_NOTES = 100
_PIECES_OF_A_FORM = 4


class _Condition(NamedTuple):
    filter: Q
    required: Required


class NoteCandidates:
    """`is_whole` tells that no note which might match was left out."""

    def __init__(self, notes: NoteQuerySet, question: Question, deadline: float) -> None:
        self.total = notes.count()
        self.holders: dict[tuple[Form, ...], int] = {}
        self.is_whole, self.timed_out = True, False
        self._notes = notes
        self._deadline = deadline
        if self.total <= limits.RANKED_NOTES:
            self._ids = list(notes.order_by("id").values_list("id", flat=True))
            return
        quoted = [_holding(phrase.text) for phrase in question.required]
        exact = self._newest(_holding(question.whole.text))
        scores: defaultdict[int, float] = defaultdict(float)
        # The word as typed too, since a few stems are irregular: dying is die.
        terms = {t.forms: _any([*map(_form, t.forms), _holding(t.typed)]) for t in question.terms}
        for forms, weight in question.weights().items():
            found = self._newest(_all([terms[forms], *quoted]))
            self.holders[forms] = self._estimate(found)
            for row in found:
                scores[row] += weight * bm25.rarity(self.holders[forms], self.total)
        if quoted:
            scores |= {row: scores.get(row, 0) for row in self._newest(_all(quoted))}
        # An older note may be on no common term's list, although it holds every term.
        if not self.is_whole and len(terms) > 1:
            best = max(scores.values(), default=0) + 1
            scores |= dict.fromkeys(self._newest(_all([*terms.values(), *quoted])), best)
        ordered = sorted(scores, key=lambda row: (-scores[row], -row))
        exact.sort(key=lambda row: -scores.get(row, 0))
        most = limits.RANKED_NOTES
        self.is_whole &= max(len(exact), len(ordered)) <= most
        self._ids = list(dict.fromkeys([*exact[:most], *ordered[:most]]))

    def notes(self) -> Iterator[FleetNote]:
        shown = FleetNote.objects.only("uuid", "subject", "body", "tags", "status")
        for start in range(0, len(self._ids), _BATCH_NOTES):
            batch = self._ids[start : start + _BATCH_NOTES]
            found = shown.in_bulk(batch)
            yield from (found[row] for row in batch if row in found)

    def _newest(self, condition: _Condition) -> list[int]:
        self.timed_out |= time.monotonic() >= self._deadline
        if self.timed_out:
            return []
        holding = self._notes.filter(condition.filter)
        newest = index.narrowed_by_id(holding, condition.required, descending=True)
        found = list(newest.values_list("id", flat=True)[:_NOTES_OF_A_TERM])
        self.is_whole &= len(found) < _NOTES_OF_A_TERM
        return found

    def _estimate(self, newest: list[int]) -> int:
        """Counting a common term would read most notes, so its share of the newest stands in."""
        if len(newest) < _NOTES_OF_A_TERM:
            return len(newest)
        return self.total * len(newest) // max(self._notes.filter(id__gte=newest[-1]).count(), 1)


def _form(form: Form) -> _Condition:
    return _all(map(_holding, form.pieces()[:_PIECES_OF_A_FORM]))


def _holding(text: str) -> _Condition:
    return _Condition(any_field_contains(text), index.holding(text))


def _all(conditions: Iterable[_Condition]) -> _Condition:
    filters, required = zip(*list(conditions)[: limits.FILTER_CONDITIONS // 10], strict=True)
    return _Condition(reduce(operator.and_, filters), all_of(required))


def _any(conditions: Iterable[_Condition]) -> _Condition:
    filters, required = zip(*conditions, strict=True)
    return _Condition(reduce(operator.or_, filters), any_of(required))
