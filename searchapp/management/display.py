"""Printing hits: as grep does for a pipe, and grouped and in colour for a terminal."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import count
from typing import Any

from searchapp.collections.git.repository import Commit
from searchapp.management.base import HLDCommand, printable
from searchapp.notes.read import NoteHit
from searchapp.operations.payloads import Listed
from searchapp.query.answers import CitingNote, Coverage
from searchapp.sources.results import About, SourceHit
from searchapp.text.matching import Span, lines_with_spans
from searchapp.web.provider import WebHit


class Style(StrEnum):
    PLACE = "1;35"
    NUMBER = "32"
    MATCH = "1;31"
    QUIET = "2"
    GOOD = "1;32"
    BAD = "1;33"


Piece = str | tuple[str, Style]


def described(commit: Commit) -> str:
    if not commit.revision:
        return commit.at
    return f"{commit.at} by {commit.by}, in {commit.revision[:12]}: {commit.subject}"


def facts_about(about: About) -> list[str]:
    facts = {
        "Last changed": about.last_changed and described(about.last_changed),
        "Owner": about.owner,
        "Review overdue since" if about.is_overdue else "Review by": about.review_by,
        "Edit": about.edit_url,
        "Linked from": ", ".join(link.source_path for link in about.linked_from or ()),
    }
    return [f"{name}: {fact}" for name, fact in facts.items() if fact]


def learned(notes: Iterable[CitingNote]) -> Iterator[str]:
    for note in notes:
        yield f"note:{note.id} ({note.written_at or 'undated'}): {note.subject or ''}"
        yield from (f"    {line}" for line in (note.body or note.excerpt).splitlines())


class Display:
    def __init__(self, command: HLDCommand) -> None:
        self._command = command
        self._on_terminal = command.stdout.isatty()
        plain = command.environment.get("NO_COLOR") or command.environment.get("TERM") == "dumb"
        self._in_colour = self._on_terminal and not plain
        self._group: object = None
        self._last_line = 0

    def line(self, *pieces: Piece) -> None:
        if not self._in_colour:
            self._command.say("".join(p if isinstance(p, str) else p[0] for p in pieces))
            return
        styled = (
            printable(p) if isinstance(p, str) else f"\x1b[{p[1]}m{printable(p[0])}\x1b[0m"
            for p in pieces
        )
        self._command.stdout.write("".join(styled) + "\n")

    def fit(self, coverage: Coverage) -> None:
        for sentence in coverage.fit_sentences or ():
            self._command.remark(sentence)
        if rule := coverage.alert and coverage.alert.rule:
            place = f"{rule.collection}/{rule.source_path}:{rule.line_number}"
            self._command.remark(f"The alert is defined at {place}")
        for line in learned(coverage.notes or ()):
            self._command.remark(line)

    def hits(self, answer: Listed[Any]) -> None:
        matched = {
            (hit.collection, hit.source_path, number)
            for hit in answer.results
            if isinstance(hit, SourceHit)
            for number in range(hit.line_number, hit.end_line_number + 1)
        }
        for hit in answer.results:
            if isinstance(hit, SourceHit):
                self._source(hit, matched)
            elif isinstance(hit, NoteHit):
                self._note(hit)
            else:
                self._web(hit)

    def _source(self, hit: SourceHit, matched: set[tuple[str, str, int]]) -> None:
        place = f"{hit.collection}/{hit.source_path}"
        self._start(place, hit, hit.location)
        for number, text in enumerate(hit.before, hit.line_number - len(hit.before)):
            is_new = hit.is_ranked or number > self._last_line
            if is_new and (hit.collection, hit.source_path, number) not in matched:
                self._numbered(place, number, "-", [text])
        self._text(place, hit.numbers, hit.text, hit.spans)
        for number, text in enumerate(hit.after, hit.end_line_number + 1):
            if (hit.collection, hit.source_path, number) in matched:
                break
            self._numbered(place, number, "-", [text])
        self._end(hit)

    def _note(self, hit: NoteHit) -> None:
        self._start(f"note:{hit.id}", hit, hit.subject or "")
        self._text(f"note:{hit.id}", count(hit.line_number), hit.text, hit.spans)
        self._end(hit)

    def _web(self, hit: WebHit) -> None:
        if self._on_terminal:
            self._heading(hit, (hit.title, Style.PLACE))
            self.line((hit.url, Style.NUMBER))
            self.line(hit.snippet)
        else:
            self.line(f"{hit.url} {hit.title}")

    def _start(self, place: str, hit: SourceHit | NoteHit, about: str) -> None:
        """Each passage is a group of its own, and the lines of one Source are one."""
        group = (hit.citation, hit.score) if hit.is_ranked else (place, about)
        if group == self._group:
            return
        about = "(alert rules, not a runbook)" if hit.why == "rule" else hit.heading or about
        self._heading(group, (place, Style.PLACE), *([f"  {about}"] if about else []))

    def _heading(self, group: object, *pieces: Piece) -> None:
        if self._on_terminal:
            if self._group is not None:
                self.line()
            self.line(*pieces)
        self._group, self._last_line = group, 0

    def _end(self, hit: SourceHit | NoteHit) -> None:
        if hit.is_ranked and self._on_terminal:
            self.line((hit.citation, Style.QUIET))
        if hit.explain is not None:
            parts = ", ".join(f"{name} {part:.2f}" for name, part in hit.explain.items())
            self._command.remark(f"score {hit.score:.2f}: {parts}")

    def _text(self, place: str, numbers: Iterable[int], text: str, spans: list[Span]) -> None:
        for number, (line, line_spans) in zip(numbers, lines_with_spans(text, spans), strict=False):
            self._numbered(place, number, ":", _marked(line, line_spans))

    def _numbered(self, place: str, number: int, mark: str, pieces: Iterable[Piece]) -> None:
        prefix = "" if self._on_terminal else place + mark
        self.line(prefix, (str(number), Style.NUMBER), mark, *pieces)
        self._last_line = number


def _marked(line: str, spans: list[Span]) -> Iterator[Piece]:
    position = 0
    for start, end in spans:
        yield line[position:start]
        yield line[start:end], Style.MATCH
        position = end
    yield line[position:]
