"""Scoring a mode of search against an Evaluation Set, by distinct Source."""

import json
import math
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

from searchapp.access.callers import OPERATOR
from searchapp.access.context import Context
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.operations.search import run_search, search_of
from searchapp.query.answers import JSON, Fit
from searchapp.query.parameters import SourceSearchParameters
from searchapp.query.query import Mode
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput, NotFound
from searchapp.sources.read import open_source
from searchapp.sources.results import SourceHit
from searchapp.text.matching import Phrase, fold

_RANKED = 10
_TOP = 5
_PAGES = 20


@dataclass(frozen=True)
class Case:
    """`place` names it in its file. No `sources` means that nothing should fit."""

    place: str
    query: str
    sources: list[str]
    evidence: str | None
    heading: str | None
    kind: str | None


def read_cases(text: str) -> list[Case]:
    """Read JSON Lines or a JSON list."""
    cases = [_case(place, value) for place, value in _values(text)]
    if not cases:
        raise InvalidInput("set", "It holds no Query.")
    return cases


def _values(text: str) -> Iterator[tuple[str, Any]]:
    if text.lstrip().startswith("["):
        yield from ((f"Item {n}", value) for n, value in enumerate(_parsed(text, 0), 1))
        return
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip():
            yield f"Line {number}", _parsed(line, number - 1)


def _parsed(text: str, lines_before: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        message = f"Line {lines_before + error.lineno} is not JSON: {error.msg}."
        raise InvalidInput("set", message) from None
    except RecursionError:
        raise InvalidInput("set", f"Line {lines_before + 1} is nested too deeply.") from None


def _case(place: str, value: Any) -> Case:
    if not isinstance(value, dict) or not isinstance(value.get("query"), str):
        raise InvalidInput("set", f"{place} must be an object with a `query` that is text.")
    sources = value.get("expected_sources")
    if not isinstance(sources, list) or not all(isinstance(path, str) for path in sources):
        raise InvalidInput("set", f"{place} needs `expected_sources`, a list of paths.")
    texts = []
    for field in ("expected_evidence", "expected_heading"):
        for name in value.keys() - {field}:
            if name.startswith(field[: len("expected_ev")]):
                raise InvalidInput("set", f"{place} has `{name}`, which should be `{field}`.")
        if not isinstance(text := value.get(field), str | None):
            raise InvalidInput("set", f"{place} has an `{field}` that is not text.")
        texts.append(text if text and text.strip() else None)
    if not isinstance(kind := value.get("kind"), str | int | None):
        raise InvalidInput("set", f"{place} has a `kind` that is not text.")
    evidence, heading = texts
    kind = None if kind in (None, "") else str(kind)
    return Case(place, value["query"], sources, evidence, heading, kind)


@dataclass(frozen=True)
class Outcome:
    """`absent` are expected paths that are no Source. `problems` say what was not searched."""

    case: Case
    expected: list[str]
    absent: list[str]
    found: dict[str, SourceHit]
    fit: Fit | None
    evidence_found: bool | None
    problems: list[str]

    def is_right(self, within: int) -> bool:
        """Only a ranked answer has a fit, and only its hits have headings."""
        if not self.expected:
            return self.fit == "none" or not (self.found or self.problems)
        heading = self.case.heading and Phrase(_spaced(self.case.heading), whole_word=True)
        return self.fit != "none" and any(
            not heading or hit.heading is None or heading.occurs_in(_spaced(hit.heading))
            for path, hit in list(self.found.items())[:within]
            if path in self.expected
        )

    @property
    def rank(self) -> int | None:
        return next((n for n, path in enumerate(self.found, 1) if path in self.expected), None)

    @property
    def is_hit(self) -> bool:
        return self.rank is not None and self.rank <= _TOP

    @property
    def ndcg(self) -> float:
        gains = [1 / math.log2(place + 2) for place in range(_RANKED)]
        gained = sum(g for g, path in zip(gains, self.found, strict=False) if path in self.expected)
        return gained and gained / sum(gains[: len(self.expected)])

    def as_json(self) -> JSON:
        return {
            "query": self.case.query,
            "kind": self.case.kind,
            "expected_sources": self.expected,
            "absent_sources": self.absent,
            "found_sources": list(self.found),
            "fit": self.fit,
            "right_at_1": self.is_right(1),
            "right_at_3": self.is_right(3),
            "rank": self.rank,
            "ndcg_at_10": self.ndcg,
            "hit_at_5": self.is_hit,
            "evidence_at_5": self.evidence_found,
            "problems": self.problems,
        }


def metrics(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    ranked = [outcome for outcome in outcomes if outcome.expected]
    return {
        "right_at_1": _mean(outcome.is_right(1) for outcome in outcomes),
        "right_at_3": _mean(outcome.is_right(3) for outcome in outcomes),
        "ndcg_at_10": _mean(outcome.ndcg for outcome in ranked),
        "mrr_at_10": _mean(1 / outcome.rank if outcome.rank else 0 for outcome in ranked),
        "hit_at_1": _mean(outcome.rank == 1 for outcome in ranked),
        "hit_at_5": _mean(outcome.is_hit for outcome in ranked),
        "evidence_at_5": _mean(outcome.evidence_found for outcome in ranked),
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def metrics_by_kind(outcomes: Sequence[Outcome]) -> dict[str, dict[str, float | None]]:
    kinds: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.case.kind:
            kinds.setdefault(outcome.case.kind, []).append(outcome)
    return {kind: {"queries": len(group), **metrics(group)} for kind, group in kinds.items()}


def evaluate(cases: Sequence[Case], collections: list[Collection], mode: Mode) -> Iterator[Outcome]:
    for case in cases:
        try:
            yield _outcome(case, collections, mode)
        except InvalidInput as error:
            raise InvalidInput("set", f"{case.place}: {error}") from None


def _outcome(case: Case, collections: list[Collection], mode: Mode) -> Outcome:
    hits: dict[str, list[SourceHit]] = {}
    problems: dict[str, None] = {}
    names = [collection.name for collection in collections]
    asked: JSON = {"q": case.query, "mode": mode, "collection": names}
    asked["limit"] = 3 * _RANKED if mode == "ranked" else limits.RESULTS
    # Page until enough distinct Sources have come.
    for _ in range(_PAGES):
        ctx = Context(OPERATOR)
        search = search_of(ctx, SourceSearchParameters.parse(asked), "sources")
        answer = run_search(ctx, search)["sources"]
        if answer.coverage.status == "unavailable":
            raise NotFound(answer.coverage.problems[0].detail)
        if answer.coverage.status == "partial":
            problems |= dict.fromkeys(p.detail for p in answer.coverage.named_problems())
        for hit in answer.results:
            hits.setdefault(_named(collections, hit.collection, hit.source_path), []).append(hit)
        if not answer.cursor or len(hits) >= _RANKED:
            break
        asked["cursor"] = answer.cursor
    found = {path: hits[path][0] for path in list(hits)[:_RANKED]}
    resolved = {path: list(_as_in_hits(collections, path)) for path in case.sources}
    expected = list(dict.fromkeys(p for path, known in resolved.items() for p in known or [path]))
    evidence_found = None
    if case.evidence:
        shown = [hit.text for path in list(hits)[:_TOP] if path in expected for hit in hits[path]]
        evidence_found = any(_spaced(case.evidence) in _spaced(text) for text in shown)
    absent = [path for path, known in resolved.items() if not known]
    fit = answer.coverage.fit or None
    return Outcome(case, expected, absent, found, fit, evidence_found, list(problems))


def _named(collections: list[Collection], collection: str, source_path: str) -> str:
    return f"{collection}/{source_path}" if len(collections) > 1 else source_path


def _as_in_hits(collections: list[Collection], written: str) -> Iterator[str]:
    """Of several collections, a path may start with the name of one. Otherwise it means any."""
    tidy = written.strip().replace("\\", "/")
    name, _, rest = tidy.partition("/")
    meant = [(c, rest) for c in collections if c.name == name and len(collections) > 1]
    for collection, spelling in meant or product(collections, dict.fromkeys([written, tidy])):
        with suppress(NotFound), open_source(collection, spelling) as (path, _):
            yield _named(collections, collection.name, paths.to_source_path(path))


def _spaced(text: str) -> str:
    return " ".join(fold(text).split())
