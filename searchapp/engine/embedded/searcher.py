"""Asking one commit of a Tantivy index, within a scope."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Occur, Query

from searchapp.engine.embedded.schema import (
    IMPACT,
    all_of,
    among,
    any_of,
    guarded,
    term_query,
    unscored,
)
from searchapp.engine.interface import (
    EVERYTHING,
    AllOf,
    AnyOf,
    Clauses,
    Condition,
    Field,
    Has,
    Match,
    Not,
    Place,
    Points,
    Searcher,
    key_of,
    place_of,
)
from searchapp.runtime.batching import batched

_FIRST_PLACES = 24
_FIRST_MATCHES = 40
_WORDS_REMEMBERED = 300
# Typing brings up the same documents again and again, and each has to be decompressed.
_BYTES_REMEMBERED = 3_000_000
# Counting hits needs only their places, which take about 200 bytes each.
_PLACES_REMEMBERED = 60_000
# A look-up cannot be interrupted, and a tally may be given up after any of them.
_PLACES_AT_ONCE = 2_000


class Reader:
    """One commit, mapped into memory. It remembers what was lately read, whatever the scope."""

    def __init__(self, build: Path, earlier: "Reader | None" = None) -> None:
        self.index = tantivy.Index.open(str(build))
        self.index.config_reader("manual")
        self.searcher = self.index.searcher()
        self.terms_of = lru_cache(_WORDS_REMEMBERED)(partial(_terms_of, self.searcher))
        self._places: dict[int, Place] = earlier._places if earlier else {}
        self._loaded: dict[int, tuple[Place, bytes]] = {}
        self._loaded_bytes = 0

    def hits(self, query: Query, most: int | None = None) -> list[Any]:
        """Give the best, or all, as pairs of a score and an address."""
        return list(self._search(query, most or self.count(query) or 1, False).hits)

    def count(self, query: Query) -> int:
        return int(self._search(query, 1).count)

    def by_place(self, query: Query, most: int) -> list[tuple[Place, tantivy.DocAddress]]:
        hits = self._search(query, most, False, "place", order=tantivy.Order.Asc).hits
        return [(place_of(bytes.fromhex(key)), address) for key, address in hits]

    def values(self, field: str, hits: list[Any]) -> list[Any]:
        return guarded(self.searcher.fast_field_values, field, [address for _, address in hits])

    def places_of(self, versions: list[int]) -> list[Place]:
        if len(known := self._places) > _PLACES_REMEMBERED:
            known = self._places = {}
        if new := [version for version in versions if version not in known]:
            hits = self.by_place(among("version", new), self.searcher.num_docs)
            known.update(zip(self.values("version", hits), (p for p, _ in hits), strict=True))
        return [known[version] for version in versions]

    def load(self, version: int, address: tantivy.DocAddress) -> tuple[Place, bytes]:
        if not (loaded := self._loaded.get(version)):
            data: Any = guarded(self.searcher.doc, address).get_first("stored")
            self._loaded_bytes += len(data)
            if self._loaded_bytes > _BYTES_REMEMBERED:
                self._loaded, self._loaded_bytes = {}, len(data)
            end = 4 + int.from_bytes(data[:4])
            loaded = self._loaded[version] = place_of(data[4:end]), data[end:]
        return loaded

    def _search(self, *arguments: Any, **options: Any) -> Any:
        return guarded(self.searcher.search, *arguments, **options)


class EmbeddedSearcher(Searcher):
    def __init__(self, reader: Reader, scope: list[tuple[Occur, Query]], *, is_whole: bool) -> None:
        super().__init__()
        self._reader, self._scope = reader, scope
        # Tantivy's own counts take in dropped versions and every collection.
        self._is_whole = is_whole
        self._totals: tuple[int, int] | None = None

    def totals(self) -> tuple[int, int]:
        if self._totals is None:
            asked, every = {"of": {"stats": {"field": "length"}}}, self._passing(EVERYTHING)
            lengths = guarded(self._reader.searcher.aggregate, every, asked)["of"]
            self._totals = lengths["count"], int(lengths["sum"])
        return self._totals

    def count(self, condition: Condition) -> int:
        if isinstance(condition, Has):
            if condition.field == "words":
                most = sum(count for _, _, count in self._reader.terms_of(condition.term))
            else:
                most = self._reader.searcher.doc_freq(condition.field, condition.term)
            if self._is_whole or not most:
                return most
        return self._reader.count(self._passing(condition))

    def in_order(
        self, condition: Condition, start: Place | None = None, stop: Place | None = None
    ) -> Iterator[Place]:
        passing, size = self._passing(condition), _FIRST_PLACES
        lower = f"[{key_of(start).hex()}" if start else "[*"
        upper = f"{key_of(stop).hex()}}}" if stop else "*]"
        while True:
            query = passing
            if (lower, upper) != ("[*", "*]"):
                query = all_of([query, self._reader.index.parse_query(f"place:{lower} TO {upper}")])
            places = [place for place, _ in self._reader.by_place(query, size)]
            yield from places
            if len(places) < size:
                return
            lower, size = f"{{{key_of(places[-1]).hex()}", size * 4

    def places(self, condition: Condition) -> Iterator[Place]:
        for hits in batched(self._reader.hits(self._passing(condition)), _PLACES_AT_ONCE):
            yield from self._reader.places_of(self._reader.values("version", hits))

    def best(self, condition: Condition, clauses: Clauses, *, scoring: bool) -> Iterator[Match]:
        query = any_of([query for clause in clauses for query in self._scored(clause)])
        if not scoring or condition != EVERYTHING:
            required = Occur.Must, unscored(self._query(condition))
            query = Query.boolean_query(
                [required, (Occur.Must if scoring else Occur.Should, query)]
            )
        query, reader, given, size = self._in_scope(query), self._reader, 0, _FIRST_MATCHES
        while True:
            hits = reader.hits(query, size)
            is_all = len(hits) < size
            # The last score may be shared by documents that did not fit.
            sure = [hit for hit in hits[given:] if is_all or hit[0] > hits[-1][0]]
            rows = zip(
                sure, reader.values("tie", sure), reader.values("version", sure), strict=True
            )
            ranked = [(-int(score), tie, version, at) for (score, at), tie, version in rows]
            for *key, address in sorted(ranked, key=lambda row: row[:3]):
                yield Match._make((*key, partial(reader.load, key[2], address)))
            if is_all:
                return
            given, size = given + len(sure), size * 8

    def starting_with(self, field: Field, prefix: str) -> dict[str, int]:
        within = None if self._is_whole else self._passing(EVERYTHING)
        found = guarded(self._reader.searcher.terms_with_prefix, field, prefix, within)
        return {word: count for word, count in found if count}

    def _passing(self, condition: Condition) -> Query:
        return self._in_scope(unscored(self._query(condition)))

    def _in_scope(self, query: Query) -> Query:
        return Query.boolean_query([(Occur.Must, query), *self._scope]) if self._scope else query

    def _query(self, condition: Condition) -> Query:
        match condition:
            case Has("words", word):
                return any_of([query for query, _, _ in self._reader.terms_of(word)])
            case Has(field, term):
                return term_query(field, term)
            case AllOf([]):
                return Query.all_query()
            case AllOf(members):
                return all_of([self._query(member) for member in members])
            case AnyOf(members):
                return any_of([self._query(member) for member in members])
            case Not(member):
                return Query.all_query().and_must_not_match(self._query(member))

    def _scored(self, clause: Iterable[Points]) -> list[Query]:
        members = [queries for member in clause if (queries := self._earning(*member))]
        flat = [query for queries in members for query in queries]
        return flat if len(members) < 2 else [Query.disjunction_max_query(flat)]

    def _earning(self, condition: Condition, points: int) -> list[Query]:
        if not (isinstance(condition, Has) and condition.field == "words"):
            return [Query.const_score_query(self._query(condition), points)]
        terms = self._reader.terms_of(condition.term)
        return [Query.const_score_query(query, points * impact) for query, impact, _ in terms]


def _terms_of(searcher: tantivy.Searcher, word: str) -> list[tuple[Query, int, int]]:
    """Give the query, impact and count of each term that stands for a word."""
    found = guarded(searcher.terms_with_prefix, "words", word + IMPACT)
    return [(term_query("words", term), ord(term[-1]) - ord("A"), n) for term, n in found]
