"""The few lines of a hit that a result shows: prose as prose, and code as it is written."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, Self
from urllib.parse import quote_plus

from django.utils.functional import cached_property

from searchapp.markup.structure import LIST_ITEM, Role
from searchapp.pages.search.styled import SPACE, Styled

# About what a row holds on a laptop.
_ROW_CHARACTERS = 110
_ROWS = 3
_ROWS_OF_PROSE = 2
# The viewer takes no more.
_MARKS = 8
_MARK_CHARACTERS = 200
_SUMMARY = re.compile(r"""(?:description|summary) *[:=] *["']?(?=\w)(.*?)["']?\s*""")
# The links of a page repeat the same few marks.
_quoted = lru_cache(maxsize=64)(quote_plus)


class Line:
    def __init__(self, number: int, written: Styled, role: Role) -> None:
        self.number, self.written, self.role = number, written, role
        self.marked = written.marked


class Prose(NamedTuple):
    """How a kind of document writes it. In one that `wraps`, a paragraph may take several lines."""

    is_markdown: bool
    wraps: bool


class Part:
    """A paragraph, or a line of code. One that is only context has no `url`.

    With `keep_marks`, markup stays where taking it out would leave no mark.
    """

    def __init__(self, lines: Sequence[Line], prose: Prose, *, keep_marks: bool = True) -> None:
        self.lines, self.number, self.url = lines, lines[0].number, ""
        self.is_code = lines[0].role in (Role.CODE, Role.MARKUP)
        self._is_markdown, self._keep_marks = prose.is_markdown, keep_marks

    @cached_property
    def text(self) -> Styled:
        """Taking markup out is slow, so only a part that may be shown is asked for this."""
        text = self.lines[0].written
        for line in self.lines[1:]:
            indent = len(line.written.text) - len(line.written.text.lstrip("> \t"))
            text += SPACE + line.written[indent:]
        if self.is_code or not self._is_markdown:
            return text
        plain = text.without_markup()
        is_lost = self._keep_marks and text.has_marks and not plain.has_marks
        return text.without_markup(keep_marks=True) if is_lost else plain

    @property
    def rows(self) -> int:
        return math.ceil(len(self.text.text) / _ROW_CHARACTERS)

    def cut_to(self, rows: int) -> Self:
        self.text = self.text.cut_to(rows * _ROW_CHARACTERS)
        return self


class Excerpt:
    """`marks` are the texts that matched. `url` has the viewer mark them and show the best line."""

    def __init__(self, url: str, parts: list[Part], best_first: Sequence[Line]) -> None:
        self.parts, self.best = parts, best_first[0].number
        found = dict.fromkeys(m[:_MARK_CHARACTERS] for line in best_first for m in line.marked)
        self.marks = [mark for mark in found if mark.strip() and "\0" not in mark][:_MARKS]
        asked = [f"mark={_quoted(mark)}" for mark in self.marks]
        # A note's subject is line 0, and always in sight.
        if self.best:
            asked.append(f"at={self.best}")
        address, _, fragment = url.partition("#")
        separator = "&" if "?" in address else "?"
        self.url = f"{address}{separator}{'&'.join(asked)}#{fragment}" if asked else url
        for part in parts:
            part.url = self.url


def of_a_line(url: str, line: Line, prose: Prose) -> Excerpt:
    return Excerpt(url, [Part([line], prose).cut_to(2)], [line])


def of_a_passage(url: str, lines: Sequence[Line], prose: Prose) -> Excerpt:
    """Its heading is left out, since a result names that above it."""
    parts = [Part(paragraph, prose, keep_marks=False) for paragraph in _paragraphs(lines, prose)]
    matches = [line for line in lines if line.marked]
    if (best_at := _best_of(parts)) is None and matches and not any(map(_is_a_heading, matches)):
        # The match is in a link's target, say, or in front matter.
        parts = [Part([line], prose) for line in matches]
        best_at = _best_of(parts)
    shown = _stretch(parts, best_at or 0)
    in_sight = [line for part in shown if part.text.has_marks for line in part.lines]
    best = max(in_sight or matches or lines, key=lambda line: _worth(line.marked))
    return Excerpt(url, shown, [best, *in_sight, *matches])


def _best_of(parts: Sequence[Part]) -> int | None:
    """Find the first that shows the most different marks. It shows no more than were written."""
    best_at, most = None, 0
    for index, part in enumerate(parts):
        may_win = _worth([mark for line in part.lines for mark in line.marked]) > most
        if may_win and (worth := _worth(part.text.marked)) > most:
            best_at, most = index, worth
    return best_at


def _paragraphs(lines: Sequence[Line], prose: Prose) -> list[list[Line]]:
    """Each line of code is one too."""
    paragraphs: list[list[Line]] = []
    is_open = False
    for line in lines:
        text, is_prose = line.written.text, line.role is Role.PROSE
        if is_prose and is_open and not (LIST_ITEM.match(text) or text.lstrip().startswith("|")):
            paragraphs[-1].append(line)
        elif text.strip() and (is_prose or line.role is Role.CODE):
            paragraphs.append([line])
        elif line.role is Role.MARKUP and (summary := _SUMMARY.fullmatch(text)):
            written = line.written[slice(*summary.span(1))]
            paragraphs.append([Line(line.number, written, Role.PROSE)])
        is_open = prose.wraps and is_prose and bool(text.strip())
    return paragraphs


def _is_a_heading(line: Line) -> bool:
    is_the_title = line.role is Role.MARKUP and line.written.text.startswith("title")
    return is_the_title or line.role is Role.HEADING


def _stretch(parts: Sequence[Part], best_at: int) -> list[Part]:
    """Start at the best part, since the answer usually follows. Earlier ones fill what is left."""
    shown: list[Part] = []
    room = _ROWS
    for part in parts[best_at:]:
        # The last row is only for code, such as the command that a paragraph introduces.
        if (rows := min(room, 2) if part.is_code else room - (_ROWS - _ROWS_OF_PROSE)) <= 0:
            return shown
        if part.rows:
            room -= min(part.rows, rows)
            shown.append(part.cut_to(rows))
    earlier = list(islice((part for part in reversed(parts[:best_at]) if part.rows), room))
    return [*(part.cut_to(1) for part in reversed(earlier) if part.is_code or room > 1), *shown]


def _worth(marked: Iterable[str]) -> int:
    return len(set(map(str.lower, marked)))
