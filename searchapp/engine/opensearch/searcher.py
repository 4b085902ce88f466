"""Asking one commit of each of some indexes."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from searchapp.engine.interface import (
    FIXED_LETTERS,
    AllOf,
    AnyOf,
    Clauses,
    Condition,
    Field,
    Has,
    Match,
    Not,
    Place,
    Searcher,
    edited_at_the_start,
    key_of,
    place_of,
)
from searchapp.engine.opensearch.cluster import JSON, Cluster, Request, any_term
from searchapp.engine.opensearch.schema import Commit, stored_in, term_of
from searchapp.runtime.batching import batched

_FIRST_PLACES, _MOST_PLACES = 100, 5_000
# Each comes with its shape.
_FIRST_MATCHES, _MOST_MATCHES = 26, 400
_MOST_TERMS = 20_000
# Starting a search costs a node more than most counts do. But a search that counts several
# conditions tries all of them on each document that passes any.
_COUNTS_OF_A_SEARCH = 8


class ClusterSearcher(Searcher):
    def __init__(
        self, cluster: Cluster, commits: Sequence[Commit], without: Collection[int]
    ) -> None:
        super().__init__()
        self._cluster = cluster
        self._indexes = [commit.index for commit in commits]
        self._scope = [_any_of([commit.passing() for commit in commits])]
        self._totals: tuple[int, int] | None = None
        if without:
            versions = np.concatenate([commit.live[:, 0] for commit in commits])
            is_left_out = np.isin(versions, np.fromiter(without, "<u8"))
            # Whichever list is shorter.
            is_most = 2 * is_left_out.sum() > len(versions)
            listed = any_term("version", versions[is_left_out ^ is_most].tolist())
            self._scope.append(listed if is_most else {"bool": {"must_not": listed}})

    def totals(self) -> tuple[int, int]:
        if self._totals is None:
            lengths = self._aggregate([], {"of": {"stats": {"field": "length"}}})["of"]
            self._totals = lengths["count"], int(lengths["sum"])
        return self._totals

    def count(self, condition: Condition) -> int:
        request = self._request([_query(condition)], size=0, track_total_hits=True)
        return int(self._cluster.search([request])[0]["hits"]["total"]["value"])

    def counts(self, conditions: Sequence[Condition]) -> list[int]:
        if len(conditions) == 1:
            return [self.count(conditions[0])]
        requests = [
            self._request([_any_of(some)], size=0, aggs={"of": {"filters": {"filters": some}}})
            for some in batched(map(_query, conditions), _COUNTS_OF_A_SEARCH)
        ]
        found = (reply["aggregations"]["of"] for reply in self._cluster.search(requests))
        return [bucket["doc_count"] for counted in found for bucket in counted["buckets"]]

    def in_order(
        self, condition: Condition, start: Place | None = None, stop: Place | None = None
    ) -> Iterator[Place]:
        bounds = {name: key_of(at).hex() for name, at in (("gte", start), ("lt", stop)) if at}
        filters = [_query(condition)]
        if bounds:
            filters.append({"range": {"place": bounds}})
        request = self._request(filters, sort=["place"], stored_fields="_none_")
        for hit in self._pages(request, _FIRST_PLACES, _MOST_PLACES):
            yield place_of(bytes.fromhex(hit["sort"][0]))

    def best(self, condition: Condition, clauses: Clauses, *, scoring: bool) -> Iterator[Match]:
        earning = [{"dis_max": {"queries": [_earning(*m) for m in c]}} for c in clauses if c]
        if scoring and not earning:
            return
        order = ["_score", "tie", "version"]
        request = self._request([_query(condition)], sort=order, stored_fields=["stored"])
        request[1]["query"]["bool"] |= {"should": earning, "minimum_should_match": int(scoring)}
        for hit in self._pages(request, _FIRST_MATCHES, _MOST_MATCHES):
            score, tie, version = hit["sort"]
            yield Match(-round(score), tie, version, partial(_loaded, hit))

    def starting_with(self, field: Field, prefix: str) -> dict[str, int]:
        return self._terms(field, {"prefix": {field: prefix}}, f"{_literally(prefix)}.*")

    def perhaps_near(self, word: str, edits: int) -> dict[str, int]:
        edited, start = list(edited_at_the_start(word)), word[:FIXED_LETTERS]
        fuzzy = {"value": word, "fuzziness": edits, "prefix_length": FIXED_LETTERS}
        # Only the documents with such a spelling are gone through.
        holding: list[JSON] = [
            {"fuzzy": {"spellings": fuzzy | {"rewrite": "constant_score"}}},
            {"terms": {"spellings": edited}},
        ]
        rest = len(word) - len(start)
        as_long = f"{_literally(start)}.{{{max(rest - edits, 0)},{rest + edits}}}"
        return self._terms("spellings", _any_of(holding), as_long, edited)

    def _terms(self, field: Field, holding: JSON, *wanted: str | list[str]) -> dict[str, int]:
        """Count the terms that match a regular expression, or are in a list."""
        options = {"field": field, "size": _MOST_TERMS, "shard_size": _MOST_TERMS}
        asked = {f"of{n}": {"terms": options | {"include": some}} for n, some in enumerate(wanted)}
        found = self._aggregate([holding], asked).values()
        return {term["key"]: term["doc_count"] for terms in found for term in terms["buckets"]}

    def _aggregate(self, filters: list[JSON], asked: JSON) -> JSON:
        [reply] = self._cluster.search([self._request(filters, size=0, aggs=asked)])
        return dict(reply["aggregations"])

    def _pages(self, request: Request, size: int, most: int) -> Iterator[JSON]:
        indexes, body = request
        while True:
            [reply] = self._cluster.search([(indexes, body | {"size": size})])
            yield from (hits := reply["hits"]["hits"])
            if len(hits) < size:
                return
            body, size = body | {"search_after": hits[-1]["sort"]}, min(size * 4, most)

    def _request(self, filters: list[JSON], **options: Any) -> Request:
        query = {"bool": {"filter": [*filters, *self._scope]}}
        return self._indexes, {"query": query, "track_total_hits": False} | options


def _loaded(hit: JSON) -> tuple[Place, bytes]:
    key, stored = stored_in(hit)
    return place_of(key), stored


def _query(condition: Condition) -> JSON:
    match condition:
        case Has(field, term):
            return {"term": {field: term_of(field, term)}}
        case AllOf(members):
            return {"bool": {"filter": [_query(member) for member in members]}}
        case AnyOf(members):
            return _any_of([_query(member) for member in members])
        case Not(member):
            return {"bool": {"must_not": _query(member)}}


def _earning(condition: Condition, points: int) -> JSON:
    if isinstance(condition, Has) and condition.field == "words":
        return {"term": {"words": {"value": term_of("words", condition.term), "boost": points}}}
    return {"constant_score": {"filter": _query(condition), "boost": points}}


def _any_of(queries: list[JSON]) -> JSON:
    return {"bool": {"should": queries}} if queries else {"match_none": {}}


def _literally(text: str) -> str:
    """Escape for Lucene's regular expressions, in which a backslash and a letter is a class."""
    return "".join(c if c.isalnum() else f"\\{c}" for c in text)
