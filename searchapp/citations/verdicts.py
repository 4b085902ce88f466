"""Giving each Citation its state."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from searchapp.access.context import Context
from searchapp.citations.claims import Quote
from searchapp.citations.likeness import are_alike, is_edit_of, most_alike
from searchapp.citations.places import Found
from searchapp.citations.results import State, Verdict
from searchapp.citations.targets import Targets, forms_of
from searchapp.collections.files.paths import to_source_path
from searchapp.collections.git.tracing import Trace, trace_later
from searchapp.notes.read import NoteReading
from searchapp.query.answers import Answer, Coverage
from searchapp.query.paging import check_time
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput, NotFound, OutOfTime
from searchapp.sources.results import Reading
from searchapp.text.citation import LINE_WITH_WORDS, Citation
from searchapp.text.claims import Claim
from searchapp.text.credentials import masks_for
from searchapp.text.diffs import unified

_CANDIDATES = 10
_TWINS_TRIED = 1_000
_LEAST_BYTES = 400
_RESERVED_SECONDS = 0.25
# Of a quote's words. Runbooks are much alike, so another Source has to have nearly all.
_SHARE_IN_ANOTHER_SOURCE = 0.8
_NOT_FINISHED = "These lines are not where they were, and time ran out while looking elsewhere."
_MAY_BE_TWIN = (
    "The same line stands elsewhere, but no history proves that it moved. The cited line may have "
    "been edited or removed, and this may be its twin."
)
_EDITED_OR_MOVED = "The same lines stand in another section, and an edit of them where they were."
_TOO_LARGE = "The same lines stand elsewhere, but in so large a file they may be twins."


def verify(
    ctx: Context, claims: Sequence[Claim], max_bytes: int = limits.ANSWER_BYTES // 2
) -> Answer[Verdict]:
    """Answer a caller, within the time of the request."""
    if len(claims) > limits.CITATIONS:
        raise InvalidInput("citations", f"At most {limits.CITATIONS} can be verified at once.")
    claims = [claim.unwrapped() for claim in claims]
    verdicts, coverage = verify_all(ctx, claims, ctx.deadline, max_bytes)
    return Answer([verdicts[claim] for claim in claims], coverage, count=len(claims))


def verify_all(
    ctx: Context, claims: Sequence[Claim], deadline: float, max_bytes: int = 100_000
) -> tuple[dict[Claim, Verdict], Coverage]:
    """The claims share the time, and `max_bytes` of current text."""
    bytes_each = min(max_bytes // max(len(claims), 1), limits.READ_BYTES)
    verdicts, judges = dict[Claim, Verdict](), list[_Judge]()
    with Targets(ctx, deadline - _RESERVED_SECONDS) as targets:
        for claim in dict.fromkeys(claims):
            try:
                judges.append(_Judge(claim, targets, bytes_each))
            except ValueError as error:
                verdicts[claim] = Verdict(claim.citation, "invalid", None, str(error))
        judges.sort(key=lambda judge: judge.cited.reading_order())
        # Looking elsewhere is slow, so every Citation first gets its turn where it points.
        verdicts |= {judge.claim: judge.where_it_points() for judge in judges}
        unfinished = []
        for judge in judges:
            so_far = verdicts[judge.claim]
            try:
                with suppress(NotFound):
                    if so_far.state in ("changed", "gone"):
                        verdicts[judge.claim] = judge.with_fate(judge.elsewhere(so_far), so_far)
            except OutOfTime:
                detail = "Time ran out, so lines that are `changed` or `gone` may only have moved."
                targets.coverage.missed_deadline(detail)
                so_far.detail = _NOT_FINISHED if so_far.state == "changed" else so_far.detail
                unfinished.append(judge.cited)
    if unfinished:
        trace_later(ctx.readable, unfinished)
    return verdicts, targets.coverage


class _Judge:
    """Finds the verdict on one claim. Making one raises ValueError if that has no Citation."""

    def __init__(self, claim: Claim, targets: Targets, max_bytes: int) -> None:
        self.claim, self.cited = claim, Citation.parse(claim.citation)
        self._quote = Quote.of(claim.quote, self.cited)
        self._targets, self._max_bytes = targets, max_bytes
        self._verdict = partial(Verdict, claim.citation)

    def where_it_points(self) -> Verdict:
        targets, verdict = self._targets, self._verdict("gone", None)
        if time.monotonic() >= targets.deadline:
            targets.coverage.missed_deadline("Time ran out, so some Citations are `unchecked`.")
            return self._verdict("unchecked", None)
        for form in forms_of(self.cited):
            with suppress(NotFound):
                if found := targets.of(form).in_place() or targets.across_cr_ends(form):
                    return self._standing("unchanged", [found])
                if verdict.state == "gone":
                    verdict = self._verdict("changed", self._current(form))
        return verdict

    def elsewhere(self, so_far: Verdict) -> Verdict:
        cited, quote, targets = self.cited, self._quote, self._targets
        check_time(targets.deadline)
        if trace := targets.traced(cited):
            return self._by_history(trace)
        # Other Sources only when it is gone: an old copy must not vouch for edited lines.
        paths = targets.other_paths(cited, quote.text) if so_far.state == "gone" else [cited.path]
        for form in forms_of(cited):
            if found := self._same_lines([replace(form, path=path) for path in paths]):
                verdict = self._standing("moved", found)
                return self._doubted(verdict, found[0]) if verdict.state == "moved" else verdict
        # It may have been cited from a version that was never committed.
        if trace := targets.traced(cited, anywhere=True):
            return self._by_history(trace)
        return self._by_quote(paths, so_far) if quote.text.strip() else so_far

    def with_fate(self, verdict: Verdict, so_far: Verdict) -> Verdict:
        """Add the commit that renamed or deleted the Source."""
        cited, targets, is_gone = self.cited, self._targets, so_far.state == "gone"
        has_left = is_gone or getattr(verdict.current, "source_path", "") not in ("", _name(cited))
        if not (fate := has_left and targets.fate(cited, is_reused=not is_gone)):
            return verdict
        rest = "" if verdict.state == "gone" else verdict.detail
        verdict.detail = f"{targets.describe(fate)} {rest}".strip()
        # The `commit` of lines that changed is the one that changed them.
        if verdict.state != "changed" and targets.ctx.caller.is_known:
            verdict.commit = fate.commit.masked()
        if verdict.state == "gone" and not fate.after and (was := targets.deleted_lines(cited)):
            verdict.was = self._within_bounds(was)
            verdict.diff = self._diff(f"a/{_name(cited)}", Found(cited, was), Found(cited, []))
        return verdict

    def _same_lines(self, places: list[Citation]) -> list[Found]:
        """Lines that lack the context which the quote gives them are twins."""
        quote, found = self._quote, list[Found]()
        has_context = quote.around(self.cited) != self.cited
        first_line = quote.lines[0] if quote.is_proven and quote.lines else ""
        for place in places:
            with suppress(NotFound):
                runs = self._targets.of(place).anywhere(first_line)
                for run in list(islice(runs, _TWINS_TRIED if has_context else _CANDIDATES)):
                    check_time(self._targets.deadline)
                    if not has_context or self._has_context(run.place):
                        found.append(run)
                    if len(found) == _CANDIDATES:
                        return found
        return found

    def _has_context(self, now: Citation) -> bool:
        wide = self._quote.around(now)
        return wide != now and self._quote.is_in(self._lines(wide).text, now.path)

    def _standing(self, state: State, found: list[Found]) -> Verdict:
        quote, now = self._quote, found[0].place
        if not (quote.is_in(found[0].text, now.path) or self._has_context(now)):
            state = "misquoted"
        if len(found) > 1:
            state = "ambiguous" if state == "moved" else state
            return self._verdict(state, None, candidates=[*map(self._widened, found)])
        verdict = self._verdict(state, self._current(now))
        if state == "moved":
            verdict.new_citation, verdict.heading = self._widened(found[0]), self._heading(now)
        elif state == "misquoted" and quote.is_block:
            verdict.detail = "The lines stand, but the quote was altered."
            verdict.diff = self._diff_from_quote(quote, self.cited, found[0])
        return verdict

    def _doubted(self, moved: Verdict, found: Found) -> Verdict:
        """Without history, and unless it was widened, a Citation cannot tell a move from a twin."""
        now, old = found.place, found.place.at(self.cited.first)
        ambiguous = partial(self._verdict, "ambiguous", None, candidates=[str(moved.new_citation)])
        if not self._targets.twins(now).are_known:
            return ambiguous(_TOO_LARGE)
        if now.path == self.cited.path:
            pairs = zip(found.lines, self._lines(old).lines, strict=False)
            edits = [(line, there) for line, there in pairs if line != there]
            is_edit = len(edits) == 1 and is_edit_of(*edits[0], self._targets.of(now))
            if is_edit and self._heading(old) != moved.heading:
                return ambiguous(_EDITED_OR_MOVED)
        if _is_one_line(found.text):
            return replace(moved, detail=_MAY_BE_TWIN, may_be_twin=True)
        return moved

    def _by_history(self, trace: Trace) -> Verdict:
        cited, (start, end, is_intact) = self.cited, trace.passage
        # git has only the raw lines.
        now = replace(forms_of(cited)[-1], path=trace.path, first=start + 1, last=end)
        if is_intact:
            return self._standing("moved", [Found(now, trace.was)])
        lines = trace.text[start : min(end, start + limits.CITED_LINES)]
        verdict = self._edited(now, now) if lines else self._verdict("changed", None)
        verdict.detail = f"These lines were {'edited' if lines else 'removed or wholly rewritten'}"
        verdict.detail += "." if trace.commit else ", and that is not committed yet."
        sees_history = self._targets.ctx.caller.is_known
        if not (sees_history or self._quote.is_proven):
            return replace(verdict, detail=f"{verdict.detail} Sign in to see what they said.")
        was = _masked(trace.was, trace.masks, trace.text)
        diff = self._diff(f"a/{_name(cited)}", Found(cited, was), Found(now, lines))
        commit = trace.commit.masked() if trace.commit and sees_history else None
        return replace(verdict, was=self._within_bounds(was), diff=diff, commit=commit)

    def _by_quote(self, paths: list[bytes], so_far: Verdict) -> Verdict:
        quote, cited = self._quote, self._quote.around(self.cited)
        if so_far.state == "changed" and (whole := self._restored(cited)):
            quote = Quote(list(whole.lines), is_block=False, is_proven=True)
            passages = [self._lines(whole.place)]
        else:
            passages = self._most_alike(cited, paths)
        standing = [line for passage in passages for line in passage.lines]
        masked = _masked(quote.lines, masks_for(quote.lines, quote.lines), standing)
        was = self._within_bounds(masked) if quote.is_proven else None
        if not passages:
            detail = "Nothing like the quote is left, so it was removed or wholly rewritten."
            diff = self._diff_from_quote(quote, cited, Found(cited, []))
            is_gone = so_far.state == "gone"
            return so_far if is_gone else replace(so_far, detail=detail, was=was, diff=diff)
        found = max(passages, key=lambda passage: passage.share)
        now, diff = found.place, self._diff_from_quote(quote, cited, found)
        detail = "These lines are no longer as they were. This passage is most like the quote."
        if now.path != cited.path:
            detail = f"The Source is gone. The passage most like the quote is in {_name(now)}."
        elif not quote.is_proven and quote.is_in(found.text, now.path):
            detail = "The quote still stands, but something else in the cited lines has changed."
            # With as many lines, it may have been all of them before they were added to.
            diff = diff if len(quote.lines) == cited.length else None
        is_whole = quote.is_proven or quote.is_block
        is_a_part = not is_whole and cited.first <= now.first <= now.last <= cited.last
        shown = replace(now, first=cited.first, last=cited.last) if is_a_part else now
        verdict = replace(self._edited(now, shown), detail=detail, was=was, diff=diff)
        # Away from the cited place, a passage that opens otherwise may be another one.
        opens_alike = found.lines and are_alike(quote.lines[0], found.lines[0])
        if not (found.meets(cited) or (opens_alike and len(quote.lines) >= cited.length)):
            verdict.detail += " It may be a twin, so check its heading."
            verdict.may_be_twin = True
        return verdict

    def _restored(self, cited: Citation) -> Found | None:
        """A widened Citation ends in the chosen lines, so a quote of those tells what all said."""
        if self._quote.is_block or not 0 < len(self._quote.lines) < cited.length:
            return None
        runs = self._targets.of(cited).anywhere(ending=self._quote.lines)
        return min(runs, key=lambda run: abs(run.place.first - cited.first), default=None)

    def _most_alike(self, cited: Citation, paths: list[bytes]) -> list[Found]:
        quote, found = self._quote, []
        is_telling = quote.is_proven and not _is_one_line(quote.text)
        tried = [path for path in paths[:_CANDIDATES] if is_telling or path == cited.path]
        for place in (replace(form, path=path) for form in forms_of(cited) for path in tried):
            with suppress(NotFound):
                alike = most_alike(quote, self._targets.of(place))
                if alike and (place.path == cited.path or alike.share >= _SHARE_IN_ANOTHER_SOURCE):
                    found.append(alike)
        return found

    def _edited(self, passage: Citation, shown: Citation) -> Verdict:
        heading = self._heading(passage)
        return self._verdict("changed", self._current(shown), heading=heading, is_followed=True)

    def _diff_from_quote(self, quote: Quote, cited: Citation, now: Found) -> str | None:
        new = quote.counterpart(now.lines, now.place.path)
        old, name = quote.spaced_like(new), f"a/{_name(cited)}" if quote.is_proven else "quote"
        if old == list(new):
            return None
        old = _masked(old, masks_for(old, old), new)
        return self._diff(name, Found(cited, old), Found(now.place, new))

    def _diff(self, name: str, old: Found, new: Found) -> str:
        hunk = unified(old.lines, new.lines, old.place.first, new.place.first)
        return self._within_bounds([f"--- {name}", f"+++ b/{_name(new.place)}", *hunk])

    def _within_bounds(self, lines: Sequence[str]) -> str:
        data, most = "\n".join(lines).encode(), max(self._max_bytes, _LEAST_BYTES)
        return data[:most].decode(errors="ignore") + ("…" if len(data) > most else "")

    def _lines(self, place: Citation) -> Found:
        return self._targets.of(place).lines_at(place.first, place.length)

    def _widened(self, found: Found) -> str:
        return str(self._targets.twins(found.place).widened(found.place, found.text))

    def _heading(self, place: Citation) -> str | None:
        with suppress(NotFound, OutOfTime):
            return self._targets.of(place).heading() or None
        return None

    def _current(self, place: Citation) -> Reading | NoteReading | None:
        """Give None if the text now ends before the place."""
        with suppress(InvalidInput, NotFound):
            reading = self._targets.read(place, self._max_bytes)
            return reading if reading.citation else None
        return None


def _masked(lines: Sequence[str], masks: Mapping[str, str], standing: Sequence[str]) -> list[str]:
    gone = masks.keys() - standing
    return [masks[line] if line in gone else line for line in lines]


def _is_one_line(text: str) -> bool:
    return len(LINE_WITH_WORDS.findall(text)) <= 1


def _name(citation: Citation) -> str:
    return to_source_path(citation.path) if citation.collection else f"note:{citation.note_key}"
