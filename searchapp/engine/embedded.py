"""Tantivy as the engine. It runs inside each process, and needs no service."""

import math
import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import tantivy
from tantivy import Occur, Query

from searchapp.core.memory import give_back_free_memory, resident_bytes
from searchapp.engine.builds import Builds, Damaged
from searchapp.engine.interface import (
    EVERYTHING,
    AllOf,
    AnyOf,
    Clauses,
    Condition,
    Document,
    Engine,
    Field,
    Has,
    IndexFault,
    IndexNotWritten,
    Match,
    Not,
    Place,
    Points,
    Searcher,
    View,
    Writer,
)
from searchapp.engine.memory import tie_of

T = TypeVar("T")

# A word is indexed with this and a letter for its impact after it.
_IMPACT = "^"
_HEAP_BYTES = 128_000_000
_FIRST_PLACES = 24
_FIRST_MATCHES = 40
_DROPPED_VERSIONS_KEPT = 500
_TRIES = 5
_SMALL_PROCESS_BYTES = 150_000_000
_MAPPED_BYTES = 24_000_000
_SCOPES_REMEMBERED = 20
_WORDS_REMEMBERED = 300
# Typing brings up the same documents again and again, and each has to be decompressed.
_BYTES_REMEMBERED = 3_000_000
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


_SCHEMA = _schema()


def _guarded(call: Callable[..., T], *arguments: Any, **options: Any) -> T:
    try:
        return call(*arguments, **options)
    except BaseException as error:
        # A panic in Rust arrives as a BaseException of a class that cannot be imported.
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
            raise IndexFault(str(error)) from error
        raise


class Embedded(Engine):
    def __init__(self, folder: Path, name: str, index_format: str) -> None:
        self.builds = Builds(folder, name, f"{index_format}-tantivy{_format_version()}")
        self._lock = threading.Lock()
        self._opened: tuple[Path, bytes, _View] | None = None
        self._least_of_files = math.inf

    def size(self) -> int:
        return self.builds.size()

    def view(self) -> "_View":
        with self._lock:
            try:
                for _ in range(_TRIES):
                    if view := self._view():
                        return view
            except OSError as error:
                raise IndexFault(f"The index cannot be opened: {error.strerror}.") from error
            raise IndexFault("The index is being written.")

    def _view(self) -> "_View | None":
        """Give None if a writer has meanwhile made another commit, and removed files."""
        build = self.builds.newest()
        if build is None:
            raise Damaged("There is no index.")
        commit = _commit(build)
        try:
            versions = self.builds.check(build, commit)
            if self._opened and self._opened[:2] == (build, commit):
                self._unmap_if_grown(*self._opened)
                return self._opened[2]
            view = _guarded(_View, build, versions)
        except (FileNotFoundError, IndexFault) as error:
            if _commit(build) != commit:
                return None
            is_the_system = isinstance(error, IndexFault) and "os error" in str(error)
            raise (IndexFault if is_the_system or "Os {" in str(error) else Damaged)(
                error
            ) from None
        if _commit(build) != commit:
            return None
        self._opened = build, commit, view
        return view

    def _unmap_if_grown(self, build: Path, commit: bytes, view: "_View") -> None:
        """Each page of a mapped file that was once touched counts as this process's memory."""
        resident, of_files = resident_bytes()
        self._least_of_files = min(self._least_of_files, of_files)
        if resident > _SMALL_PROCESS_BYTES and of_files - self._least_of_files > _MAPPED_BYTES:
            opened = _guarded(_open, build)
            if _commit(build) == commit:
                view.go_on_with(*opened)
                give_back_free_memory()
            # Counted anew from what is left, since libraries are mapped too.
            self._least_of_files = of_files

    @contextmanager
    def writer(self) -> Iterator[tuple[View, Writer]]:
        try:
            try:
                view = self.view()
            except Damaged:
                draft, build = self.builds.start_anew()
                _guarded(tantivy.Index, _SCHEMA, str(draft))
                draft.rename(build)
                view = self.view()
            writer = _guarded(_Writer, view.index)
            try:
                yield view, writer
                writer.commit()
            finally:
                writer.close()
        except (OSError, IndexFault) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
            raise IndexNotWritten(f"The index could not be written: {cause}.") from error


def _open(build: Path) -> tuple[tantivy.Index, tantivy.Searcher]:
    index = tantivy.Index.open(str(build))
    index.config_reader("manual")
    return index, index.searcher()


def _format_version() -> str:
    return str(tantivy.__version__).rpartition("v")[2]  # type: ignore[attr-defined]


def _commit(build: Path) -> bytes:
    with suppress(FileNotFoundError), open(f"{build}/meta.json", "rb", buffering=0) as file:
        return file.read()
    return b""


class _Writer(Writer):
    def __init__(self, index: tantivy.Index) -> None:
        # Cutting text into terms takes three times as long as indexing them.
        threads = 1 + (os.cpu_count() or 1) // 8
        self._writer = index.writer(_HEAP_BYTES * threads, threads)
        self._is_changed = False

    def add(self, document: Document) -> None:
        added = tantivy.Document()
        for impact, words in document.words.items():
            ending = f"{_IMPACT}{chr(ord('A') + impact)} "
            added.add_text("words", words.replace(" ", ending) + ending)
        for field in ("grams", "spellings", "labels"):
            added.add_text(field, getattr(document, field))
        place = _key(document.place)
        added.add_text("collection", document.place[0])
        added.add_text("place", place.hex())
        added.add_unsigned("version", document.version)
        added.add_unsigned("length", document.length)
        added.add_unsigned("tie", tie_of(document.place))
        added.add_bytes("stored", len(place).to_bytes(4) + place + document.stored)
        _guarded(self._writer.add_document, added)
        self._is_changed = True

    def drop(self, versions: Iterable[int]) -> None:
        if dropped := list(versions):
            _guarded(self._writer.delete_documents_by_query, _among("version", dropped))
            self._is_changed = True

    def commit(self) -> None:
        if self._is_changed:
            _guarded(self._writer.commit)
        self._is_changed = False

    def close(self) -> None:
        """Finish merging before the lock is given up, and clear away what a killed writer left."""
        with suppress(IndexFault):
            _guarded(self._writer.garbage_collect_files)
        with suppress(IndexFault):
            _guarded(self._writer.wait_merging_threads)


class _Loaded(dict[int, tuple[Place, bytes]]):
    """What is stored of the versions that were last asked for."""

    _bytes = 0

    def keep(self, version: int, loaded: tuple[Place, bytes]) -> tuple[Place, bytes]:
        self._bytes += len(loaded[1])
        if self._bytes > _BYTES_REMEMBERED:
            self.clear()
            self._bytes = len(loaded[1])
        self[version] = loaded
        return loaded


class _View(View):
    def __init__(self, build: Path, versions: int) -> None:
        self.index, self._searcher = _open(build)
        self.collections = {name for name, _ in self._searcher.terms_with_prefix("collection", "")}
        self._searchers: dict[object, Searcher] = {}
        self._loaded = _Loaded()
        self._dropped = versions - self._searcher.num_docs
        self.is_bloated = self._dropped > _DROPPED_VERSIONS_KEPT + self._searcher.num_docs // 3

    def go_on_with(self, index: tantivy.Index, searcher: tantivy.Searcher) -> None:
        """Take the same commit, opened anew. The old one is unmapped when its last Query ends."""
        self.index, self._searcher, self._searchers = index, searcher, {}

    def versions(self, collection: str) -> set[int]:
        if not (most := self._searcher.doc_freq("collection", collection)):
            return set()
        hits = _guarded(self._searcher.search, _term("collection", collection), most).hits
        return set(_values(self._searcher, "version", hits))

    def searcher(self, collections: Collection[str], without: Collection[int] = ()) -> Searcher:
        key = frozenset(collections), frozenset(without)
        if not (searcher := self._searchers.get(key)):
            if len(self._searchers) >= _SCOPES_REMEMBERED:
                self._searchers.clear()
            searcher = self._searchers[key] = self._within(*key)
        return searcher

    def _within(self, collections: frozenset[str], without: frozenset[int]) -> Searcher:
        others = [name for name in self.collections if name not in collections]
        scope = [(Occur.MustNot, _among("version", list(without)))] if without else []
        # Whichever list is shorter.
        if len(others) > len(collections):
            scope.append((Occur.Must, _unscored(_among("collection", list(collections)))))
        elif others:
            scope.append((Occur.MustNot, _among("collection", others)))
        is_whole = not (scope or self._dropped)
        return _Searcher(self.index, self._searcher, scope, self._loaded, is_whole=is_whole)


class _Searcher(Searcher):
    def __init__(
        self,
        index: tantivy.Index,
        searcher: tantivy.Searcher,
        scope: list[tuple[Occur, Query]],
        loaded: _Loaded,
        *,
        is_whole: bool,
    ) -> None:
        super().__init__()
        self._index = index
        self._searcher = searcher
        self._scope = scope
        self._loaded = loaded
        self._terms: dict[str, list[tuple[Query, int, int]]] = {}
        # Tantivy's own counts take in dropped versions and every collection.
        self._is_whole = is_whole
        self._totals: tuple[int, int] | None = None

    def totals(self) -> tuple[int, int]:
        if self._totals is None:
            asked, every = {"of": {"stats": {"field": "length"}}}, self._in_scope(Query.all_query())
            lengths = _guarded(self._searcher.aggregate, every, asked)["of"]
            self._totals = lengths["count"], int(lengths["sum"])
        return self._totals

    def count(self, condition: Condition) -> int:
        if isinstance(condition, Has):
            if condition.field == "words":
                most = sum(count for _, _, count in self._terms_of(condition.term))
            else:
                most = self._searcher.doc_freq(condition.field, condition.term)
            if self._is_whole or not most:
                return most
        return int(self._search(self._in_scope(_unscored(self._query(condition))), 1).count)

    def in_order(
        self, condition: Condition, start: Place | None = None, stop: Place | None = None
    ) -> Iterator[Place]:
        passing = self._query(condition)
        lower = f"[{_key(start).hex()}" if start else "[*"
        upper = f"{_key(stop).hex()}}}" if stop else "*]"
        size = _FIRST_PLACES
        while True:
            query = passing
            if (lower, upper) != ("[*", "*]"):
                between = self._index.parse_query(f"place:{lower} TO {upper}")
                query = _all([passing, between])
            hits = self._search(
                self._in_scope(query), size, False, "place", order=tantivy.Order.Asc
            ).hits
            yield from (_place(bytes.fromhex(key)) for key, _ in hits)
            if len(hits) < size:
                return
            lower, size = f"{{{hits[-1][0]}", size * 4

    def best(self, condition: Condition, clauses: Clauses, *, scoring: bool) -> Iterator[Match]:
        query = _any([query for clause in clauses for query in self._scored(clause)])
        if not scoring or condition != EVERYTHING:
            required = Occur.Must, _unscored(self._query(condition))
            query = Query.boolean_query(
                [required, (Occur.Must if scoring else Occur.Should, query)]
            )
        given, size = 0, _FIRST_MATCHES
        while True:
            hits = self._search(self._in_scope(query), size, False).hits
            is_all = len(hits) < size
            # The last score may be shared by documents that did not fit.
            sure = [hit for hit in hits[given:] if is_all or hit[0] > hits[-1][0]]
            ties, versions = (_values(self._searcher, name, sure) for name in ("tie", "version"))
            scores = [-int(score) for score, _ in sure]
            for *key, number in sorted(zip(scores, ties, versions, range(len(sure)), strict=True)):
                yield Match._make((*key, partial(self._load, key[2], sure[number][1])))
            if is_all:
                return
            given, size = given + len(sure), size * 8

    def starting_with(self, field: Field, prefix: str) -> dict[str, int]:
        among = None if self._is_whole else self._in_scope(Query.all_query())
        found = _guarded(self._searcher.terms_with_prefix, field, prefix, among)
        return {word: count for word, count in found if count}

    def _search(self, *arguments: Any, **options: Any) -> Any:
        return _guarded(self._searcher.search, *arguments, **options)

    def _load(self, version: int, address: tantivy.DocAddress) -> tuple[Place, bytes]:
        if loaded := self._loaded.get(version):
            return loaded
        data: Any = _guarded(self._searcher.doc, address).get_first("stored")
        end = 4 + int.from_bytes(data[:4])
        return self._loaded.keep(version, (_place(data[4:end]), data[end:]))

    def _in_scope(self, query: Query) -> Query:
        return Query.boolean_query([(Occur.Must, query), *self._scope]) if self._scope else query

    def _terms_of(self, word: str) -> list[tuple[Query, int, int]]:
        """Give the query, impact and count of each term that stands for a word."""
        if (terms := self._terms.get(word)) is None:
            if len(self._terms) >= _WORDS_REMEMBERED:
                self._terms.clear()
            found = _guarded(self._searcher.terms_with_prefix, "words", word + _IMPACT)
            terms = [(_term("words", term), ord(term[-1]) - ord("A"), n) for term, n in found]
            self._terms[word] = terms
        return terms

    def _query(self, condition: Condition) -> Query:
        match condition:
            case Has("words", word):
                return _any([query for query, _, _ in self._terms_of(word)])
            case Has(field, term):
                return _term(field, term)
            case AllOf([]):
                return Query.all_query()
            case AllOf(members):
                return _all([self._query(member) for member in members])
            case AnyOf(members):
                return _any([self._query(member) for member in members])
            case Not(member):
                return Query.all_query().and_must_not_match(self._query(member))

    def _scored(self, clause: Iterable[Points]) -> list[Query]:
        members = [queries for member in clause if (queries := self._earning(*member))]
        flat = [query for queries in members for query in queries]
        return flat if len(members) < 2 else [Query.disjunction_max_query(flat)]

    def _earning(self, condition: Condition, points: int) -> list[Query]:
        if not (isinstance(condition, Has) and condition.field == "words"):
            return [Query.const_score_query(self._query(condition), points)]
        terms = self._terms_of(condition.term)
        return [Query.const_score_query(query, points * impact) for query, impact, _ in terms]


def _term(field: str, term: str | int) -> Query:
    return Query.term_query(_SCHEMA, field, term, "basic")


def _among(field: str, values: list[Any]) -> Query:
    if len(values) < _VALUES_WORTH_A_SET:
        return _any([_term(field, value) for value in values])
    return Query.term_set_query(_SCHEMA, field, values)


def _all(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def _any(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)


def _values(searcher: tantivy.Searcher, field: str, hits: list[Any]) -> list[Any]:
    return _guarded(searcher.fast_field_values, field, [address for _, address in hits])


def _key(place: Place) -> bytes:
    return place[0].encode() + b"\0" + place[1]


def _place(key: bytes) -> Place:
    collection, _, path = key.partition(b"\0")
    return collection.decode(), path
