"""Markdown and HTML as a reader sees them: safe, true to the text, and with every line's anchor.

What parses users' text runs in a child process, within limits. Links are resolved afterwards.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Literal

from django.utils.safestring import SafeString, mark_safe
from selectolax.lexbor import LexborHTMLParser, LexborNode

from searchapp.markup.anchors import heading_ids
from searchapp.markup.dialects.rules import Site
from searchapp.markup.outline import ANCHOR_PREFIX, HEADING_CHARACTERS
from searchapp.markup.rendering import markdown, raw_html, sanitiser
from searchapp.markup.rendering.layout import Layout
from searchapp.markup.rendering.sandbox import within_limits

CHARACTERS = 500_000
LINES = 20_000

_OUTLINE_LEVELS = 3
_OUTLINE_ENTRIES = 300

Kind = Literal["markdown", "html", "note"]
# A heading's depth, text and anchor.
Entry = tuple[int, str, str]


class Rendering:
    """Serves one request, which puts its links and notes into the tree of `body`."""

    def __init__(self, html: str, outline: list[Entry]) -> None:
        self.body, self.outline = parse(html), outline

    @cached_property
    def html(self) -> SafeString:
        return mark_safe(self.body.inner_html or "")


def parse(html: str) -> LexborNode:
    body = LexborHTMLParser(f"<!doctype html><body>{html}").body
    assert body
    return body


def insert_before(node: LexborNode, html: str) -> None:
    for child in parse(html).iter(include_text=True):
        node.insert_before(child)


def replace_with(node: LexborNode, html: str) -> None:
    insert_before(node, html)
    node.decompose()


def rendered(
    lines: Sequence[str], kind: Kind, path: str = "", site: Site | None = None
) -> Rendering | None:
    """Give None for what is too large or too intricate."""
    if len(lines) > LINES or sum(len(line) + 1 for line in lines) > CHARACTERS:
        return None
    result = within_limits(_render, [*Layout(site).lines(lines, path), (len(lines), "")], kind)
    return Rendering(*result) if result else None


def _render(numbered: Sequence[tuple[int, str]], kind: Kind) -> tuple[str, list[Entry]]:
    # A lone CR would start a line here that no Citation counts.
    lines = [line.replace("\r", " ") for _, line in numbered]
    anchors = raw_html.Anchors([number for number, _ in numbered])
    to_html = raw_html.page if kind == "html" else partial(markdown.render, is_note=kind == "note")
    body = parse(sanitiser.clean(to_html(lines, anchors) + anchors.up_to(len(lines))))
    named = body.css(":is(h1, h2, h3, h4, h5, h6)[id]")
    headings = [(h.tag or "", h.text().strip()[:HEADING_CHARACTERS], h.id or "") for h in named]
    levels = sorted({tag for tag, text, _ in headings if text})[:_OUTLINE_LEVELS]
    outline = [(levels.index(h), text, at) for h, text, at in headings if text and h in levels]
    # A link may use the id that another generator gives a heading.
    taken = {node.id for node in body.css("[id]")}
    for name, index in heading_ids([text for _, text, _ in headings]).items():
        if ANCHOR_PREFIX + name not in taken and (start := named[index].first_child):
            insert_before(start, f'<span id="{ANCHOR_PREFIX}{name}"></span>')
    return body.inner_html or "", outline[:_OUTLINE_ENTRIES]
