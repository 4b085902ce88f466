"""What the ranked answers of several layers say together, for a person."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.utils.text import Truncator

from searchapp.query.answers import Answer, ReadAs, Suggestion

_CHARACTERS_QUOTED = 200
_BECAUSE = {"claimed": "by its front matter", "linked": "linked by {}", "named": "named after it"}
_LINK_FAULTS = {
    "dead": "is dead",
    "dead_anchor": "names a section that the page does not have",
    "outside": "leads outside the collections, so it was not searched",
}


@dataclass(frozen=True)
class Summary:
    missing_terms: list[str] = field(default_factory=list)
    outside_filter: list[str] = field(default_factory=list)
    did_you_mean: str | None = None
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    read_as: ReadAs | None = None
    suggestion: Suggestion | None = None


def nowhere_in(layers: Collection[str]) -> str:
    """Introduce the missing terms. Nothing is known of a layer that was not asked for."""
    if "sources" in layers and "notes" in layers:
        return "Found nowhere"
    return "Not in Sources" if "sources" in layers else "Not in notes"


def summarise(answers: Collection[Answer[Any]]) -> Summary:
    """A term is missing only if every layer lacks it."""
    every = [answer.coverage for answer in answers]
    read = next((coverage.read_as for coverage in every if coverage.read_as), None)
    ranked = [coverage for coverage in every if coverage.exact_match is not None]
    if not ranked:
        suggestions = [coverage.suggestion for coverage in every if coverage.suggestion]
        best = max(suggestions, key=lambda suggestion: bool(suggestion.query), default=None)
        return Summary(read_as=read, suggestion=best)
    corrected = (read and read.corrected) or {}
    lacked = [[*(c.missing_terms or ()), *(c.outside_filter or ())] for c in ranked]
    absent = [t for t in lacked[0] if all(t in terms for terms in lacked) and t not in corrected]
    outside = [t for t in absent if any(t in (c.outside_filter or ()) for c in ranked)]
    missing = [term for term in absent if term not in outside]
    suggested = ranked[0].did_you_mean or None
    is_empty = not any(answer.results for answer in answers)
    mends = suggested and (not corrected or any(term not in suggested for term in missing))
    return Summary(
        # Most of a paste is expected to stand nowhere.
        missing_terms=missing if is_empty or not (read and read.paste) else [],
        outside_filter=outside,
        did_you_mean=suggested if mends else None,
        synonyms={} if ranked[0].alert else ranked[0].synonyms or {},
        read_as=read,
    )


def fit_sentences(answers: Mapping[str, Answer[Any]], *, is_filtered: bool) -> Iterator[str]:
    """Say how well the first page of Sources fits. The first sentence can stand alone."""
    hits, coverage = answers["sources"].results, answers["sources"].coverage
    alert, fit = coverage.alert, coverage.fit
    name = _short(alert.name) if alert and alert.name else "this alert"
    linker = "its rule" if alert and alert.is_linked_by_rule else "the alert"
    # Its runbook may well be where the filters, or its link, keep the search from looking.
    where = " within these filters" if is_filtered else ""
    where = where or (" here" if alert and alert.link_state == "outside" else "")
    if not fit:
        unknown = f"{name} has a runbook" if alert else "a Source fits"
        yield f"Cannot tell whether {unknown}: not everything was searched."
    elif fit == "none":
        yield f"No runbook for {name}{where}." if alert else f"No Source fits well{where}."
    elif not alert:
        yield "The first Source has that name." if fit == "sure" else "These Sources probably fit."
    elif hits and (because := _BECAUSE.get(hits[0].why)):
        yield f"Runbook for {name}, {because.format(linker)}."
    else:
        yield f"Possible runbooks for {name}{where}, going only by the words of its name."
    if alert and alert.link and (fault := _LINK_FAULTS.get(alert.link_state or "")):
        yield f"The link in {linker} {fault}: {_short(alert.link)}"
    if note := matching_note(answers):
        yield f"A note mentions it: {_short(note.subject or f'Note {note.id}')}"
    if hits and fit in ("none", None):
        yield "The nearest pages may not apply."


def matching_note(answers: Mapping[str, Answer[Any]]) -> Any:
    """Where no Source fits, give the first note that holds the Query, or the alert's name."""
    coverage = answers["sources"].coverage
    if coverage.fit not in ("none", None) or "notes" not in answers:
        return None
    name = coverage.alert and coverage.alert.name
    for note in answers["notes"].results:
        if note.match == "exact" or (name and name in f"{note.subject} {note.text}"):
            return note
    return None


def _short(text: str) -> str:
    return Truncator(" ".join(text.split())).chars(_CHARACTERS_QUOTED)
