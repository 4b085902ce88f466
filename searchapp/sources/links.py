"""Links between the Sources of a collection. They are found by a search, so none is ever stale."""

import posixpath
import re
from urllib.parse import quote

from searchapp.core import limits
from searchapp.query.query import Paging, Query
from searchapp.sources.collection import Collection
from searchapp.sources.files import paths
from searchapp.sources.files.globs import Globs
from searchapp.sources.results import Link, SourceHit
from searchapp.sources.search import search_sources
from searchapp.sources.targets import Target, Targets, page_of

# What stands before a link's target in Markdown, HTML, AsciiDoc, reStructuredText and Hugo.
_OPENING = r"""(?:\]\( *|\]: +|href=["']?|xref:|link:|include::|:doc:`|ref +")"""
_TARGET = re.compile(rf"""{_OPENING}(?:<([^<>]+)>|((?:\([^\s()]*\)|[^\s()"'`<>\[])+))""")
_MENTIONS = 100
_LINKING_LINES = 5_000
_BYTES = 20_000_000


def linked_from(collection: Collection, path: bytes) -> list[Link] | None:
    """Give each other Source that links here, or None if not all could be searched."""
    source_path, targets = paths.to_source_path(path), Targets(collection)
    names = {posixpath.splitext(source_path)[0], page_of(source_path)}
    names = {name.rpartition("/")[2] for name in names if name}
    links: dict[str, Link] = {}
    for spelling in sorted({*names, *map(quote, names)}):
        if (hits := _lines_that_may_link(collection, spelling)) is None:
            return None
        for hit in hits:
            origin = hit.source_path
            written = (found[1] or found[2] for found in _TARGET.finditer(hit.text))
            leads_here = (targets.of(origin, w) == Target(path) for w in written if spelling in w)
            if origin != source_path and origin not in links and any(leads_here):
                links[origin] = Link(collection.name, origin, hit.line_number, hit.url)
    return [links[origin] for origin in sorted(links)[: limits.LINKS]]


def _lines_that_may_link(collection: Collection, name: str) -> list[SourceHit] | None:
    """A regex is slower to start, so it is only for a name that is also a common word."""
    if not name.isprintable():
        return []
    # `re.escape` also escapes what an older ripgrep wants bare.
    escaped = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name)
    in_a_link = Query(rf"{_OPENING}(?:<[^<>]*|[^ )]*){escaped}", "regex", ignore_case=False)
    for query, most in ((Query(name, ignore_case=False), _MENTIONS), (in_a_link, _LINKING_LINES)):
        answer = search_sources([collection], query, Globs(), Paging(most, max_bytes=_BYTES))
        if answer.coverage.status == "unavailable" or answer.coverage.has("deadline"):
            return None
        if not answer.cursor:
            return answer.results
    return None
