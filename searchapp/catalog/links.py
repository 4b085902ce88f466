"""The links in a page, and the names by which the index finds those that may lead to a file."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from searchapp.markup.anchors import matches_in
from searchapp.markup.outline import Markup
from searchapp.markup.structure import Role, Structure
from searchapp.text.matching import compose

# A site generator serves a file of such a name as its folder.
FOLDER_PAGES = ("index", "_index", "readme")
ENDINGS = re.compile(r"(?:\.html?)?(?:\.(?:md|markdown)(?=\.))?\.[^./]+$")
# Jekyll drops a collection's `_`, and Docusaurus a number.
_PREFIX = re.compile(r"^(?:_|\d{1,3}[-_.]+(?=[^\W\d]))")

_CHARACTERS_LOOKED_AT = 2_000
_TARGET = (
    r"""(?:<([^<>\n]{1,999})>|((?:[^\s()"'`<>\[{\ufdd7]++|\([^\s()]{,200}\))++)(?![{\ufdd7]))"""
)
_HREF, _SRC = rf"""href=["']?{_TARGET}""", rf""" src=["']{_TARGET}"""
_IN_BRACKETS = r"\](?:\(|: +)(\[(?:https?:|/)[^\s\]]{1,999}\])"  # A slip, which leads nowhere.
# Each starts with a fixed text, which is found several times faster than alternatives are.
_PATTERNS = {
    Markup.MARKDOWN: (rf"\](?:\( *|: +){_TARGET}", _IN_BRACKETS, _HREF, _SRC),
    Markup.ASCIIDOC: (rf"(?:xref:|link:|include::){_TARGET}",),
    Markup.UNDERLINED: (rf":doc:`(?:[^`<\n]{{1,200}}(?=<))?{_TARGET}",),
    Markup.HTML: (_HREF, _SRC),
}
_COMPILED = {markup: [*map(re.compile, patterns)] for markup, patterns in _PATTERNS.items()}
_ANOTHER_SITE = re.compile(r"\w++:|//")
_DEFINITION = re.compile(r"[\s>]*\[[^\]^][^\]]*\]: +\S+(?: +[\"'(].*)?\s*$")


class Link(NamedTuple):
    line: int
    target: str


def links_in(structure: Structure, roles: str) -> list[Link]:
    """What only looks like a link, in code, is left out. So are a template's, which is no page."""
    is_markdown = structure.markup is Markup.MARKDOWN
    text = "\n".join(lines := structure.lines if is_markdown else structure.raw)
    is_a_template = structure.markup is Markup.HTML and "{%" in text
    return sorted(
        Link(line, found[1] or found[2])
        for line, found in matches_in(text, _COMPILED.get(structure.markup, []))
        if (_is_live(found, lines[line - 1], roles[line - 1]) if is_markdown else not is_a_template)
    )


def _is_live(found: re.Match[str], line: str, role: str) -> bool:
    if found[0].startswith("]:") and not _DEFINITION.match(line, 0, _CHARACTERS_LOOKED_AT):
        return False
    text, end = found.string, found.start()
    start = max(end - _CHARACTERS_LOOKED_AT, 0)
    start = max(text.rfind("\n", start, end), start)
    return text.count("`", start, end) % 2 == 0 and role != Role.CODE


def path_in(target: str) -> str:
    """Give the path that a link names, or nothing if it names another site or only an anchor."""
    path = target.partition("#")[0].partition("?")[0]
    return "" if _ANOTHER_SITE.match(path) else compose(unquote(path)).replace("\\", "/")


def page_of(source_path: str) -> str:
    """Give the folder that a site generator serves a file as."""
    folder, _, name = ENDINGS.sub("", source_path).rpartition("/")
    return folder if name.lower() in FOLDER_PAGES else posixpath.join(folder, name)


def address_of(path: str) -> tuple[str, ...]:
    """Reduce the path of a URL to the folders and name of a page."""
    plain = re.sub(r"\.(?:html?|mdx?)$", "", path.casefold().replace(" ", "-").rstrip("/"))
    names = [_PREFIX.sub("", name) for name in plain.split("/") if name]
    return tuple(names[:-1] if names and names[-1] in FOLDER_PAGES else names)


def link_name(path: str) -> str:
    """Reduce a path to what every way of linking to it has in common. `..` gives nothing."""
    return "".join(address_of(page_of(path))[-1:]).partition(".")[0]


def wiki_names(path: str) -> list[str]:
    """Either side of `[[a|b]]` may name the page."""
    return [name.strip() for name in path[2:-2].split("|")] if path.startswith("[[") else []


@lru_cache(maxsize=10_000)
def names_in(target: str) -> frozenset[str]:
    path = path_in(target)
    return frozenset(map(link_name, wiki_names(path) or [path]) if path else ())


def names_linked(origin: str, links: Sequence[Link]) -> set[str]:
    """Give the `link_name` of every file that the links may lead to."""
    names = {name for link in links for name in names_in(link.target.partition("#")[0])}
    # Such as `../`, which leads to the page of some folder above.
    return names.union(map(link_name, origin.split("/")[:-1])) if "" in names else names
