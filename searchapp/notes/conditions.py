"""Conditions on a note's text, which mean the same on SQLite and PostgreSQL as for Sources."""

import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any, Literal

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Func, Q, TextField, Value
from django.db.models.functions import Concat, Left, Right, StrIndex
from django.db.models.lookups import Contains, Exact, GreaterThan

from searchapp.core.text import compose, fold

Placement = Literal["contains", "startswith", "endswith"]

SEARCHED_FIELDS = ("subject", "body", "tags")


class Composed(Func):
    function = "normalize"
    output_field = TextField()


class ByCodePoint(Func):
    """Text that sorts alike on both databases, whatever the server's locale."""

    template = "%(expressions)s"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template='%(expressions)s COLLATE "C"')


def add_sqlite_functions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Give SQLite PostgreSQL's `normalize`. Only queries use it, so any tool can open the file."""
    if connection.vendor == "sqlite":
        connection.connection.create_function(
            "normalize", 1, lambda text: text and compose(text), deterministic=True
        )


def text_matches(
    field: str, text: str, placement: Placement = "contains", *, ignore_case: bool = True
) -> Q:
    folded = Q(**{f"{field}_folded__{placement}": fold(text)})
    if ignore_case:
        return folded
    # The folded test goes first because it is cheaper. SQLite's LIKE cannot heed case.
    column, wanted = Composed(text_column(field)), compose(text)
    if placement == "contains":
        return folded & Q(GreaterThan(StrIndex(column, Value(wanted)), 0))
    cut = Left if placement == "startswith" else Right
    return folded & Q(Exact(cut(column, len(wanted)), Value(wanted)))


def text_column(field: str) -> str:
    """Tags are matched as one string joined by commas, as Directus matches them."""
    return "tags_text" if field == "tags" else field


def any_field_contains(text: str, fields: Iterable[str] = SEARCHED_FIELDS) -> Q:
    return reduce(operator.or_, (text_matches(field, text) for field in fields))


def has_tag(tag: str) -> Q:
    padded = Concat(Value(","), "tags_folded", Value(","), output_field=TextField())
    return text_matches("tags", tag) & Q(Contains(padded, f",{fold(tag)},"))
