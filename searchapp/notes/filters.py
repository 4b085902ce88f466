"""The FilterSet behind every list and search of notes."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.db.models import F, OrderBy
from django_filters.filters import CharFilter, Filter
from django_filters.filterset import FilterSet

from searchapp import limits
from searchapp.errors import InvalidInput
from searchapp.models import FleetNote
from searchapp.models.note import NoteQuerySet
from searchapp.notes.matching import any_field_contains, has_tag, text_column
from searchapp.query import require_text

ORDERINGS = ("id", "subject", "status", "date_created", "date_updated")


class _TextsField(forms.Field):
    widget = forms.SelectMultiple


class _RepeatableFilter(Filter):
    field_class = _TextsField


class NoteFilter(FilterSet):
    q = CharFilter(method="holding", strip=False, max_length=limits.QUERY_CHARACTERS)
    status = _RepeatableFilter(method="with_any_status")
    tag = _RepeatableFilter(method="with_all_tags")

    def holding(self, notes: NoteQuerySet, _: str, text: str) -> NoteQuerySet:
        return notes.filter(any_field_contains(text))

    def with_any_status(self, notes: NoteQuerySet, _: str, statuses: list[str]) -> NoteQuerySet:
        # A misspelt status must not look like "no results". The Mind may have others than ours.
        for status in statuses:
            require_text("status", status)
            known = FleetNote.Status.values
            if status not in known and not self.queryset.filter(status=status).exists():
                message = f"No note has the status {status!r}. Try {', '.join(known)}."
                raise InvalidInput("status", message)
        return notes.filter(status__in=statuses)

    def with_all_tags(self, notes: NoteQuerySet, _: str, tags: list[str]) -> NoteQuerySet:
        for tag in tags:
            require_text("tag", tag)
        return notes.filter(*map(has_tag, tags))


def filter_notes(notes: NoteQuerySet, **conditions: Any) -> NoteQuerySet:
    filterset = NoteFilter(conditions, notes)
    for name, messages in filterset.errors.items():
        raise InvalidInput(name, messages[0])
    filtered: NoteQuerySet = filterset.qs
    return filtered


def in_order(notes: NoteQuerySet, ordering: Sequence[str]) -> NoteQuerySet:
    """Sort by fields, `-` for descending, with nulls as the largest values on either database."""
    terms: list[OrderBy] = []
    for term in dict.fromkeys([*ordering, "id"]):
        field = term.removeprefix("-")
        descending = term != field
        if field == "id":
            # Sorting by the primary key alone lets a page end the scan, so only add what is used.
            if FleetNote.objects.filter(id__lt=0).exists():
                terms.append(nulls_largest("uuid", descending))
            terms.append(OrderBy(F("id"), descending=descending))
            break
        terms.append(nulls_largest(text_column(field), descending))
    return notes.order_by(*terms)


def nulls_largest(column: str, descending: bool) -> OrderBy:
    return F(column).desc(nulls_first=True) if descending else F(column).asc(nulls_last=True)
