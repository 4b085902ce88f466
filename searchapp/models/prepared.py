"""Queries that run on every request, compiled once: building the SQL costs ten times running it."""

from typing import Any, Generic, TypeVar

from django.db.models import Expression, Model, QuerySet

M = TypeVar("M", bound=Model)


class Parameter(Expression):
    """Stands in a queryset for a value that each run gives by name."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class Prepared(Generic[M]):
    """Each `rows` asks the database anew. Only the text of the query is kept."""

    def __init__(self, queryset: QuerySet[M]) -> None:
        self._manager = queryset.model._default_manager
        self._sql, self._parameters = queryset.query.sql_with_params()

    def rows(self, **values: Any) -> list[M]:
        given = [values[p.name] if isinstance(p, Parameter) else p for p in self._parameters]
        return list(self._manager.raw(self._sql, given))
