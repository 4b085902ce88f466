"""The text that a reader sees of an HTML page, with the raw lines that each piece stands on."""

import re
from collections.abc import Sequence
from contextlib import suppress
from html.parser import HTMLParser
from typing import NamedTuple

from searchapp.formats.outline import Markup, markup_of

_HIDDEN = {"script", "style", "template", "noscript", "svg"}
_HEADINGS = {"title": 1, **{f"h{level}": level for level in range(1, 7)}}
_CELLS = {"td", "th"}
# Any other tag starts a new line.
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "img", "ins", "kbd", "label", "mark", "nobr", "q", "s", "samp", "small", "span"),
    *("strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"),
}
_PARAGRAPH_OF_A_CELL = re.compile(
    r"(<t[dh]\b[^<>]*>)\s*<p\b[^<>]*>|</p>\s*(</t[dh]>)", re.IGNORECASE
)
_UNSEEN_CHARACTERS = dict.fromkeys((0xAD, 0x200B))


class VisibleLine(NamedTuple):
    """`level` is that of a heading, or 0. `goes_on` marks a later line of a `pre`."""

    text: str
    first: int
    last: int
    level: int = 0
    goes_on: bool = False


def is_html(name: str) -> bool:
    return markup_of(name) is Markup.HTML


def visible_lines(raw: Sequence[str]) -> list[VisibleLine]:
    reader = _Reader()
    # The parser gives up on some malformed declarations. What came before them is kept.
    with suppress(AssertionError):
        reader.feed("\n".join(raw))
        reader.close()
    reader.end_line()
    # A line break that is written as an entity is counted too, and may lead past the end.
    end = len(raw)
    return [v._replace(first=min(v.first, end), last=min(v.last, end)) for v in reader.lines]


def marked_lines(html: str) -> list[str]:
    """For HTML inside a document: its visible lines, with headings marked as in Markdown."""
    lines: list[str] = []
    # Wikis wrap each cell's text in a paragraph, which would end the row's line.
    html = _PARAGRAPH_OF_A_CELL.sub(r"\1\2", html)
    for line in visible_lines(html.split("\n")):
        lines += [""] * (bool(lines) and not line.goes_on)
        lines.append(f"{'#' * line.level} {line.text}" if line.level else line.text)
    return lines


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[VisibleLine] = []
        self._pieces: list[str] = []
        self._first = self._last = self._level = self._hidden = self._in_pre = 0
        self._goes_on = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._meet(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._meet(tag, -1)

    def handle_data(self, data: str) -> None:
        if self._hidden:
            return
        for number, piece in enumerate(data.split("\n"), self.getpos()[0]):
            if number > self.getpos()[0]:
                self._pieces.append(" ")
                if self._in_pre:
                    self.end_line()
            self._pieces.append(piece)
            if piece.strip():
                self._first, self._last = self._first or number, max(number, self._last)

    def end_line(self) -> None:
        text = "".join(self._pieces).translate(_UNSEEN_CHARACTERS).replace("\r", " ")
        text = text.replace("\xa0", " ").rstrip() if self._in_pre else " ".join(text.split())
        if text:
            self.lines.append(
                VisibleLine(text, self._first, self._last, self._level, self._goes_on)
            )
            self._goes_on = bool(self._in_pre)
        self._pieces, self._first, self._last = [], 0, 0

    def _meet(self, tag: str, step: int) -> None:
        if tag in _HIDDEN:
            self._hidden = max(self._hidden + step, 0)
        elif tag in _CELLS:
            self._pieces.append(" | " if step > 0 and self._first else "")
        elif tag not in _INLINE and not self._hidden:
            self.end_line()
            self._level = _HEADINGS.get(tag, 0) if step > 0 else 0
            if tag == "pre":
                self._in_pre, self._goes_on = max(self._in_pre + step, 0), False
