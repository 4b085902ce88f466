"""Links between the Sources of a collection. They are found by a search, so none is ever stale."""

import posixpath
import re
from urllib.parse import quote, unquote

from searchapp.core import limits
from searchapp.core.text import compose
from searchapp.formats.outline import Markup, markup_of
from searchapp.query.query import Paging, Query
from searchapp.sources.collection import Collection
from searchapp.sources.files.globs import Globs
from searchapp.sources.results import Link, SourceHit, viewer_url
from searchapp.sources.search import search_sources

# What stands before a link's target in Markdown, HTML, AsciiDoc, reStructuredText and Hugo.
_OPENING = r"""(?:\]\( *|\]: +|href=["']?|xref:|link:|include::|:doc:`|ref +")"""
_TARGET = re.compile(rf"""{_OPENING}(?:<([^<>]+)>|((?:\([^\s()]*\)|[^\s()"'`<>\[])+))""")
_FOLDER_PAGE = re.compile(r"(?:^|/)(?:readme|_?index)$", re.IGNORECASE)
_MENTIONS = 100
_LINKING_LINES = 5_000
_BYTES = 20_000_000


def linked_from(collection: Collection, source_path: str) -> list[Link] | None:
    """Give each other Source that links here, or None if not all could be searched."""
    names = {_without_ending(source_path), _page(source_path)}
    names = {name.rpartition("/")[2] for name in names if name}
    links: dict[str, Link] = {}
    for spelling in sorted({*names, *map(quote, names)}):
        if (hits := _lines_that_may_link(collection, spelling)) is None:
            return None
        for hit in hits:
            origin, line = hit.source_path, hit.line_number
            targets = (found[1] or found[2] for found in _TARGET.finditer(hit.text))
            if origin != source_path and any(leads_to(origin, t, source_path) for t in targets):
                url = f"{viewer_url(collection.name, origin)}?line={line}#L{line}"
                links.setdefault(origin, Link(collection.name, origin, line, url))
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


def leads_to(origin: str, target: str, source_path: str) -> bool:
    """A site generator serves `a/b.md` as `a/b.html` or `a/b/`, and links are written for that."""
    target = compose(unquote(re.split("[?#]", target)[0]))
    if not target or re.match(r"\w+:|//", target):
        return False
    origin, source_path = compose(origin), compose(source_path)
    if _resolved(posixpath.dirname(origin), target) == source_path:
        return True
    if markup_of(source_path) is Markup.NONE:
        return False
    pages = (_resolved(base, target) for base in (posixpath.dirname(origin), _page(origin)))
    return _page(source_path) in (_FOLDER_PAGE.sub("", p.removesuffix(".html")) for p in pages)


def _resolved(folder: str, target: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
    return "" if path == "." else path


def _without_ending(path: str) -> str:
    return posixpath.splitext(path)[0]


def _page(path: str) -> str:
    return _FOLDER_PAGE.sub("", _without_ending(path))
