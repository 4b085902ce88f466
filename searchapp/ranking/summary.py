"""What the ranked answers of several layers say together, for a person."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from searchapp.core.answers import Answer


@dataclass(frozen=True)
class Summary:
    """`exact_match` is None if nothing was ranked."""

    exact_match: bool | None = None
    missing_terms: list[str] = field(default_factory=list)
    did_you_mean: str | None = None
    synonyms: dict[str, list[str]] = field(default_factory=dict)


def summarise(answers: Collection[Answer[Any]]) -> Summary:
    """A term is missing, and worth correcting, only if every layer lacks it."""
    ranked = [answer.coverage for answer in answers if answer.coverage.exact_match is not None]
    if not ranked:
        return Summary()
    lacked = [coverage.missing_terms or [] for coverage in ranked]
    missing = [term for term in lacked[0] if all(term in terms for terms in lacked)]
    suggested = ranked[0].did_you_mean or None
    is_empty = not any(answer.results for answer in answers)
    mends = suggested and (is_empty or any(term not in suggested for term in missing))
    exact_match = any(coverage.exact_match for coverage in ranked)
    return Summary(exact_match, missing, suggested if mends else None, ranked[0].synonyms or {})
