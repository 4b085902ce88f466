"""Pointing the links and pictures of sanitised HTML at this site, and nothing loaded elsewhere."""

import re
from collections.abc import Callable
from html import escape
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborNode

from searchapp.markup.outline import ANCHOR_PREFIX
from searchapp.markup.rendering import replace_with

_EMBEDDED = re.compile(r"data:image/(?:png|jpe?g|gif|webp|svg\+xml)[;,]")
_OF_THE_VIEWER = re.compile(r"(?:L\d+(?:-L\d+)?|page=\d+)?")


class Address(NamedTuple):
    url: str
    is_picture: bool = False
    is_missing: bool = False


def resolve_addresses(body: LexborNode, find: Callable[[str], Address]) -> None:
    """`find` is given each link that names no host."""
    in_links = {picture.mem_id for picture in body.css("a img")}
    for node in body.css("a[href], img"):
        if node.tag == "a":
            _link(node, find)
        else:
            _picture(node, find, is_in_a_link=node.mem_id in in_links)


def _link(node: LexborNode, find: Callable[[str], Address]) -> None:
    written = (node.attrs["href"] or "").strip()
    try:
        link = urlsplit(written)
    except ValueError:
        link = None
    if link is None or link.scheme == "data":
        del node.attrs["href"]
    elif link.scheme or link.netloc:
        node.attrs["href"] = written
    else:
        address = find(written) if link.path else Address("")
        is_ours = _OF_THE_VIEWER.fullmatch(link.fragment)
        fragment = link.fragment if is_ours else ANCHOR_PREFIX + link.fragment
        node.attrs["href"] = address.url + (f"#{fragment}" if fragment or not link.path else "")
        if address.is_missing:
            node.attrs["class"] = "missing"
            node.attrs["title"] = f"Not in this collection: {unquote(written)}"


def _picture(node: LexborNode, find: Callable[[str], Address], *, is_in_a_link: bool) -> None:
    """A remote picture is never loaded, since it would tell its host who reads what."""
    written = (node.attrs.get("src") or "").strip()
    node.attrs["alt"] = alt = node.attrs.get("alt") or ""
    if _EMBEDDED.match(written):
        return
    url, html = "", escape(f"[image: {alt or written.rpartition('/')[2][:80]}]")
    if re.match("https?://", written, re.IGNORECASE):
        url = written
    elif (address := find(written)).is_picture:
        url = node.attrs["src"] = address.url
        html = node.html or ""
    if url and not is_in_a_link:
        title = "" if alt else ' title="Open the picture"'
        html = f'<a href="{escape(url)}" rel="noreferrer"{title}>{html}</a>'
    replace_with(node, html)
