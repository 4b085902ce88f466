"""Keeping only plain formatting of users' markup, with links that work inside the viewer."""

import re
from functools import partial
from urllib.parse import urlsplit

import nh3

from searchapp.formats.html import is_html
from searchapp.formats.outline import Markup, markup_of
from searchapp.pages import syntax

_HEADINGS = {f"h{level}" for level in range(1, 7)}
TAGS = _HEADINGS | {
    *("a", "b", "blockquote", "br", "code", "dd", "del", "details", "div", "dl", "dt", "em", "hr"),
    *("i", "kbd", "li", "ol", "p", "pre", "s", "span", "strong", "sub", "summary", "sup", "table"),
    *("tbody", "td", "th", "thead", "tr", "ul"),
}
_ATTRIBUTES = {
    "a": {"href", "title", "name"},
    "ol": {"start"},
    **{cell: {"colspan", "rowspan"} for cell in ("td", "th")},
    **{heading: {"id"} for heading in _HEADINGS},
}
# Keeps a document's anchors apart from the page's own.
_ANCHOR_PREFIX = "s-"


def cleaner(root: str) -> nh3.Cleaner:
    """`root` is the URL under which a link that starts with a slash lies."""
    return nh3.Cleaner(
        tags=TAGS,
        clean_content_tags={"script", "style", "title", "template", "noscript", "svg"},
        attributes=_ATTRIBUTES,
        allowed_classes={"span": syntax.CLASS_NAMES},
        set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
        url_schemes={"http", "https", "mailto"},
        attribute_filter=partial(_attribute, root),
    )


def _attribute(root: str, tag: str, name: str, value: str) -> str | None:
    if name in ("id", "name"):
        return _ANCHOR_PREFIX + value
    if name != "href":
        return value
    try:
        link = urlsplit(value)
    except ValueError:
        return None
    if link.scheme or link.netloc:
        return value
    is_line = re.fullmatch(r"(L\d+(-L\d+)?)?", link.fragment)
    stays_rendered = (
        root and not link.query and (is_html(link.path) or markup_of(link.path) is Markup.MARKDOWN)
    )
    return link._replace(
        path=root + link.path if link.path.startswith("/") else link.path,
        query="view=rendered" if stays_rendered else link.query,
        fragment=link.fragment if is_line else _ANCHOR_PREFIX + link.fragment,
    ).geturl()
