"""Markdown rendered safely, in blocks that know their lines so that `#L12` still works."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from searchapp.pages import syntax
from searchapp.ranking.outline import Markup, markup_of

RENDERED_CHARACTERS = 500_000

_HEADINGS = {f"h{level}" for level in range(1, 7)}
_TAGS = _HEADINGS | {
    *("a", "b", "blockquote", "br", "code", "dd", "del", "details", "div", "dl", "dt", "em", "hr"),
    *("i", "kbd", "li", "ol", "p", "pre", "s", "span", "strong", "sub", "summary", "sup", "table"),
    *("tbody", "td", "th", "thead", "tr", "ul"),
}
_ATTRIBUTES = {
    "a": {"href", "title", "name"},
    "ol": {"start"},
    **{cell: {"colspan", "rowspan"} for cell in ("td", "th")},
    **{heading: {"id"} for heading in _HEADINGS},
}
# Keeps a document's anchors apart from the page's own.
_ANCHOR_PREFIX = "s-"
_TAG_START = re.compile(r"<(?!!--)/?([a-zA-Z][\w-]*)?")
_FRONT_MATTER = re.compile(r"\A---(\n(?:.*\n){1,100}?)---$", re.MULTILINE)
_CODE_BLOCKS_COLOURED = 200


@dataclass(frozen=True)
class Block:
    """`lines` also takes in the blank ones before it."""

    lines: range
    html: SafeString


def render(lines: Sequence[str], *, root: str = "", is_note: bool = False) -> list[Block]:
    """`root` is the URL under which a link that starts with a slash lies.

    A note is typed into a box, so its line breaks are kept and its tags are text.
    """
    # A lone CR would start a line here that no Citation counts.
    text = _FRONT_MATTER.sub(r"```yaml\1```", "\n".join(lines).replace("\r", " "))
    parser = MarkdownIt(
        "commonmark", {"html": not is_note, "breaks": is_note}, renderer_cls=_Renderer
    )
    parser.enable(["table", "strikethrough"])
    cleaner = nh3.Cleaner(
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        allowed_classes={"span": syntax.CLASS_NAMES},
        set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
        url_schemes={"http", "https", "mailto"},
        attribute_filter=partial(_attribute, root),
    )
    blocks, first = [], 1
    for tokens in _top_level(parser.parse(text)):
        end = (tokens[0].map or [0, first])[1] + 1
        html = cleaner.clean(parser.renderer.render(tokens, parser.options, {}))
        blocks.append(Block(range(first, end), mark_safe(html)))
        first = end
    return blocks


def _top_level(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for index, token in enumerate(tokens):
        if token.level == 0 and token.nesting <= 0:
            yield tokens[start : index + 1]
            start = index + 1


def _attribute(root: str, tag: str, name: str, value: str) -> str | None:
    if name in ("id", "name"):
        return _ANCHOR_PREFIX + value
    if name != "href":
        return value
    try:
        link = urlsplit(value)
    except ValueError:
        return None
    if link.scheme or link.netloc:
        return value
    is_line = re.fullmatch(r"(L\d+(-L\d+)?)?", link.fragment)
    stays_rendered = root and not link.query and markup_of(link.path) is Markup.MARKDOWN
    return link._replace(
        path=root + link.path if link.path.startswith("/") else link.path,
        query="view=rendered" if stays_rendered else link.query,
        fragment=link.fragment if is_line else _ANCHOR_PREFIX + link.fragment,
    ).geturl()


class _Renderer(RendererHTML):
    def __init__(self, parser: Any = None) -> None:
        super().__init__(parser)
        self._slugs: Counter[str] = Counter()
        self._code_blocks = 0

    def heading_open(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        """Name a heading as GitHub does, since that is what documents link to."""
        words = tokens[index + 1].children or []
        text = "".join(word.content for word in words if word.type in ("text", "code_inline"))
        slug = re.sub(r"[^\w -]", "", text.lower()).strip().replace(" ", "-")
        repeat = f"-{self._slugs[slug]}" if self._slugs[slug] else ""
        self._slugs[slug] += 1
        return f'<{tokens[index].tag} id="{slug}{repeat}">'

    def image(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """A remote image would tell its host who reads what, and a local one is not a Source."""
        label = escape(f"[image: {tokens[idx].content or 'no description'}]")
        address = str(tokens[idx].attrGet("src"))
        is_in_a_link = sum(token.nesting for token in tokens[:idx] if token.tag == "a")
        if address.startswith(("http://", "https://")) and not is_in_a_link:
            return f'<a href="{escape(address)}">{label}</a>'
        return label

    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        self._code_blocks += 1
        language = next(iter(tokens[idx].info.split()), "")
        lexer = syntax.lexer_named(language) if self._code_blocks <= _CODE_BLOCKS_COLOURED else None
        lines = tokens[idx].content.removesuffix("\n").split("\n")
        shown = zip(lines, syntax.coloured(lines, lexer), strict=True)
        return (
            "<pre><code>"
            + "\n".join(html or escape(line) for line, html in shown)
            + "</code></pre>"
        )

    def html_block(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """Show other tags as text rather than drop them: `<pod-name>` is part of a command."""
        return _TAG_START.sub(
            lambda found: found[0] if (found[1] or "").lower() in _TAGS else escape(found[0]),
            tokens[idx].content,
        )

    html_inline = html_block  # type: ignore[assignment]
