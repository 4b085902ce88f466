"""A short text with its marks, and Markdown's inline markup taken out of it.

A parser would not say where in the source each piece of text stood, and so would lose the marks.
"""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress

from django.utils.safestring import SafeString

from searchapp.text.matching import Span

_MARKED, _CODE, _STRONG = 1, 2, 4
_TAGS = {_MARKED: "mark", _CODE: "code", _STRONG: "b"}
_WITH_STYLE = {added: bytes(style | added for style in range(256)) for added in _TAGS}
_SPARE_SPACE = re.compile(r"^\s+|\s+$|(?<=\s)\s+")
_RUN = re.compile(b"|".join(b"%c+" % style for style in range(8)))
_MARK = re.compile(b"[%s]+" % bytes(style for style in range(8) if style & _MARKED))
_SENTENCE_END = re.compile(r"[.!?] (?=[A-Z])")
_CHARACTERS_BEFORE_A_MARK = 50
_LONGEST_WORD = 20

_LABEL = r"(?:\\.|[^\[\]\\]|\[[^\[\]]*\]){0,400}"
_TARGET = r"(?:\((?:\\.|[^()\\]|\([^()]*\)){0,600}\)|\[[\w .-]*\](?![\[(]))"
_START = re.compile(
    r"\s*(?:>\s*)*(?:#{1,6}\s+|={1,6}\s+|(?P<bullet>[-*+])(?=\s)|\|\s*(?=.*\|\s*$))?"
)
# Each alternative has one group, which is what remains of it. The lookahead only saves time.
_INLINE = re.compile(
    r"(?=[`\\!\[<*&|{%])(?:"
    r"(?<!`)``(?P<long_code>[^`].*?)``(?!`)|(?<!`)`(?P<code>[^`]+)`"
    r"|\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?<!\w)!?\[\[(?:[^\[\]|]+\|)?(?P<wiki_link>[^\W\d][^\[\]$=]*)(?<! )\]\]"
    r"|(?P<unseen>)(?:<!--.{0,400}?-->|(?<!\S)%%[^%]+%%$|\{: ?(?:[.#]|\w+=)[^{}]*\}|^\[!\w+\][+-]?)"
    rf"|!\[(?P<image>{_LABEL})\]{_TARGET}"
    rf"|(?<![\w\]])\[(?P<link>{_LABEL})\]{_TARGET}"
    r"|<(?P<address>https?://[^\s<>]+)>"
    r"|(?<![\w*/])\*\*(?P<strong>[^\s*/.](?:[^*]{0,300}[^\s*/])?)\*\*"
    r"|(?<![^\s(])\*(?P<emphasis>[\w(](?:[^*]{0,300}[^\s*/.])?)\*(?![\w*])"
    r"|(?P<entity>&(?:\w{2,8}|#\d{2,6}|#x\w{2,5});)"
    r"|(?P<anchor>)(?:\{#[\w.-]+\}$|<a (?:name|id)=[^<>]*>\s*</a>)"
    r"|(?P<row_end>)(?<=\s)\|\s*$"
    r"|(?P<line_break>)<br ?/?>"
    r"""|<img\s(?:[^<>]*?\balt=["'](?P<picture>[^"'<>]*)["'])[^<>]*>"""
    r"|<a\s[^<>]*>(?P<html_link>.{0,400}?)</a>"
    r"|<code>(?P<html_code>[^<>]*)</code>"
    r"|<(?:b|i|em|strong|kbd|span)\b[^<>]*>(?P<html_style>[^<>]*)</(?:b|i|em|strong|kbd|span)>)"
)


@dataclass(slots=True)
class Styled:
    """`styles` has a byte for each character."""

    text: str
    styles: bytes

    @classmethod
    def of(cls, text: str, marks: Iterable[Span] = ()) -> "Styled":
        styles = bytearray(len(text))
        for start, end in marks:
            styles[start:end] = styles[start:end].translate(_WITH_STYLE[_MARKED])
        return cls(text, bytes(styles))

    def __add__(self, other: "Styled") -> "Styled":
        return Styled(self.text + other.text, self.styles + other.styles)

    def __getitem__(self, part: slice) -> "Styled":
        return Styled(self.text[part], self.styles[part])

    def lines(self) -> Iterator["Styled"]:
        start = 0
        for line in self.text.split("\n"):
            yield Styled(line, self.styles[start : start + len(line)])
            start += len(line) + 1

    @property
    def has_marks(self) -> bool:
        return _MARK.search(self.styles) is not None

    @property
    def marked(self) -> list[str]:
        return [self.text[found.start() : found.end()] for found in _MARK.finditer(self.styles)]

    def __str__(self) -> SafeString:
        """Give it as HTML."""
        parts = []
        for run in _RUN.finditer(self.styles):
            part = html.escape(self.text[run.start() : run.end()])
            if styles := self.styles[run.start()]:
                for style, tag in _TAGS.items():
                    part = f"<{tag}>{part}</{tag}>" if styles & style else part
            parts.append(part)
        return SafeString("".join(parts))

    def with_style(self, added: int) -> "Styled":
        return Styled(self.text, self.styles.translate(_WITH_STYLE[added]))

    def cut_to(self, width: int) -> "Styled":
        """Keep the stretch with the most different marks, from a sentence's start if possible."""
        if len(self.text) <= width:
            return self
        text, marks = self.text, [found.span() for found in _MARK.finditer(self.styles)]
        lead = min(_CHARACTERS_BEFORE_A_MARK, width // 4)
        words = [(a, b, text[a:b].lower()) for a, b in marks]

        def worth(start: int) -> int:
            return len({word for a, b, word in words if start <= a and b <= start + width})

        sentences = [0, *(found.end() for found in _SENTENCE_END.finditer(text))]
        start = max([*sentences, *(max(a - lead, 0) for a, _ in marks[:50])], key=worth)
        if marks and not worth(start):
            start = max(marks[0][0] - lead, 0)
        start = start if start in sentences else min(start, len(text) - width)
        end = start + width
        first_mark = next((a for a, _ in marks if a >= start), end)
        last_mark = max((b for _, b in marks if b <= end), default=start)
        if start not in sentences:
            start = text.find(" ", start, min(start + _LONGEST_WORD, first_mark)) + 1 or start
        if end < len(text):
            space = text.rfind(" ", max(end - _LONGEST_WORD, last_mark), end)
            end = space if space > start else end
        return self[start:end].with_ellipses(before=start > 0, after=end < len(text))

    def with_ellipses(self, *, before: bool, after: bool) -> "Styled":
        text = _ELLIPSIS + self if before else self
        return text + _ELLIPSIS if after else text

    def without_markup(self, *, keep_marks: bool = False) -> "Styled":
        """With `keep_marks`, a target or any markup that holds a mark stays."""
        start = _START.match(self.text)
        assert start
        at = 0 if keep_marks and self[: start.end()].has_marks else start.end()
        plain = _plain(self[at:], keep_marks)
        return (Styled.of("•") + plain if at and start["bullet"] else plain)._with_single_spaces()

    def _with_single_spaces(self) -> "Styled":
        if " ".join(self.text.split()) == self.text:
            return self
        kept = bytearray(b"\1" * len(self.text))
        for found in _SPARE_SPACE.finditer(self.text):
            if not self.styles[found.start()]:
                kept[slice(*found.span())] = bytes(len(found[0]))
        return Styled("".join(compress(self.text, kept)), bytes(compress(self.styles, kept)))


SPACE, _ELLIPSIS = Styled.of(" "), Styled.of("…")


def _plain(written: Styled, keep_marks: bool) -> Styled:
    pieces, at = [], 0
    for found in _INLINE.finditer(written.text):
        kind = found.lastgroup or ""
        (start, end), (first, last) = found.span(), found.span(kind)
        remains = _what_remains(kind, written[first:last], keep_marks)
        if keep_marks and (written[start:first] + written[last:end]).has_marks:
            target = written[last + 2 : end - 1]
            if kind not in ("image", "link") or not target.has_marks:
                continue
            remains += Styled.of(" (") + target + Styled.of(")")
        if kind != "row_end" or "|" in written.text[:start]:
            pieces += [written[at:start], remains]
            at = end
    if not pieces:
        return written
    pieces.append(written[at:])
    return Styled("".join([p.text for p in pieces]), b"".join([p.styles for p in pieces]))


def _what_remains(kind: str, inside: Styled, keep_marks: bool) -> Styled:
    match kind:
        case "code" | "long_code" | "html_code":
            return inside.with_style(_CODE)
        case "strong":
            return _plain(inside, keep_marks).with_style(_STRONG)
        case "entity" if not (keep_marks and inside.has_marks):
            return Styled.of(html.unescape(inside.text))
        case "entity" | "escaped" | "address":
            return inside
        case "image" | "picture":
            return Styled.of("Image: " if inside.text else "Image") + _plain(inside, keep_marks)
        case "line_break":
            return SPACE
    return _plain(inside, keep_marks)
