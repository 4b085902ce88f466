"""Markdown as HTML that is not yet sanitised."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape, unescape
from typing import Any

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from searchapp.markup.dialects.rules import END, INCLUDE_IN_CODE, MARK, UNFILLED
from searchapp.markup.front_matter import front_matter
from searchapp.markup.outline import github_slug
from searchapp.markup.rendering import dialect, raw_html, syntax
from searchapp.markup.rendering.raw_html import Anchors

_CODE_BLOCKS_COLOURED = 200
_TEMPLATE = f"{UNFILLED}.*?{END}"
# It has no quotes, since it may stand in an attribute.
_UNFILLED = "<code class=unfilled title=The&#32;site&#32;would&#32;fill&#32;this&#32;in>{}</code>"
_HEADING_ID = re.compile(r"\{ ?#([^\s{}]+)[^{}]*\}$")
_ENTITIES = {ord(sign): f"&#{ord(sign)};" for sign in '\\`*_~[]<>&|:.@"'}
_DIAGRAMS = 20
_DIAGRAM_CHARACTERS = 10_000


def render(lines: Sequence[str], anchors: Anchors, is_note: bool) -> str:
    parser, renderer = dialect.parser(is_note), _Renderer(anchors)
    front, _ = front_matter(lines)
    settings = lines[: front.length]
    text = "\n" * len(settings) + "\n".join(lines[len(settings) :]) + "\n"
    # A template's asterisks are no emphasis, and its pipes part no cells.
    tokens = parser.parse(re.sub(_TEMPLATE, lambda t: t[0].translate(_ENTITIES), text))
    html = renderer.front_matter(settings, front.title, tokens) if settings else ""
    html += renderer.render(tokens, parser.options, {})
    return MARK.sub(lambda mark: (_UNFILLED if mark[1] == UNFILLED else "{}").format(mark[2]), html)


class _Renderer(RendererHTML):
    """A public method renders the tokens of its name."""

    def __init__(self, anchors: Anchors) -> None:
        super().__init__()
        self.anchors = anchors
        self._placeholders = raw_html.Placeholders()
        self._slugs: Counter[str] = Counter()
        self._code_blocks = self._diagrams = 0

    def render(self, tokens: Sequence[Token], options: Any, env: Any) -> str:
        for token in tokens:
            if token.type == "inline" and token.map:
                token.children = list(_with_line_starts(token.children or [], *token.map))
            for html in token.children or [token]:
                if html.type in ("code_inline", "code_block", "fence"):
                    html.content = re.sub(_TEMPLATE, lambda t: unescape(t[0]), html.content)
                if html.type in ("html_block", "html_inline"):
                    for found in raw_html.IN_MARKDOWN.finditer(html.content):
                        paragraph = None if html is token else id(token)
                        self._placeholders.meet(found, (id(html), found.start()), paragraph)
        return super().render(tokens, options, env)

    def front_matter(self, lines: Sequence[str], title: str, tokens: Sequence[Token]) -> str:
        code = self._code(lines, {"-": "yaml", "+": "toml"}.get(lines[0][0], "json"), 1)
        html = f'<details class="front-matter"><summary>Front matter</summary>{code}</details>'
        if title and not any(token.tag == "h1" for token in tokens[:1]):
            html += f'<h1 id="document-title">{escape(title)}</h1>'
        return html

    def line_start(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return self.anchors.up_to(**tokens[idx].meta)

    def heading_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """Name a heading as GitHub does, since that is what documents link to."""
        words = tokens[idx + 1].children or []
        if named := words[-1].type == "text" and _HEADING_ID.search(words[-1].content):
            words[-1].content = words[-1].content[: named.start()].rstrip()
        text = "".join(word.content for word in words if word.type in ("text", "code_inline"))
        slug = named[1] if named else github_slug(text)
        repeat = f"-{self._slugs[slug]}" if self._slugs[slug] else ""
        self._slugs[slug] += 1
        return f'<{tokens[idx].tag} id="{escape(slug)}{repeat}">'

    def footnote_ref(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        label = escape(tokens[idx].meta["label"])
        return f'<sup><a href="#fn-{label}" id="fnref-{label}">[{label}]</a></sup>'

    def footnote_reference_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        label = escape(tokens[idx].meta["label"])
        return f'<div class="footnote" id="fn-{label}"><a href="#fnref-{label}">[{label}]</a> <div>'

    def footnote_reference_close(self, *_: Any) -> str:
        return "</div></div>"

    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        token = tokens[idx]
        language = next(iter(re.findall(r"[\w+#-]+", token.info)), "")
        first = _first_line(token) + (1 if token.type == "fence" else 0)
        opening = self.anchors.up_to(first - 1) if language == "mermaid" else ""
        files = [file for kind, file in MARK.findall(token.content) if kind == INCLUDE_IN_CODE]
        text = re.sub(f"{INCLUDE_IN_CODE}.*?{END}", "", token.content)
        opening += "".join(f'<p class="quiet">Included: {escape(file)}</p>' for file in files)
        code = self._code(text.split("\n")[:-1], "" if END in text else language, first)
        return opening + (self._diagram(text, code) if language == "mermaid" else code)

    code_block = fence  # type: ignore[assignment]

    def html_block(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """Show other tags as text rather than drop them: `<pod-name>` is part of a command."""
        token, parts = tokens[idx], []
        for line, piece, found in raw_html.pieces(
            token.content, raw_html.IN_MARKDOWN, token.meta.get("line") or _first_line(token)
        ):
            if found and (id(token), found.start()) in self._placeholders.markup:
                shows = found["tag"].lower() in ("img", "iframe")
                parts += [self.anchors.up_to(line) if shows else "", raw_html.reworded(found, line)]
            elif not found or found["tag"]:
                parts.append(raw_html.anchored(piece, line, self.anchors))
        return "".join(parts)

    html_inline = html_block  # type: ignore[assignment]

    def _code(self, lines: Sequence[str], language: str, first: int) -> str:
        self._code_blocks += 1
        lexer = syntax.lexer_named(language) if self._code_blocks <= _CODE_BLOCKS_COLOURED else None
        shown = enumerate(zip(lines, syntax.coloured(lines, lexer), strict=True), first)
        code = (self.anchors.up_to(n, n) + (html or escape(line)) for n, (line, html) in shown)
        return "<pre><code>" + "\n".join(code) + "</code></pre>"

    def _diagram(self, text: str, code: str) -> str:
        # It is large, and only the process that renders needs it.
        import mmdr

        self._diagrams += 1
        try:
            if self._diagrams > _DIAGRAMS or len(text) > _DIAGRAM_CHARACTERS:
                raise ValueError("It is too large, or one of too many.")
            picture = raw_html.picture(mmdr.render(text).svg(), "Diagram. Its text follows.")
        except ValueError as error:
            return f'<p class="quiet">This diagram was not drawn. {escape(str(error))}</p>{code}'
        as_text = f"<details><summary>The diagram as text</summary>{code}</details>"
        return f'<figure class="diagram">{picture}{as_text}</figure>'


def _first_line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 0


def _with_line_starts(words: list[Token], start: int, end: int) -> Iterator[Token]:
    line = start + 1
    yield Token("line_start", "", 0, meta={"line": line, "last": end})
    for word in words:
        word.meta["line"] = line
        yield word
        line += word.content.count("\n") if word.type == "html_inline" else 0
        if word.type in ("softbreak", "hardbreak"):
            line += 1
            yield Token("line_start", "", 0, meta={"line": line})
