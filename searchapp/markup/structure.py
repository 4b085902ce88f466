"""One parse of a whole text, which ranking and the Catalog share."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from searchapp.markup.dialects import plain_lines
from searchapp.markup.dialects.rules import BLOCKS, END, INCLUDE, MARK, UNFILLED, VERBATIM, Page
from searchapp.markup.front_matter import FrontMatter
from searchapp.markup.html import VisibleLine, visible_lines
from searchapp.markup.outline import FENCE, HEADING_CHARACTERS, Cut, Heading, Markup, outline

# A first heading that stands further down names a section, not the page.
_TITLE_LINES = 40
_NAMED_PAGE = re.compile(r"(?i)(?!_?index\.|readme\.)(.+?)(?:\.html)?\.(?:mdx?|markdown)(?:\.erb)?")
LIST_ITEM = re.compile(r"[\s>]*(?:[-*+]|\d{1,9}[.)])[ \t]")

# A fence, or a line that has only the marks of a dialect.
_WRAPPER = re.compile(rf"{FENCE.pattern}|(?:\s*+{MARK.pattern})++$")
_STARTS = {*"`~>-*+123456789", *BLOCKS, INCLUDE, UNFILLED}
# A rule, also that of a table; a link's definition; a comment or a wrapper.
_ONLY_MARKUP = re.compile(
    r"[-=*_~^+#|:>\s]+|\[[^\]^]+\]: \S+|<!--.*-->"
    r"|(?:</?(?:a|div|section|details|table|thead|tbody|tr|td|ul|ol|p|br)\b[^<>]*>\s*)+"
)


class Structure(NamedTuple):
    """`lines` are what a reader sees. `cuts` has one for each, and `headings` count in them.

    They are as many as the `raw` lines, but in an HTML page, whose `visible` lines lead to those.
    """

    markup: Markup
    raw: Sequence[str]
    lines: Sequence[str]
    cuts: Sequence[Cut]
    headings: Sequence[Heading]
    front_matter: FrontMatter
    visible: list[VisibleLine] | None = None
    # What a wiki would call the page, if that has no top heading.
    name: str = ""

    @property
    def title(self) -> str:
        return self.name or "".join(h.text for h in self.headings[:1] if h.line <= _TITLE_LINES)

    @property
    def raw_headings(self) -> Sequence[Heading]:
        if not self.visible:
            return self.headings
        return [h._replace(line=self.visible[h.line - 1].first) for h in self.headings]


def structure_of(raw: Sequence[str], markup: Markup, path: str = "") -> Structure:
    """A note has no path."""
    if markup is Markup.HTML:
        return _of_html(raw)
    page = Page(raw, path)
    lines = judged = plain_lines(page)
    if VERBATIM in page.text:
        judged = ["~" * 20 if line.count(VERBATIM) == 1 else line for line in lines]
    cuts, headings = outline(judged, markup, page.front_matter)
    file = all(h.level > 1 for h in headings[:1]) and _NAMED_PAGE.fullmatch(path.split("/")[-1])
    name = re.sub(r"(?<=[^\W\d])-\b|\b-(?=[^\W\d])", " ", file[1]) if file else ""
    return Structure(markup, raw, lines, cuts, headings, page.front_matter, name=name)


def _of_html(raw: Sequence[str]) -> Structure:
    visible = visible_lines(raw)
    blocks = {True: Cut.INSIDE_CODE, False: Cut.BLOCK}
    cuts = [Cut.SECTION if line.level else blocks[line.goes_on] for line in visible]
    titles = ((number, line) for number, line in enumerate(visible, 1) if line.level)
    headings = [Heading(n, line.level, line.text[:HEADING_CHARACTERS]) for n, line in titles]
    lines = [line.text for line in visible]
    return Structure(Markup.HTML, raw, lines, cuts, headings, FrontMatter(), visible)


class Role(StrEnum):
    """What a line is to its reader."""

    PROSE = "p"
    CODE = "c"
    HEADING = "h"
    # Front matter, fences, rules and blank lines.
    MARKUP = "m"


def roles_of(structure: Structure) -> list[Role]:
    markup, start = structure.markup, structure.front_matter.length
    if markup is Markup.PAGES:
        return [Role.PROSE] * len(structure.lines)
    # A member of an enum is slow to look up, and this runs for every line that is indexed.
    prose, code, heading, only_markup = Role
    section, inside_code, is_asciidoc = Cut.SECTION, Cut.INSIDE_CODE, markup is Markup.ASCIIDOC
    roles, role = [only_markup] * start, only_markup
    in_a_list = in_a_listing = False
    indents = (" " if markup is Markup.UNDERLINED else "    ", "\t")
    for line, cut in zip(structure.lines[start:], structure.cuts[start:], strict=True):
        previous = role
        if line[:1].isalpha() and section < cut < inside_code and not in_a_listing:
            role, in_a_list = prose, in_a_list and previous is prose
        elif is_asciidoc and line.rstrip() in ("----", "...."):
            role, in_a_listing = only_markup, not in_a_listing
        elif not (text := line.strip()) or (text[0] in _STARTS and _WRAPPER.match(text)):
            # What a tab or a callout holds is indented like a list's item.
            role, in_a_list = only_markup, in_a_list or END in text
        elif in_a_listing or (cut is inside_code and previous is not heading):
            role = code
        elif cut is section:
            role, in_a_list = heading, False
        elif _ONLY_MARKUP.fullmatch(text):
            role = only_markup
        elif not in_a_list and previous is not prose and line.startswith(indents):
            role = code
        else:
            goes_on = line[0].isspace() or previous is prose
            role, in_a_list = prose, (in_a_list and goes_on) or bool(LIST_ITEM.match(line))
        roles.append(role)
    return roles


def roles_of_visible(lines: Sequence[VisibleLine]) -> list[Role]:
    in_pre = (any(line.goes_on for line in lines[n : n + 2]) for n in range(len(lines)))
    roles = (Role.CODE if is_code else Role.PROSE for is_code in in_pre)
    return [Role.HEADING if line.level else role for line, role in zip(lines, roles, strict=True)]
