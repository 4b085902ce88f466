"""Markdown rendered safely, in blocks that know their lines so that `#L12` still works."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from searchapp.pages import sanitiser, syntax

RENDERED_CHARACTERS = 500_000
RENDERED_LINES = 20_000

_TAG_START = re.compile(r"<(?!!--)/?([a-zA-Z][\w-]*)?")
_FRONT_MATTER = re.compile(r"\A---(\n(?:.*\n){1,100}?)---$", re.MULTILINE)
_CONTAINER = re.compile(r"<(/?)(?:details|table|div)\b", re.IGNORECASE)
_CODE_BLOCKS_COLOURED = 200


@dataclass(frozen=True)
class Block:
    """`lines` also takes in the blank ones before it."""

    lines: range
    html: SafeString


def render(lines: Sequence[str], *, root: str = "", is_note: bool = False) -> list[Block]:
    """A note is typed into a box, so its line breaks are kept and its tags are text."""
    # A lone CR would start a line here that no Citation counts.
    text = _FRONT_MATTER.sub(r"```yaml\1```", "\n".join(lines).replace("\r", " "))
    # Past its own limit on nesting, the parser would drop the rest without a word.
    options = {"html": not is_note, "breaks": is_note, "maxNesting": sys.maxsize}
    parser = MarkdownIt("commonmark", options, renderer_cls=_Renderer)
    parser.enable(["table", "strikethrough"])
    cleaner = sanitiser.cleaner(root)
    blocks, first = [], 1
    for tokens in _top_level(parser.parse(text)):
        end = max((token.map or [0, first])[1] for token in tokens if token.nesting >= 0) + 1
        html = cleaner.clean(parser.renderer.render(tokens, parser.options, {}))
        blocks.append(Block(range(first, end), mark_safe(html)))
        first = end
    return blocks


def render_html(lines: Sequence[str], *, root: str) -> list[Block]:
    """An HTML page has no blocks that know their lines."""
    return [Block(range(0), mark_safe(sanitiser.cleaner(root).clean("\n".join(lines))))]


def _top_level(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each is cleaned alone, so HTML that spans blank lines has to stay in one."""
    start = unclosed = 0
    for index, token in enumerate(tokens):
        if token.type == "html_block":
            slashes = _CONTAINER.findall(token.content)
            unclosed = max(unclosed + slashes.count("") - slashes.count("/"), 0)
        if token.level == 0 and token.nesting <= 0 and (not unclosed or index == len(tokens) - 1):
            yield tokens[start : index + 1]
            start = index + 1


class _Renderer(RendererHTML):
    def __init__(self, parser: Any = None) -> None:
        super().__init__(parser)
        self._slugs: Counter[str] = Counter()
        self._code_blocks = 0
        self._is_in_a_link = False

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        self._is_in_a_link = tokens[idx].nesting > 0
        return self.renderToken(tokens, idx, options, env)

    link_close = link_open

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
        if address.startswith(("http://", "https://")) and not self._is_in_a_link:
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
            lambda found: (
                found[0] if (found[1] or "").lower() in sanitiser.TAGS else escape(found[0])
            ),
            tokens[idx].content,
        )

    html_inline = html_block  # type: ignore[assignment]
