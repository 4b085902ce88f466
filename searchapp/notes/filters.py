"""The conditions and the FilterSet behind every list and search of notes."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import takewhile
from typing import Any, NamedTuple

from django import forms
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import F, Func, OrderBy, Q, TextField, Value
from django.db.models.functions import Collate, Concat, Left, Right, StrIndex
from django.db.models.lookups import Contains, Exact, GreaterThan
from django_filters.filters import CharFilter, Filter
from django_filters.filterset import FilterSet

from searchapp.models import FleetNote
from searchapp.models.note import KEY_FIELDS, TEXT_FIELDS, NoteQuerySet
from searchapp.notes.trigram_index import matching, matching_by_id
from searchapp.query.query import require_text
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.text.matching import compose, fold


class Composed(Func):
    function = "normalize"
    output_field = TextField()


def by_code_point(column: str) -> Collate:
    """Give text that sorts alike on both databases, whatever the server's locale."""
    return Collate(column, "C" if connection.vendor == "postgresql" else "BINARY")


def add_sqlite_functions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Give SQLite PostgreSQL's `normalize`. Only queries use it, so any tool can open the file."""
    if connection.vendor == "sqlite":
        connection.connection.create_function(
            "normalize", 1, lambda text: text and compose(text), deterministic=True
        )


def text_matches(field: str, text: str, lookup: str = "contains", *, ignore_case: bool = True) -> Q:
    folded = Q(**{f"{field}_folded__{lookup}": fold(text)})
    if ignore_case:
        return folded
    # The folded test goes first because it is cheaper. SQLite's LIKE cannot heed case.
    column, wanted = Composed(text_column(field)), compose(text)
    if lookup == "contains":
        return folded & Q(GreaterThan(StrIndex(column, Value(wanted)), 0))
    cut = Left if lookup == "startswith" else Right
    return folded & Q(Exact(cut(column, len(wanted)), Value(wanted)))


def text_column(field: str) -> str:
    """Tags are matched as one string joined by commas, as Directus matches them."""
    return "tags_text" if field == "tags" else field


def any_field_contains(text: str, fields: Iterable[str] = ("subject", "body", "tags")) -> Q:
    return reduce(operator.or_, (text_matches(field, text) for field in fields))


def has_tag(tag: str) -> Q:
    padded = Concat(Value(","), "tags_folded", Value(","), output_field=TextField())
    return text_matches("tags", tag) & Q(Contains(padded, f",{fold(tag)},"))


def notes_holding(notes: NoteQuerySet, text: str) -> NoteQuerySet:
    return matching(notes, any_field_contains(text))


class NoteFilter(FilterSet):
    q = CharFilter(method="holding", strip=False, max_length=limits.QUERY_CHARACTERS)
    status = Filter(method="with_any_status", widget=forms.SelectMultiple)
    tag = Filter(method="with_all_tags", widget=forms.SelectMultiple)

    def holding(self, notes: NoteQuerySet, _: str, text: str) -> NoteQuerySet:
        return notes_holding(notes, text)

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


class NoteScope(NamedTuple):
    """Notes with any of the `statuses` and all of the `tags`, and with none of the others."""

    statuses: Sequence[str] = ()
    tags: Sequence[str] = ()
    not_statuses: Sequence[str] = ()
    not_tags: Sequence[str] = ()

    def applied_to(self, notes: NoteQuerySet) -> NoteQuerySet:
        if not any(self):
            return notes
        notes = filter_notes(notes, status=self.statuses, tag=self.tags)
        for tag in self.not_tags:
            notes = notes.exclude(id__in=FleetNote.objects.filter(has_tag(tag)).values("id"))
        return notes.exclude(status__in=self.not_statuses)


def in_order(notes: NoteQuerySet, ordering: Sequence[str], *conditions: Q) -> NoteQuerySet:
    """Sort the notes that meet the conditions by fields, with `-` for descending."""
    fields = list(takewhile(lambda term: term not in ("id", "-id"), ordering))
    sign = "-" if [*ordering, "id"][len(fields)] == "-id" else ""
    # Sorting by the primary key alone lets a page end the scan, so add only what is in use.
    if FleetNote.objects.filter(id__lt=0).exists():
        fields += [sign + name for name in KEY_FIELDS]
    if not fields:
        return matching_by_id(notes, Q(*conditions), sign)
    return matching(notes, Q(*conditions)).order_by(*map(_sort_key, fields), f"{sign}id")


def _sort_key(term: str) -> OrderBy:
    field = term.removeprefix("-")
    column = f"{field}_folded" if field in TEXT_FIELDS else field
    value = by_code_point(column) if field in (*TEXT_FIELDS, "text_key") else F(column)
    return value.asc(nulls_last=True) if term == field else value.desc(nulls_first=True)
