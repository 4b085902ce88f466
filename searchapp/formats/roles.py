"""What each line of a document is to its reader: prose, code, a heading, or only markup."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from searchapp.formats.html import VisibleLine
from searchapp.formats.outline import Cut, Heading, Markup, outline

LIST_ITEM = re.compile(r"[\s>]*(?:[-*+]|\d{1,9}[.)])[ \t]")

_FENCE = re.compile(r"[\s>]*(?:[-*+] +|\d{1,9}[.)] +)?(?:`{3,}[^`]*|~{3,}.*)")
# A rule, also that of a table; a template's tag; a link's definition; a comment or a wrapper.
_ONLY_MARKUP = re.compile(
    r"[-=*_~^+#|:>\s]+|\{%[^%]*%\}|\{\{[<%][^{}]*\}\}|\[[^\]^]+\]: \S+|<!--.*-->"
    r"|(?:</?(?:a|div|section|details|table|thead|tbody|tr|td|ul|ol|p|br)\b[^<>]*>\s*)+"
)
_ASCIIDOC_LISTING = ("----", "....")
_CODE_INDENT = ("    ", "\t")


class Role(Enum):
    PROSE = auto()
    CODE = auto()
    HEADING = auto()
    # Front matter, fences, rules and blank lines.
    MARKUP = auto()


def roles_of(lines: Sequence[str], markup: Markup) -> Iterator[tuple[Role, Heading | None]]:
    in_a_list = in_a_listing = False
    role, may_be_front_matter = Role.MARKUP, True
    front_matter = ""
    for line, (cut, heading) in zip(lines, outline(lines, markup), strict=True):
        text, previous = line.strip(), role
        if may_be_front_matter and text in ("---", "+++") and cut is Cut.INSIDE_CODE:
            role, front_matter = Role.MARKUP, text
        elif front_matter and cut is Cut.INSIDE_CODE:
            role, front_matter = Role.MARKUP, "" if text in (front_matter, "...") else front_matter
        elif markup is Markup.ASCIIDOC and line.rstrip() in _ASCIIDOC_LISTING:
            role, in_a_listing = Role.MARKUP, not in_a_listing
        elif not text or _FENCE.fullmatch(line):
            role = Role.MARKUP
        elif in_a_listing or (cut is Cut.INSIDE_CODE and previous is not Role.HEADING):
            role = Role.CODE
        elif heading:
            role, in_a_list = Role.HEADING, False
        elif _ONLY_MARKUP.fullmatch(text):
            role = Role.MARKUP
        elif _is_indented(line, markup) and not in_a_list and previous is not Role.PROSE:
            role = Role.CODE
        else:
            goes_on = line[0].isspace() or previous is Role.PROSE
            role, in_a_list = Role.PROSE, bool(LIST_ITEM.match(line)) or (in_a_list and goes_on)
        may_be_front_matter = False
        yield role, heading


def roles_of_visible(lines: Sequence[VisibleLine]) -> list[Role]:
    def is_code(index: int) -> bool:
        return any(line.goes_on for line in lines[index : index + 2])

    return [
        Role.HEADING if line.level else Role.CODE if is_code(index) else Role.PROSE
        for index, line in enumerate(lines)
    ]


def _is_indented(line: str, markup: Markup) -> bool:
    if markup is Markup.UNDERLINED:
        return line[0].isspace()
    return markup is not Markup.PAGES and line.startswith(_CODE_INDENT)
