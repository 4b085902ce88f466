"""Pointing the links and pictures of sanitised HTML at this site, and nothing loaded elsewhere."""

import re
from collections.abc import Callable
from dataclasses import replace
from html import escape, unescape
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from django.utils.safestring import mark_safe

from searchapp.pages.rendering import Rendering
from searchapp.pages.rendering.dialect import untemplated
from searchapp.pages.rendering.sanitiser import ANCHOR_PREFIX

# The sanitiser writes every tag in just this form, and escapes each other `<`.
_TAG = re.compile(r'<(/?[a-z0-9]+)((?: [a-z-]+="[^"]*")*)>')
_ATTRIBUTE = re.compile(r' ([a-z-]+)="([^"]*)"')
_EMBEDDED = re.compile(r"data:image/(?:png|jpe?g|gif|webp|svg\+xml)[;,]")
_OF_THE_VIEWER = re.compile(r"(?:L\d+(?:-L\d+)?|page=\d+)?")


class Address(NamedTuple):
    url: str
    is_picture: bool = False
    is_missing: bool = False


def addressed(rendering: Rendering, find: Callable[[str], Address]) -> Rendering:
    """`find` is given each link that names no host."""
    is_in_a_link = False

    def rewritten(found: re.Match[str]) -> str:
        nonlocal is_in_a_link
        is_in_a_link = {"a": True, "/a": False}.get(found[1], is_in_a_link)
        if found[1] not in ("a", "img"):
            return found[0]
        attributes = {name: unescape(value) for name, value in _ATTRIBUTE.findall(found[2])}
        if found[1] == "img":
            return _picture(attributes, find, is_in_a_link)
        return _tag("a", _link(attributes, find) if "href" in attributes else attributes)

    return replace(rendering, html=mark_safe(_TAG.sub(rewritten, rendering.html)))


def _link(attributes: dict[str, str], find: Callable[[str], Address]) -> dict[str, str]:
    written = untemplated(attributes.pop("href").strip())
    try:
        link = urlsplit(written)
    except ValueError:
        return attributes
    if link.scheme or link.netloc:
        return attributes if link.scheme == "data" else attributes | {"href": written}
    address = find(written) if link.path else Address("")
    is_ours = _OF_THE_VIEWER.fullmatch(link.fragment)
    fragment = link.fragment if is_ours else ANCHOR_PREFIX + link.fragment
    attributes["href"] = address.url + (f"#{fragment}" if fragment or not link.path else "")
    if address.is_missing:
        attributes |= {"class": "missing", "title": f"Not in this collection: {unquote(written)}"}
    return attributes


def _picture(attributes: dict[str, str], find: Callable[[str], Address], is_in_a_link: bool) -> str:
    """A remote picture is never loaded, since it would tell its host who reads what."""
    written = untemplated(attributes.get("src", "").strip())
    attributes.setdefault("alt", "")
    if _EMBEDDED.match(written):
        return _tag("img", attributes)
    label = escape(f"[image: {attributes['alt'] or written.rpartition('/')[2][:80]}]")
    if re.match("https?://", written, re.IGNORECASE):
        url, shown = written, label
    elif (address := find(written)).is_picture:
        url, shown = address.url, _tag("img", attributes | {"src": address.url})
    else:
        return label
    if is_in_a_link:
        return shown
    name = {} if attributes["alt"] else {"title": "Open the picture"}
    return _tag("a", {"href": url, "rel": "noreferrer", **name}) + shown + "</a>"


def _tag(name: str, attributes: dict[str, str]) -> str:
    return f"<{name}" + "".join(f' {n}="{escape(value)}"' for n, value in attributes.items()) + ">"
