"""The few lines of a hit that a result shows: prose as prose, and code as it is written."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import urlencode

from searchapp.core.text import Span, lines_with_spans
from searchapp.formats.roles import LIST_ITEM, Role
from searchapp.pages.styled import Styled

# About what a row holds on a laptop.
_ROW_CHARACTERS = 110
_ROWS = 3
_ROWS_OF_PROSE = 2
# The viewer takes no more.
_MARKS = 8
_MARK_CHARACTERS = 200
_SUMMARY = re.compile(r"""(?:description|summary) *[:=] *["']?(?=\w)(.*?)["']?\s*""")


class Line(NamedTuple):
    number: int
    written: Styled
    role: Role


class Prose(NamedTuple):
    """How a kind of document writes it. In one that `wraps`, a paragraph may take several lines."""

    is_markdown: bool
    wraps: bool


@dataclass(frozen=True)
class Part:
    """A paragraph, or a line of code."""

    lines: Sequence[Line]
    text: Styled
    is_code: bool

    @property
    def number(self) -> int:
        return self.lines[0].number

    @property
    def rows(self) -> int:
        return math.ceil(len(self.text.text) / _ROW_CHARACTERS)

    def cut_to(self, rows: int) -> "Part":
        return replace(self, text=self.text.cut_to(rows * _ROW_CHARACTERS))


class Excerpt(NamedTuple):
    """`best` numbers the line with the best match, and `marks` are the texts that matched."""

    parts: list[Part]
    best: int
    marks: list[str]

    def link(self, url: str) -> str:
        """Have the viewer mark the matches, and show the best."""
        address, _, fragment = url.partition("#")
        # A note's subject is line 0, and always in sight.
        asked = urlencode({"mark": self.marks, "at": [self.best] * (self.best > 0)}, doseq=True)
        return f"{address}{'&' if '?' in address else '?'}{asked}#{fragment}" if asked else url


def lines_of(
    text: str, spans: Sequence[Span], numbers: Sequence[int], roles: Sequence[Role]
) -> list[Line]:
    every = zip(numbers, lines_with_spans(text, spans), roles, strict=False)
    return [Line(number, Styled.of(*line), role) for number, line, role in every]


def of_a_line(line: Line, prose: Prose) -> Excerpt:
    return Excerpt([part_of([line], prose).cut_to(2)], line.number, _marks([line]))


def of_a_passage(lines: Sequence[Line], prose: Prose) -> Excerpt:
    """Its heading is left out, since a result names that above it."""
    parts = [part for part in _parts(lines, prose) if part.text.text]
    is_in_sight = any(part.text.marks for part in parts) or any(
        line.written.marks for line in lines if line.role is Role.HEADING or _is_the_title(line)
    )
    if not is_in_sight:
        # The match is in a link's target, say, or in front matter.
        parts = [part_of([line], prose) for line in lines if line.written.marks] or parts
    shown = _best_stretch(parts) if parts else []
    marked = [line for part in shown if part.text.marks for line in part.lines] or lines
    best = max(marked, key=lambda line: _worth(line.written))
    return Excerpt(shown, best.number, _marks([best, *marked, *lines]))


def part_of(lines: Sequence[Line], prose: Prose, *, keep_marks: bool = True) -> Part:
    """With `keep_marks`, markup stays where taking it out would leave no mark."""
    text, is_code = lines[0].written, lines[0].role in (Role.CODE, Role.MARKUP)
    for line in lines[1:]:
        indent = len(line.written.text) - len(line.written.text.lstrip("> \t"))
        text += Styled.of(" ") + line.written[indent:]
    if not is_code and prose.is_markdown:
        plain = text.without_markup()
        is_lost = keep_marks and text.marks and not plain.marks
        text = text.without_markup(keep_marks=True) if is_lost else plain
    return Part(lines, text, is_code)


def _parts(lines: Sequence[Line], prose: Prose) -> Iterator[Part]:
    groups: list[list[Line]] = []
    previous = None
    for line in lines:
        text = line.written.text
        if line.role is Role.MARKUP and (summary := _SUMMARY.fullmatch(text)):
            groups.append([Line(line.number, line.written[slice(*summary.span(1))], Role.PROSE)])
        elif line.role is Role.PROSE and prose.wraps and previous and _goes_on(previous, text):
            groups[-1].append(line)
        elif line.role in (Role.PROSE, Role.CODE) and text.strip():
            groups.append([line])
        previous = line
    return (part_of(group, prose, keep_marks=False) for group in groups)


def _goes_on(previous: Line, text: str) -> bool:
    is_open = previous.role is Role.PROSE and bool(previous.written.text.strip())
    return is_open and not LIST_ITEM.match(text) and not text.lstrip().startswith("|")


def _is_the_title(line: Line) -> bool:
    return line.role is Role.MARKUP and line.written.text.startswith("title")


def _best_stretch(parts: list[Part]) -> list[Part]:
    """Start at the best part, since what follows a match is usually the answer."""
    first = max(range(len(parts)), key=lambda index: _worth(parts[index].text))
    shown: list[Part] = []
    room = _ROWS
    for part in parts[first:]:
        # The last row is only for code, such as the command that a paragraph introduces.
        if (rows := min(room, 2) if part.is_code else room - (_ROWS - _ROWS_OF_PROSE)) <= 0:
            return shown
        shown.append(part.cut_to(rows))
        room -= min(part.rows, rows)
    before = parts[max(first - room, 0) : first]
    return [*(part.cut_to(1) for part in before if part.is_code or room > 1), *shown]


def _worth(text: Styled) -> int:
    return len({mark.lower() for mark in text.marked})


def _marks(lines: Sequence[Line]) -> list[str]:
    found = (mark[:_MARK_CHARACTERS] for line in lines for mark in line.written.marked)
    return list(dict.fromkeys(mark for mark in found if mark.strip() and "\0" not in mark))[:_MARKS]
