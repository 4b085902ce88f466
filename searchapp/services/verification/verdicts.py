"""Giving each Citation its state."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from searchapp.core import limits
from searchapp.core.answers import Answer, Coverage, Record
from searchapp.core.citation import Citation
from searchapp.core.diffs import unified
from searchapp.core.errors import InvalidInput, NotFound, OutOfTime
from searchapp.core.paging import check_time, search_deadline
from searchapp.core.text import compose
from searchapp.formats.html import is_html, visible_lines
from searchapp.notes.read import NoteReading
from searchapp.services.access import Caller
from searchapp.services.verification.claims import Claim
from searchapp.services.verification.places import Standing, anywhere, in_place
from searchapp.services.verification.targets import Target, Targets
from searchapp.sources.files.paths import to_source_path
from searchapp.sources.git.tracing import Trace
from searchapp.sources.results import Commit, Reading

State = Literal[
    "unchanged", "moved", "ambiguous", "changed", "gone", "misquoted", "invalid", "unchecked"
]

_CANDIDATES = 10
_LEAST_BYTES = 400
_SECONDS_KEPT = 0.25
_DETAILS: dict[State, str] = {
    "unchanged": "These lines stand where they did.",
    "moved": "The same lines now stand elsewhere. Use the new Citation.",
    "ambiguous": "The same lines now stand in several other places.",
    "changed": "These lines are no longer there as they were written.",
    "gone": "There is no such Source or note, or you may not see it.",
    "misquoted": "The lines stand, but the quote is not in them.",
    "unchecked": "Time ran out before its turn came. Send it again, with fewer others.",
}
_NOT_FINISHED = "These lines are not where they were, and time ran out while looking elsewhere."


@dataclass
class Verdict(Record):
    """`current` is where the lines, or their passage, are now, or else what is in their old place.

    `was`, `diff` and `commit` come from git. A change that is not committed has no `commit`.
    """

    citation: str
    state: State
    current: Reading | NoteReading | None
    detail: str = ""
    new_citation: str | None = None
    candidates: list[str] | None = None
    was: str | None = None
    diff: str | None = None
    commit: Commit | None = None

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
    verdicts: dict[Claim, Verdict] = {}
    cited: dict[Claim, Citation] = {}
    for claim in claims:
        try:
            cited[claim] = Citation.parse(claim.citation)
        except ValueError as error:
            verdicts[claim] = Verdict(claim.citation, "invalid", None, str(error))
    ordered = sorted(
        cited.items(), key=lambda item: (item[1].collection or "", item[1].path, item[1].first)
    )
    judge = _Judge(caller, min(max_bytes // max(len(claims), 1), limits.READ_BYTES))
    with closing(judge.targets):
        # Looking elsewhere is slow, so every Citation first gets its turn where it points.
        verdicts |= {claim: judge.where_it_points(claim, citation) for claim, citation in ordered}
        for claim, citation in ordered:
            if verdicts[claim].state in ("changed", "gone"):
                verdicts[claim] = judge.elsewhere(claim, citation, verdicts[claim])
    return Answer([verdicts[claim] for claim in claims], judge.coverage, count=len(claims))


class _Judge:
    def __init__(self, caller: Caller, bytes_each: int) -> None:
        self.coverage = Coverage(None)
        self._bytes_each = bytes_each
        self._deadline = search_deadline() - _SECONDS_KEPT
        self.targets = Targets(caller, self.coverage, self._deadline)

    def where_it_points(self, claim: Claim, citation: Citation) -> Verdict:
        if time.monotonic() >= self._deadline:
            self.coverage.missed_deadline("Time ran out, so some Citations are `unchecked`.")
            return Verdict(claim.citation, "unchecked", None)
        verdict = Verdict(claim.citation, "gone", None)
        with suppress(NotFound):
            for target in self.targets.of(citation).forms(citation):
                with suppress(NotFound):
                    if standing := in_place(citation, target.lines(citation)):
                        return self._standing(claim, target, [standing], "unchanged")
                    if verdict.state == "gone":
                        verdict = Verdict(
                            claim.citation, "changed", self._current(target, citation)
                        )
        return verdict

    def elsewhere(self, claim: Claim, citation: Citation, so_far: Verdict) -> Verdict:
        try:
            check_time(self._deadline)
            target = self.targets.of(citation)
            # git has only the raw lines.
            raw = (forms := target.forms(citation))[-1]
            if trace := target.traced(citation):
                return self._by_history(claim, citation, raw, trace)
            # Other Sources only when it is gone: an old copy must not vouch for edited lines.
            is_gone = so_far.state == "gone"
            others = list(target.renamed(citation, claim.quote)) if is_gone else [citation]
            for form in forms:
                if found := list(islice(self._standing_in(form, others), _CANDIDATES)):
                    return self._standing(claim, form, found, "moved")
            # It may have been cited from a version that was never committed.
            if trace := target.traced(citation, anywhere=True):
                return self._by_history(claim, citation, raw, trace)
        except NotFound:
            pass
        except OutOfTime:
            detail = "Time ran out, so lines that are `changed` or `gone` may only have moved."
            self.coverage.missed_deadline(detail)
            return so_far if so_far.state == "gone" else replace(so_far, detail=_NOT_FINISHED)
        return so_far

    def _standing_in(self, target: Target, citations: Iterable[Citation]) -> Iterator[Standing]:
        for citation in citations:
            with suppress(NotFound):
                yield from anywhere(citation, target.lines(citation), self._deadline)

    def _by_history(self, claim: Claim, cited: Citation, target: Target, trace: Trace) -> Verdict:
        start, end, is_intact = trace.passage
        now = replace(cited, path=trace.path, first=start + 1, last=end)
        if is_intact:
            return self._standing(claim, target, [Standing(now, "\n".join(trace.was))], "moved")
        lines = trace.text[start : min(end, start + limits.CITED_LINES)]
        names = (f"--- a/{to_source_path(cited.path)}", f"+++ b/{to_source_path(now.path)}")
        return Verdict(
            claim.citation,
            "changed",
            self._current(target, now) if lines else None,
            f"These lines were {'edited' if lines else 'removed or wholly rewritten'}"
            + ("." if trace.commit else ", and that is not committed yet."),
            was=self._within_bounds(trace.was),
            diff=self._within_bounds([*names, *unified(trace.was, lines, cited.first, now.first)]),
            commit=trace.commit,
        )

    def _within_bounds(self, lines: Sequence[str]) -> str:
        data, most = "\n".join(lines).encode(), max(self._bytes_each, _LEAST_BYTES)
        return data[:most].decode(errors="ignore") + "…" * (len(data) > most)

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
