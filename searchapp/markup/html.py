"""The text that a reader sees of an HTML page, with the raw lines that each piece stands on."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from html.parser import HTMLParser
from typing import NamedTuple

from searchapp.formats.extract import struck, with_strikes
from searchapp.markup.outline import Markup, markup_of
from searchapp.text.decoding import decode_file

_HIDDEN = {"script", "style", "template", "noscript", "svg", "del"}
_HIDING = re.compile(r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_STRIKING = re.compile(r"(?i)text-decoration(?:-line)?\s*:[\w\s#-]{0,60}line-through")
_VOID = {
    *("area", "base", "br", "col", "embed", "hr"),
    *("img", "input", "link", "meta", "source", "wbr"),
}
# End tags may be left out: each of these ends the others, and any block ends a `p`.
_SIBLINGS = {
    **dict.fromkeys(("dt", "dd"), ("dt", "dd")),
    **dict.fromkeys(("td", "th"), ("td", "th")),
    "tr": ("td", "th", "tr"),
    "li": ("li",),
    "option": ("option",),
}
_HEADINGS = {"title": 1, **{f"h{level}": level for level in range(1, 7)}}
# Any other tag starts a new line.
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "dfn", "em", "font"),
    *("i", "img", "ins", "kbd", "label", "mark", "nobr", "q", "s", "samp", "small", "span"),
    *("strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"),
}
_PARAGRAPH_OF_A_CELL = re.compile(
    r"(<t[dh]\b[^<>]*>)\s*<p\b(?![^<>]*(?:hidden|display|line-through))[^<>]*>|</p>\s*(</t[dh]>)",
    re.IGNORECASE,
)
_CHARSET = re.compile(rb"""(?i)<(?:meta|\?xml)\s[^<>]*?(?:charset|encoding) *= *["']?([\w-]+)""")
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


def decode_part(data: bytes, charset: str | None = None) -> str:
    """Read a part of a mail or of a Word file. The charset that it names may be wrong."""
    declared = _CHARSET.search(data)
    for name in filter(None, [charset, "utf-8", declared and declared[1].decode()]):
        with suppress(LookupError, ValueError):
            return data.removeprefix(codecs.BOM_UTF8).decode(name).removeprefix("\ufeff")
    return decode_file(data)


def visible_lines(raw: Sequence[str]) -> list[VisibleLine]:
    reader = _Reader()
    # The parser gives up on some malformed declarations, and on a character reference of
    # thousands of digits. What came before them is kept.
    with suppress(AssertionError, ValueError):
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
        if lines and not line.goes_on:
            lines.append("")
        lines.append(f"{'#' * line.level} {line.text}" if line.level else line.text)
    return lines


class _Element(NamedTuple):
    tag: str
    is_hidden: bool = False
    is_struck: bool = False


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[VisibleLine] = []
        self._pieces: list[str] = []
        self._first = self._last = self._level = self._in_pre = 0
        self._goes_on = False
        self._open, self._open_tags = [_Element("")], Counter[str]()
        self._striking_classes: set[str] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _INLINE and tag not in _VOID and tag not in _HIDDEN:
            while self._open[-1].tag in ("p", *_SIBLINGS.get(tag, ())):
                self._close()
        parent, values = self._open[-1], {name: value or "" for name, value in attrs}
        style, classes = values.get("style", ""), values.get("class", "").split()
        hides = values.get("hidden") not in (None, "until-found") or bool(_HIDING.search(style))
        # A page that hides all of itself is shown by a script.
        hides = hides and tag not in ("html", "body")
        # Word's pages mark a tracked deletion by a class.
        hides = hides or tag in _HIDDEN or "msoDel" in classes
        strikes = tag in ("s", "strike") or not self._striking_classes.isdisjoint(classes)
        strikes = strikes or bool(_STRIKING.search(style))
        self._open.append(_Element(tag, parent.is_hidden or hides, parent.is_struck or strikes))
        self._open_tags[tag] += 1
        self._on_tag(tag, is_start=True)
        if tag in _VOID:
            self._close()

    def handle_endtag(self, tag: str) -> None:
        while self._open_tags[tag] and self._open[-1].tag != tag:
            self._close()
        self._on_tag(tag, is_start=False)
        if self._open_tags[tag]:
            self._close()

    def handle_data(self, data: str) -> None:
        element = self._open[-1]
        # Google Docs and Excel strike text by a class.
        for rule in data.split("}") if element.tag == "style" else ():
            selector, _, declarations = rule.partition("{")
            if _STRIKING.search(declarations):
                names = (re.fullmatch(r"\w*\.([\w-]+)", one.strip()) for one in selector.split(","))
                self._striking_classes.update(name[1] for name in names if name)
        if element.is_hidden:
            return
        for number, piece in enumerate(data.split("\n"), self.getpos()[0]):
            if number > self.getpos()[0]:
                self._pieces.append(" ")
                if self._in_pre:
                    self.end_line()
            self._pieces.append(struck(piece, element.is_struck))
            if piece.strip():
                self._first, self._last = self._first or number, max(number, self._last)

    def end_line(self) -> None:
        text = with_strikes("".join(self._pieces)).translate(_UNSEEN_CHARACTERS).replace("\r", " ")
        text = text.replace("\xa0", " ").rstrip() if self._in_pre else " ".join(text.split())
        if text:
            line = VisibleLine(text, self._first, self._last, self._level, self._goes_on)
            self.lines.append(line)
            self._goes_on = bool(self._in_pre)
        self._pieces, self._first, self._last = [], 0, 0

    def _close(self) -> None:
        self._open_tags[self._open.pop().tag] -= 1

    def _on_tag(self, tag: str, *, is_start: bool) -> None:
        if self._open[-1].is_hidden:
            return
        if tag in ("td", "th"):
            self._pieces.append(" | " if is_start and self._first else "")
        elif tag not in _INLINE:
            self.end_line()
            self._level = _HEADINGS.get(tag, 0) if is_start else 0
            if tag == "pre":
                self._in_pre = self._in_pre + 1 if is_start else max(self._in_pre - 1, 0)
                self._goes_on = False
