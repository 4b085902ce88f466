"""Markdown and HTML as a reader sees them: safe, true to the text, and with every line's anchor.

What parses users' text runs in a child process, within limits. Links are resolved afterwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from django.utils.safestring import SafeString, mark_safe
from selectolax.lexbor import LexborHTMLParser

from searchapp.formats.outline import HEADING_CHARACTERS
from searchapp.pages.bounded import within_limits
from searchapp.pages.rendering import markdown, raw_html, sanitiser

CHARACTERS = 500_000
LINES = 20_000

_OUTLINE_LEVELS = 3
_OUTLINE_ENTRIES = 300

Kind = Literal["markdown", "html", "note"]


class Entry(NamedTuple):
    depth: int
    text: str
    anchor: str


@dataclass(frozen=True)
class Rendering:
    html: SafeString
    outline: list[Entry]


def rendered(lines: Sequence[str], kind: Kind) -> Rendering | None:
    """Give None for what is too large or too intricate."""
    if len(lines) > LINES or sum(len(line) + 1 for line in lines) > CHARACTERS:
        return None
    return within_limits(_render, lines, kind)


def _render(lines: Sequence[str], kind: Kind) -> Rendering:
    # A lone CR would start a line here that no Citation counts.
    lines = [line.replace("\r", " ") for line in lines]
    unsafe = raw_html.page(lines) if kind == "html" else markdown.render(lines, kind == "note")
    html = sanitiser.clean(unsafe)
    return Rendering(mark_safe(html), _outline(html))


def _outline(html: str) -> list[Entry]:
    named = LexborHTMLParser(html).css(":is(h1, h2, h3, h4, h5, h6)[id]")
    headings = [(h.tag or "", text, h.id or "") for h in named if (text := h.text().strip())]
    levels = sorted({tag for tag, _, _ in headings})[:_OUTLINE_LEVELS]
    return [
        Entry(levels.index(tag), text[:HEADING_CHARACTERS], anchor)
        for tag, text, anchor in headings
        if tag in levels
    ][:_OUTLINE_ENTRIES]
