"""A page's lines for the parser: each mark on a line of its own, and included files in place."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from searchapp.markup.dialects import mkdocs, plain_lines, rules
from searchapp.markup.dialects.rules import BOX, BOX_END, END, INCLUDE_IN_CODE, Page, Site
from searchapp.markup.outline import Markup, markup_of

_DEPTH, _FILES, INCLUDED_CHARACTERS = 5, 100, 200_000
_INCLUDE = re.compile(f"([ \t]*)([{rules.INCLUDE}{INCLUDE_IN_CODE}])(.*){END}")
_BLOCK = re.compile(f"([{''.join(rules.BLOCKS)}][^{BOX}-{END}]*{END})")


class Layout:
    """Serves one page, whose included files share the limits."""

    def __init__(self, site: Site | None) -> None:
        self._site, self._files, self._room = site or Site(), _FILES, INCLUDED_CHARACTERS

    def lines(self, lines: Sequence[str], *paths: str) -> Iterator[tuple[int, str]]:
        """Number each as in the file. `paths` are its own, and of the pages that include it."""
        page = Page(lines, paths[0], self._site)
        for number, (raw, line) in enumerate(zip(page.lines, plain_lines(page), strict=True), 1):
            pieces = [line]
            if found := _INCLUDE.match(line):
                in_code = found[2] == INCLUDE_IN_CODE
                missing = raw.strip() if in_code else rules.UNFILLED + raw.strip() + END
                included = self._included(found[3], paths, in_code=in_code) or [missing]
                pieces = [found[1] + piece for piece in included]
            elif line != raw:
                pieces = list(_pieces(line))
            if number > page.start or len(paths) == 1:
                yield from ((number, piece) for piece in pieces)

    def _included(self, links: str, above: Sequence[str], *, in_code: bool) -> list[str]:
        files = (link.partition(":")[0] for link in links.split("|"))
        found = (self._site.read and self._site.read(above[0], file) for file in files)
        path, lines = next(filter(None, found), ("", []))
        self._files, self._room = self._files - bool(path), self._room - len("\n".join(lines)) - 1
        lines = mkdocs.part_of(Page(lines, path).lines, links.split("|")[0].partition(":")[2])
        if not lines or path in above or len(above) > _DEPTH or min(self._files, self._room) < 0:
            return []
        if in_code:
            return [f"{lines[0]}{INCLUDE_IN_CODE}{path}{END}", *lines[1:]]
        shown = [f"{rules.VERBATIM}{END}", *lines, f"{rules.VERBATIM}{END}"]
        if markup_of(path) in (Markup.MARKDOWN, Markup.HTML):
            shown = [line for _, line in self.lines(lines, path, *above)]
        title = f"Included: [`{path}`](/{quote(path, errors='replace')})"
        return ["", f"{BOX}{title}{END}", *shown, "", f"{BOX_END}{END}"]


def _pieces(line: str) -> Iterator[str]:
    """A line of which nothing is left is dropped, lest it end a paragraph or a table."""
    lead, rest = re.findall(rules.LEAD + "(.*)", line)[0]
    margin = re.sub(r"[^\s>]", " ", lead)
    for piece in filter(str.strip, _BLOCK.split(rest)):
        if piece[0] in rules.BLOCKS and lead == margin:
            yield margin
        yield lead + piece
        lead = margin
