"""Keeping only plain formatting of users' markup."""

import re

import nh3

from searchapp.markup.outline import ANCHOR_PREFIX
from searchapp.markup.rendering import syntax

_HEADINGS = {f"h{level}" for level in range(1, 7)}
PHRASES = {
    *("a", "abbr", "b", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark", "q", "s"),
    *("samp", "small", "span", "strike", "strong", "sub", "sup", "tt", "u", "var"),
}
TAGS = {
    *_HEADINGS,
    *PHRASES,
    *("blockquote", "br", "caption", "center", "dd", "details", "div", "dl", "dt", "figcaption"),
    *("figure", "hr", "img", "input", "li", "ol", "p", "pre", "section", "summary", "table"),
    *("tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_ATTRIBUTES = {
    "*": {"id"},
    "a": {"href", "title", "name"},
    **{tag: {"title"} for tag in ("abbr", "code")},
    "details": {"open"},
    "img": {"src", "alt", "title", "width"},
    "input": {"checked"},
    "ol": {"start", "type"},
    "span": {"data-line", "data-last"},
    **{cell: {"colspan", "rowspan"} for cell in ("td", "th")},
}
_CALLOUTS = {"warning", "caution", "danger", "error", "failure", "attention", "important", "tip"}
_CLASSES = {
    "code": {"unfilled"},
    "details": {"front-matter"},
    "div": {"callout", "footnote", *_CALLOUTS},
    "figure": {"diagram"},
    "p": {"callout-title", "quiet"},
    "span": set(syntax.CLASSES),
}
_FORCED = {
    "img": {"loading": "lazy"},
    "input": {"type": "checkbox", "disabled": "", "aria-label": "Done"},
    "pre": {"tabindex": "0"},
    "table": {"tabindex": "0"},
}


def clean(html: str) -> str:
    """Links and pictures are left as written, for `addresses` to judge."""
    return nh3.clean(
        html,
        tags=TAGS,
        clean_content_tags={"script", "style", "title", "template", "noscript", "svg"},
        attributes=_ATTRIBUTES,
        allowed_classes=_CLASSES,
        tag_attribute_values={tag: {"data-look": {"struck"}} for tag in TAGS},
        set_tag_attribute_values=_FORCED,
        url_schemes={"http", "https", "mailto", "data"},
        attribute_filter=_attribute,
    )


def _attribute(tag: str, name: str, value: str) -> str:
    is_a_line = tag == "span" and re.fullmatch(r"L\d+", value)
    return ANCHOR_PREFIX + value if name in ("id", "name") and not is_a_line else value
