"""Queries that run on every request, compiled once: building the SQL costs ten times running it."""

from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)


class Prepared(Generic[M]):
    """Each `rows` asks the database anew. Only the text of the query is kept."""

    def __init__(self, queryset: QuerySet[M]) -> None:
        self._manager = queryset.model._default_manager
        self._sql, self._parameters = queryset.query.sql_with_params()

    def rows(self, replacing: dict[Any, Any] | None = None) -> list[M]:
        """`replacing` maps the stand-in values that the queryset was made with to real ones."""
        parameters = [(replacing or {}).get(value, value) for value in self._parameters]
        return list(self._manager.raw(self._sql, parameters))
