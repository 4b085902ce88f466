"""MkDocs's admonitions, tabs and snippets, and the attribute lists that kramdown has too."""

import re

from searchapp.markup.dialects.mdx import fenced_box
from searchapp.markup.dialects.rules import END, INCLUDE, INDENTED_BOX, LEAD, Page, Rule, titled

_SCISSORS, _FILE = r"^([ \t]*+)-++8<-++", r"[^\s.]*+\.\S++"
_SECTION = r"^[^\w\n`]*+8<-+ \[(?:start|end):[\w-]+\][^\w\n]*+$"
_ATTRIBUTE = r"""(?:[.#][\w:-]++|[\w-]++=(?:"[^"\n{]*"|'[^'\n{]*'|[^\s{}"']++))"""
_LIST = rf"(?P<list> *+(?:{_ATTRIBUTE} *+)++)\}}"


def _admonition(found: re.Match[str], page: Page) -> str:
    """But for `kind "Title"` all is kept, since `!!! Never run "rm"` names no kind."""
    named = re.fullmatch(r'([\w-]*+)(?: +(?:inline|end|annotate))*+ *+(?:"(.*)")? *', found[2])
    return found[1] + INDENTED_BOX + (titled(*named.groups()) if named else found[2]) + END


def part_of(lines: list[str], part: str) -> list[str]:
    """Give the lines that `a.md:4:6` or `a.md:name` means, without the marks of sections."""
    marks = [n for n, line in enumerate(lines) if "8<-" in line and f":{part}]" in line]
    start, stop = (*marks, len(lines), len(lines))[:2]
    if span := re.fullmatch(r"(\d{0,7})(?::(\d{0,7}))?", part):
        start, stop = max(int(span[1] or 1) - 1, 0), int(span[2] or len(lines))
    return [line for line in lines[start:stop] if not re.match(_SECTION, line)]


def _snippets(found: re.Match[str], page: Page) -> str:
    files = re.sub(r"(?m)^ *;.*", "", found[2])
    return found[1] + re.sub(r"\S.*", rf"{INCLUDE}/\g<0>|/docs/\g<0>{END}", files)


def _anchor(found: re.Match[str], page: Page) -> str:
    before, named = found.groupdict(""), re.search(r"(?<!\S)#([\w:-]+)", found["list"])
    if heading := before.get("heading"):
        return f"{heading.rstrip()} {{#{named[1]}}}" if named else heading.rstrip()
    return before.get("link", "") + (f'<a id="{named[1]}"></a>' if named else "")


ADMONITION = Rule("!!!", LEAD + r"!!!(?: ++|(?=[a-z]))(\S.*)", _admonition)
RULES = [
    Rule("8<-", _SECTION, in_code=True),
    Rule("8<-", _SCISSORS + r""" +["'](.+)["'] *$""", _snippets, in_code=True),
    Rule("8<-", _SCISSORS + rf"((?:\n *+(?:;.*+|{_FILE})?)+?\n) *-+8<-+$", _snippets, in_code=True),
    ADMONITION,
    Rule("???", r"^([ \t>]*+)\?\?\?\+? ++([\w-]+(?: .*)?)$(?=\n+\1(?: {4}|\t))", _admonition),
    Rule("===", LEAD + r'===[+!]{0,2} ++(".*") *$', _admonition),
    Rule("/// ", LEAD + r"/{3,}+(?: ([a-z][\w-]*+)(?: *+\| *+(.*))?)? *$", fenced_box),
    Rule("{:", r"(?:^[-*+1.]+ .*\n)?^ *\{: ?toc\}"),
    # Without a colon it may as well be PromQL or JSONPath, so fewer places count.
    Rule("{:", r"^(?P<heading>#{1,6} [^{\n]*+\n?)\{:" + _LIST + " *$", _anchor),
    Rule("{:", r"\{(?<!\{\{):" + _LIST, _anchor),
    Rule("){", r"(?P<link>\]\([^()\n]*+\))\{" + _LIST, _anchor),
    Rule("{ .", r"^(?:(?P<heading>#[^{\n]*+)| *+)\{(?= \.)" + _LIST + "$", _anchor),
]
