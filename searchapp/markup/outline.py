"""The shape of a document: its headings, and where it may best be cut."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, IntEnum, auto
from itertools import pairwise
from typing import NamedTuple

from searchapp.formats.registry import DOCUMENT_SUFFIXES
from searchapp.markup.front_matter import FrontMatter

HEADING_CHARACTERS = 200
# In the viewer, it keeps a document's anchors apart from the page's own.
ANCHOR_PREFIX = "s-"
_UNDERLINE = re.compile(r" {0,3}([-=~^*+#])\1{2,}\s*$")
_UNDERLINE_STARTS = frozenset("-=~^*+# ")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])[ \t]")
FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(`{3,}(?=[^`]*$)|~{3,})")
_DECORATION = re.compile(
    r"</?(?:a|span|code)\b[^<>]*>|\{#[^{}]*\}|\\(?=[\W_])| #+$"
    r"|[\ufdd0-\ufdd8]"  # The marks of dialects.
)
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_MARKS = frozenset("[`*_")
_EMPHASIS = re.compile(r"`+([^`]+)`+|(?<!\w)(\*{1,3}|_{1,3})(?=\w)(.+?)\2(?!\w)")


class Markup(Enum):
    MARKDOWN = auto()
    UNDERLINED = auto()
    ASCIIDOC = auto()
    # In a script or a config, `#` starts a comment.
    NONE = auto()
    # The text of a PDF, whose only blank lines are those that end its pages.
    PAGES = auto()
    # Ranked by the text that a reader sees.
    HTML = auto()


_MARKED = {
    Markup.MARKDOWN: re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*))?$"),
    Markup.ASCIIDOC: re.compile(r"(={1,6})[ \t]+(.*)$"),
}
_BY_SUFFIX = {
    # The readers of documents mark their headings so.
    **dict.fromkeys(DOCUMENT_SUFFIXES, Markup.MARKDOWN),
    **dict.fromkeys(("md", "markdown", "mdx", "mdown", "mkd"), Markup.MARKDOWN),
    **dict.fromkeys(("rst", "txt"), Markup.UNDERLINED),
    **dict.fromkeys(("adoc", "asciidoc"), Markup.ASCIIDOC),
    **dict.fromkeys(("html", "htm", "xhtml"), Markup.HTML),
    "pdf": Markup.PAGES,
}
_TEMPLATES = ("erb", "j2", "jinja", "jinja2", "tmpl", "tpl", "gotmpl", "liquid", "hbs", "njk")


def markup_of(name: str) -> Markup:
    stem, _, suffix = name.lower().rpartition(".")
    if suffix in _TEMPLATES and markup_of(stem) is Markup.MARKDOWN:
        return Markup.MARKDOWN
    return _BY_SUFFIX.get(suffix, Markup.NONE)


class Cut(IntEnum):
    """How much it harms the reader to cut just before a line."""

    PAGE = 0
    SECTION = 1
    BLOCK = 2
    INSIDE_ITEM = 3
    LINE = 4
    INSIDE_CODE = 5


class Heading(NamedTuple):
    line: int
    level: int
    text: str
    is_front_matter: bool = False


def without_markup(heading: str) -> str:
    """Give a heading as a reader sees it, without the marks of links, code and emphasis."""
    if _MARKS.isdisjoint(heading):
        return heading
    return _EMPHASIS.sub(lambda found: found[1] or found[3], _LINK.sub(r"\1", heading))


def github_slug(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).strip().replace(" ", "-")


def _tidied(heading: str) -> str:
    plain = _DECORATION.sub("", heading[: HEADING_CHARACTERS * 5].strip())
    return plain.strip()[:HEADING_CHARACTERS]


def heading_paths(headings: Sequence[Heading], lines: Iterable[int]) -> Iterator[str]:
    """Name the sections that hold each of some ascending lines, outermost first."""
    path: list[Heading] = []
    waiting, name = list(reversed(headings)), ""
    for line in lines:
        while waiting and waiting[-1].line <= line:
            while path and path[-1].level >= waiting[-1].level:
                path.pop()
            path.append(waiting.pop())
            name = " > ".join([heading.text for heading in path if heading.text])
        yield name


def outline(
    lines: Sequence[str], markup: Markup, front: FrontMatter
) -> tuple[list[Cut], list[Heading]]:
    # A member of an enum is slow to look up, and these are given for nearly every line.
    page, section, block, inside_item, any_line, inside_code = Cut
    cuts, title = [inside_code] * front.length, _tidied(front.title)
    headings = [Heading(front.title_line, 1, title, True)] if title else []
    is_markdown, is_pages = markup is Markup.MARKDOWN, markup is Markup.PAGES
    fence, after_gap, introduces, underline_at = "", True, False, 0
    underlines = ["=", "-"] if is_markdown else []
    for number, (line, following) in enumerate(pairwise([*lines[len(cuts) :], ""]), len(cuts) + 1):
        if not (text := line.strip()) or number == underline_at:
            cut, after_gap = inside_code, True
        elif fence:
            if fence in text and text.lstrip("> ").startswith(fence) and not text.strip("> `~"):
                fence, after_gap = "", True
            cut = inside_code
        elif is_pages:
            cut, after_gap = page if after_gap else block, False
        elif text[0] in "#=" and (marked := markup in _MARKED and _MARKED[markup].match(line)):
            cut, after_gap, introduces = section, True, True
            headings.append(Heading(number, len(marked[1]), _tidied(marked[2] or "")))
        elif (
            following[:1] in _UNDERLINE_STARTS
            and (underline := _UNDERLINE.match(following))
            and _may_be_underlined(line, underline[1], markup, after_gap=after_gap)
        ):
            # In reStructuredText, a style's level is the order in which it first appears.
            underlines = list(dict.fromkeys([*underlines, underline[1]]))
            cut, introduces, underline_at = section, True, number + 1
            headings.append(Heading(number, underlines.index(underline[1]) + 1, _tidied(line)))
        else:
            if is_markdown and ("```" in line or "~~~" in line):
                fence = found[1] if (found := FENCE.match(line)) else ""
            cut = any_line
            if after_gap or fence or (not text[0].isalpha() and _LIST_ITEM.match(line)):
                cut = inside_item if line[0].isspace() or introduces else block
            after_gap, introduces = False, text[-1] == ":" and not fence
        cuts.append(cut)
    return cuts, headings


def _may_be_underlined(line: str, style: str, markup: Markup, *, after_gap: bool) -> bool:
    if _UNDERLINE.match(line):
        return False
    if markup is not Markup.MARKDOWN:
        return markup is Markup.UNDERLINED
    is_first = after_gap and not line.startswith(("    ", "\t", ">", "|"))
    return is_first and style in "=-" and not (_LIST_ITEM.match(line) or FENCE.match(line))
