"""The anchors of a page, as forges and site generators make them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from html import unescape
from itertools import islice
from typing import NamedTuple

from searchapp.markup.outline import Heading, github_slug, without_markup

_MATCHES_OF_A_PAGE = 5_000
# HTML's, the attribute lists of most generators, AsciiDoc's and reStructuredText's.
_WRITTEN = [
    re.compile(r"""<\w++\s[^<>]{0,200}?\b(?:name|id)=["']?([^\s"'<>]+)"""),
    re.compile(r"\{:? ?#([\w:.-]+)[^{}\n]{0,200}\}"),
    re.compile(r"\n(?:\[\[|\[#|\.\. _)([\w.-]+)(?:\]\]?|:)(?=\n)"),
    # What a template or an included file brings is not known. An empty name stands for it.
    re.compile(r"\n(?:<%=|\{[{%][<% -]*include|-+8<-|!\[\[|import \w+ from|(?:\.\. )?include::)()"),
]


class Anchor(NamedTuple):
    line: int
    name: str


def matches_in(text: str, patterns: list[re.Pattern[str]]) -> Iterator[tuple[int, re.Match[str]]]:
    """Give each with the line on which it ends."""
    for pattern in patterns:
        line, counted_to = 1, 0
        for found in islice(pattern.finditer(text), _MATCHES_OF_A_PAGE):
            line += text.count("\n", counted_to, found.end())
            counted_to = found.end()
            yield line, found


def written_anchors(text: str) -> list[Anchor]:
    return sorted(Anchor(line, found[1]) for line, found in matches_in(text, _WRITTEN))


def _mkdocs_slug(heading: str) -> str:
    plain = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip().lower())


def _kramdown_slug(heading: str) -> str:
    from_a_letter = re.sub(r"^[^a-zA-Z]+", "", heading)
    return re.sub(r"[^a-zA-Z0-9 -]", "", from_a_letter).replace(" ", "-").lower() or "section"


# Each with what stands before the number of a repeated heading.
_SLUGS: list[tuple[Callable[[str], str], str]] = [
    (github_slug, "-"),
    (_mkdocs_slug, "_"),
    (_kramdown_slug, "-"),
    # Middleman's and Sphinx's, of which some part words only at a dot, and Asciidoctor's.
    (lambda heading: "-".join(re.findall(r"[^\W_]+", heading.lower())), "-"),
    (lambda heading: _mkdocs_slug(heading.replace(".", " ")), "-"),
    (lambda heading: "_" + _mkdocs_slug(heading.replace(".", " ")).replace("-", "_"), "_"),
]


def heading_ids(headings: Sequence[str]) -> dict[str, int]:
    """Give every id that some generator would make, with the index of its heading."""
    ids: dict[str, int] = {}
    for slug_of, separator in _SLUGS:
        seen: Counter[str] = Counter()
        for index, slug in enumerate(map(slug_of, headings)):
            ids.setdefault(f"{slug}{separator}{seen[slug]}" if seen[slug] else slug, index)
            seen[slug] += 1
    return ids


def lines_by_anchor(headings: Sequence[Heading], written: Sequence[Anchor]) -> dict[str, int]:
    headings = sorted(headings, key=lambda heading: heading.is_front_matter)
    ids = heading_ids([unescape(without_markup(heading.text)) for heading in headings])
    lines = {"top": 1} | {name: headings[index].line for name, index in ids.items() if name}
    return lines | {name.lower(): line for line, name in reversed(written)}
