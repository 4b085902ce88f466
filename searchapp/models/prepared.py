"""Raw SQL, and queries that are compiled once: building SQL costs ten times running it."""

from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Expression, QuerySet
from django.db.models.base import ModelState

Row = TypeVar("Row")


def run_sql(statement: str, values: Any = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall()) if cursor.description else []


def insert_rows(table: str, rows: Sequence[Sequence[Any]], on_conflict: str = "") -> None:
    marks = ", ".join([f"({', '.join(['%s'] * len(rows[0]))})"] * len(rows))
    values = [value for row in rows for value in row]
    run_sql(f"INSERT INTO {table} VALUES {marks} {on_conflict}", values)


def instance_of(model: Any, values: Iterable[tuple[str, Any]]) -> Any:
    """Make a stored row's instance as unpickling does, which is far quicker than `from_db`."""
    instance, state = model.__new__(model), ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    vars(instance).update(values, _state=state)
    return instance


class Parameter(Expression):
    """Stands in a queryset for a value that each run gives by name."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class Prepared(Generic[Row]):
    """Each `rows` asks the database anew. Only the text of the query is kept."""

    def __init__(self, queryset: QuerySet[Any, Row]) -> None:
        self._query = queryset.query
        self._compiler: Any = self._query.get_compiler(connection.alias)
        sql, parameters = self._compiler.as_sql()
        # By name, since SQLite's backend would go through the text with a regex on each run.
        names = [
            value.name if isinstance(value, Parameter) else f"p{id(self)}_{number}"
            for number, value in enumerate(parameters)
        ]
        self._sql = sql.replace("%%", "%%%%") % tuple(f"%({name})s" for name in names)
        self._parameters = dict(zip(names, parameters, strict=True))
        self._columns = [column for column, _, _ in self._compiler.select]
        self._converters = self._compiler.get_converters(self._columns)

    def rows(self, **values: Any) -> list[Row]:
        """Give instances, or the values of a `values_list`."""
        return self._converted(run_sql(self._sql, self._parameters | values))

    def _converted(self, fetched: Iterable[tuple[Any, ...]]) -> list[Any]:
        rows = self._compiler.apply_converters(fetched, self._converters)
        return list(map(self._instance if self._query.default_cols else tuple, rows))

    def _instance(self, row: list[Any]) -> Any:
        annotations = self._query.annotation_select
        names = [column.target.attname for column in self._columns[: len(row) - len(annotations)]]
        return instance_of(self._query.model, zip([*names, *annotations], row, strict=True))


def rows_together(queries: Sequence[Prepared[Any]], **values: Any) -> list[list[Any]]:
    """Run several in one statement, which saves trips to the database. Each has its own columns."""
    numbers = range(len(queries))
    parts = ", ".join(f"({n})" for n in numbers)
    joins = " ".join(
        f"LEFT JOIN (SELECT row_number() OVER () AS row_{n}, q.* FROM ({query._sql}) q) q{n} "
        f"ON part.column1 = {n}"
        for n, query in enumerate(queries)
    )
    order = ", ".join(f"row_{n}" for n in numbers)
    parameters = {name: value for query in queries for name, value in query._parameters.items()}
    statement = f"SELECT * FROM (VALUES {parts}) part {joins} ORDER BY {order}"
    rows = run_sql(statement, parameters | values)
    found, end = [], 1
    for query in queries:
        start, end = end, end + 1 + len(query._columns)
        found.append(query._converted(row[start + 1 : end] for row in rows if row[start]))
    return found
