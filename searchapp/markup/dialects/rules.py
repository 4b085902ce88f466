"""What a dialect is made of: rules, and the few marks that they may add to Markdown."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from searchapp.markup.front_matter import front_matter
from searchapp.markup.outline import Markup, markup_of

# A mark is one of these, a text and END. Unicode keeps them for a program's own use.
BOX, LOOSE_BOX, INDENTED_BOX, BOX_END, VERBATIM = BLOCKS = tuple("\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4")
INCLUDE, INCLUDE_IN_CODE, UNFILLED, END = "\ufdd5", "\ufdd6", "\ufdd7", "\ufdd8"
MARK = re.compile(f"([{BOX}-{UNFILLED}])([^{BOX}-{END}]*){END}")
# Put after the first character of a rule's sign, it keeps the rule from matching there.
GUARD = "\ufdd9"
# The start of a line, with the signs of the quotes and lists that hold it.
LEAD = r"^((?:[ \t>]|[-*+] |\d++[.)] )*+)"
# The brace with which a template starts, where it is the target of a link.
IN_A_LINK = r"""\{(?:(?<=\]\(\{)|(?<=\]: \{)|(?<==["']\{))"""

_ARGUMENT = re.compile(r"""(?:([\w-]++)=\{?)?(?:"([^"]*)"|'([^']*)'|`([^`]*)`|([^\s"'`]+))""")
_KINDS = "note|info|tip|important|warning|caution|danger|error|success"
_BOXES = re.compile(f"(?i){_KINDS}|alert|admonition|aside|callout|hint|notice|details|expand")
_TITLES = ("title", "label", "header", "heading", "summary", "name", "tabName", "value")


class Site(NamedTuple):
    """`read` takes a page's path and a link in it, and gives the path and lines of that Source."""

    read: Callable[[str, str], tuple[str, list[str]] | None] | None = None
    is_vault: bool = True


class Page:
    """Rules rewrite `text`, which is all below the front matter. The index knows no `site`."""

    def __init__(self, lines: Sequence[str], path: str, site: Site | None = None) -> None:
        # A file's own marks would hide its text, or pass it off as another file's.
        lines = [x if x.isascii() else re.sub(f"[{BOX}-{GUARD}]", "\ufffd", x) for x in lines]
        self.lines, self.path, self.site = lines, path, site or Site()
        is_markdown = not path or markup_of(path) is Markup.MARKDOWN
        # `values` has those of the front matter, and what the page defines or imports.
        self.front_matter, self.values = front_matter(lines if is_markdown else ())
        self.start, self.guarded = self.front_matter.length, set[str]()
        self.text = "\n".join(["", *lines[self.start :], ""])

    def apply(self, rules: Iterable["Rule"]) -> None:
        for rule in rules:
            self.text = rule.regex.sub(partial(rule.replacement, self), self.text)

    def guard(self, text: str) -> str:
        for character in self.guarded:
            text = text.replace(character, character + GUARD)
        return text

    def unfilled(self, text: str) -> str:
        """Show a template as code that the site would fill in."""
        return re.sub(r"\S.*", rf"{UNFILLED}\g<0>{END}", self.guard(text))

    def verbatim(self, text: str, language: str) -> str:
        return f"{VERBATIM}{language}{END}{self.guard(text)}{VERBATIM}{END}"

    def component(self, tag: re.Match[str], mark: str = BOX) -> str:
        """Take a shortcode or a JSX tag, with the groups `slash`, `name` and `rest`."""
        name, title = tag["name"], title_of(tag["name"], tag["rest"])
        if name.lower() in ("tabs", "tabpane", "toc", "tocinline") and "label:" not in tag["rest"]:
            return ""
        if title is None or name not in self._closed or tag["rest"].endswith("/"):
            return self.unfilled(tag[0])
        return BOX_END + END if tag["slash"] else mark + title + END

    @cached_property
    def config(self) -> dict[str, str]:
        _, lines = (self.site.read and self.site.read(self.path, "/_config.yml")) or ("", [])
        return Page(["---", *(line for line in lines[:250] if line != "---"), "---"], "").values

    @cached_property
    def _closed(self) -> set[str]:
        return set(re.findall(r"[<%] */ *([\w-]+)", self.text))


@dataclass(frozen=True)
class Rule:
    """Each match of `pattern` holds `sign`, so a page without that costs next to nothing.

    `becomes` gives its replacement, in no more lines, or None to keep it. With `until`, a match
    goes on to that pattern, and has a `body`. Code is left alone, unless the rule is `in_code`.
    """

    sign: str
    pattern: str
    becomes: Callable[[re.Match[str], Page], str | None] = lambda found, page: ""
    until: str = ""
    in_code: bool = False
    when: Callable[[Page], object] = lambda page: True

    @cached_property
    def regex(self) -> re.Pattern[str]:
        # What is never closed takes the rest of the page, so no later opening searches it again.
        body = self.until and rf"(?P<body>(?s:.*?))(?:(?P<end>{self.until})|\Z)"
        return re.compile(self.pattern + body, re.MULTILINE)

    def replacement(self, page: Page, found: re.Match[str]) -> str:
        new = None if self.until and not found["end"] else self.becomes(found, page)
        return found[0] if new is None else new + "\n" * (found[0].count("\n") - new.count("\n"))


def arguments(text: str) -> dict[str, str]:
    """Those without a name are numbered from "0"."""
    found = enumerate(_ARGUMENT.findall(text))
    return {name or str(n): " ".join("".join(values).split()) for n, (name, *values) in found}


def titled(kind: str, *titles: str | None) -> str:
    return ": ".join(dict.fromkeys(filter(None, (kind.capitalize(), *titles))))


def title_of(name: str, rest: str) -> str | None:
    """Give the title of a tab or a callout, and None for any other component."""
    given = arguments(rest)
    kind = next((value for value in given.values() if re.fullmatch(_KINDS, value)), name)
    title = next((given[key] for key in (*_TITLES, "0", "1") if given.get(key, kind) != kind), "")
    title = titled("", title, *(v for k, v in given.items() if " " in v and "class" not in k))
    if name.lower() in ("tab", "tabitem"):
        return title or kind
    return titled(kind, title) if _BOXES.fullmatch(name) else None


def include(found: re.Match[str], page: Page, *links: str) -> str:
    """The first link that leads to a Source counts. Within a sentence, nothing is included."""
    around = found.string[max(found.start() - 80, 0) : found.end() + 80]
    is_alone = found[0] in map(str.strip, around.split("\n"))
    return INCLUDE + "|".join(links) + END if is_alone else page.unfilled(found[0])


def highlighted(found: re.Match[str], page: Page) -> str:
    return page.verbatim(found["body"], found[1] or "")


def site_path(path: str) -> str:
    return (path if path.startswith((".", "/", "#")) else f"/{path}").replace(" ", "%20")
