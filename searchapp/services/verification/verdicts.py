"""Giving each Citation its state."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from searchapp.core import limits
from searchapp.core.answers import Answer, Coverage, Record
from searchapp.core.citation import Citation
from searchapp.core.errors import InvalidInput, NotFound, OutOfTime
from searchapp.core.paging import search_deadline
from searchapp.core.text import compose
from searchapp.formats.html import is_html, visible_lines
from searchapp.notes.read import NoteReading
from searchapp.services.access import Caller
from searchapp.services.verification.claims import Claim
from searchapp.services.verification.places import Standing, anywhere, in_place
from searchapp.services.verification.targets import Target, target_of
from searchapp.sources.results import Reading

State = Literal["unchanged", "moved", "ambiguous", "changed", "gone", "misquoted", "invalid"]

_CANDIDATES = 10
_DETAILS: dict[State, str] = {
    "unchanged": "These lines stand where they did.",
    "moved": "The same lines now stand elsewhere. Use the new Citation.",
    "ambiguous": "The same lines now stand in several other places.",
    "changed": "These lines are no longer there as they were written.",
    "gone": "There is no such Source or note, or you may not see it.",
    "misquoted": "The lines stand, but the quote is not in them.",
}
_NOT_FINISHED = "These lines are not where they were, and time ran out while looking elsewhere."


@dataclass
class Verdict(Record):
    """`current` is where the lines are now, or else what stands in their old place."""

    citation: str
    state: State
    current: Reading | NoteReading | None
    detail: str = ""
    new_citation: str | None = None
    candidates: list[str] | None = None

    def __post_init__(self) -> None:
        self.detail = self.detail or _DETAILS[self.state]

    @property
    def holds(self) -> bool:
        return self.state in ("unchanged", "moved")

    @property
    def has_own_detail(self) -> bool:
        return self.detail != _DETAILS.get(self.state)


def verify(
    caller: Caller, claims: Sequence[Claim], max_bytes: int = limits.ANSWER_BYTES // 2
) -> Answer[Verdict]:
    """The Citations share the time of one search, and `max_bytes` of current text."""
    if len(claims) > limits.CITATIONS:
        raise InvalidInput("citations", f"At most {limits.CITATIONS} can be verified at once.")
    judge = _Judge(caller, min(max_bytes // max(len(claims), 1), limits.READ_BYTES))
    return Answer([judge.verdict(claim) for claim in claims], judge.coverage, count=len(claims))


class _Judge:
    def __init__(self, caller: Caller, bytes_each: int) -> None:
        self.coverage = Coverage(None)
        self._caller = caller
        self._bytes_each = bytes_each
        self._deadline = search_deadline()

    def verdict(self, claim: Claim) -> Verdict:
        try:
            citation = Citation.parse(claim.citation)
        except ValueError as error:
            return Verdict(claim.citation, "invalid", None, str(error))
        with suppress(NotFound):
            target = target_of(self._caller, citation, self.coverage)
            with suppress(NotFound):
                return self._in_its_source(claim, citation, target)
            # Only when the Source is gone: an old copy must not vouch for lines that were edited.
            with suppress(OutOfTime):
                if found := list(islice(self._renamed(claim, citation, target), _CANDIDATES)):
                    return self._standing(claim, target, found, "moved")
        return Verdict(claim.citation, "gone", None)

    def _in_its_source(self, claim: Claim, citation: Citation, target: Target) -> Verdict:
        with target.opened(citation) as reader:
            if standing := in_place(citation, reader):
                return self._standing(claim, target, [standing], "unchanged")
        try:
            found = list(islice(self._anywhere(citation, target), _CANDIDATES))
        except OutOfTime:
            current = self._current(target, citation)
            return Verdict(claim.citation, "changed", current, _NOT_FINISHED)
        if found:
            return self._standing(claim, target, found, "moved")
        return Verdict(claim.citation, "changed", self._current(target, citation))

    def _renamed(self, claim: Claim, citation: Citation, target: Target) -> Iterator[Standing]:
        if not claim.quote.strip():
            return
        self._check_the_time()
        for elsewhere in target.renamed(citation, claim.quote):
            with suppress(NotFound):
                yield from self._anywhere(elsewhere, target)

    def _anywhere(self, citation: Citation, target: Target) -> Iterator[Standing]:
        with target.opened(citation) as reader:
            try:
                yield from anywhere(citation, reader, self._deadline)
            except OutOfTime:
                self._check_the_time()

    def _check_the_time(self) -> None:
        if time.monotonic() < self._deadline:
            return
        detail = "Time ran out, so lines that are `changed` or `gone` may only have moved."
        self.coverage.missed_deadline(detail)
        raise OutOfTime

    def _standing(
        self, claim: Claim, target: Target, found: list[Standing], state: State
    ) -> Verdict:
        if not _holds_quote(found[0], claim.quote):
            state = "misquoted"
        if len(found) > 1:
            state = "ambiguous" if state == "moved" else state
            return Verdict(claim.citation, state, None, candidates=[str(f.citation) for f in found])
        now = found[0].citation
        current = self._current(target, now)
        return Verdict(
            claim.citation, state, current, new_citation=str(now) if state == "moved" else None
        )

    def _current(self, target: Target, citation: Citation) -> Reading | NoteReading | None:
        """Give None if the text now ends before the place."""
        with suppress(InvalidInput, NotFound):
            reading = target.read(citation, self._bytes_each)
            return reading if reading.citation else None
        return None


def _holds_quote(standing: Standing, quote: str) -> bool:
    if _spaced(quote) in _spaced(standing.text):
        return True
    # A ranked hit in an HTML page gives its visible text, which is what gets quoted.
    if not is_html(standing.citation.path.decode(errors="replace")):
        return False
    visible = visible_lines(standing.text.split("\n"))
    return _spaced(quote) in _spaced(" ".join(line.text for line in visible))


def _spaced(text: str) -> str:
    return " ".join(compose(text).split())
