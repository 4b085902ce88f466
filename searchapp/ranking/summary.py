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
    ranked = [a.coverage.extras for a in answers if "exact_match" in a.coverage.extras]
    if not ranked:
        return Summary()
    first = ranked[0]
    missing = [t for t in first["missing_terms"] if all(t in r["missing_terms"] for r in ranked)]
    suggested = first.get("did_you_mean")
    is_empty = not any(answer.results for answer in answers)
    mends = suggested and (is_empty or any(term not in suggested for term in missing))
    exact_match = any(extras["exact_match"] for extras in ranked)
    return Summary(exact_match, missing, suggested if mends else None, first["synonyms"])
