"""The fields of the Tantivy index, and how its queries and values are spelt."""

from collections.abc import Callable
from typing import Any, TypeVar

import tantivy
from tantivy import Occur, Query

from searchapp.engine.interface import IndexFault

T = TypeVar("T")

# A word is indexed with this and a letter for its impact after it.
IMPACT = "^"
# A set of terms is slow to start, and quick to run.
_VALUES_WORTH_A_SET = 8


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in ("grams", "words", "spellings", "labels", "collection"):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("place", fast=True, tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("version", indexed=True, fast=True)
    for field in ("tie", "length"):
        builder.add_unsigned_field(field, fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


SCHEMA = _schema()


def guarded(call: Callable[..., T], *arguments: Any, **options: Any) -> T:
    try:
        return call(*arguments, **options)
    except BaseException as error:
        # A panic in Rust arrives as a BaseException of a class that cannot be imported.
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
            raise IndexFault(str(error)) from error
        raise


def term_query(field: str, term: str | int) -> Query:
    return Query.term_query(SCHEMA, field, term, "basic")


def among(field: str, values: list[Any]) -> Query:
    if len(values) < _VALUES_WORTH_A_SET:
        return any_of([term_query(field, value) for value in values])
    return Query.term_set_query(SCHEMA, field, values)


def all_of(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def any_of(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)
