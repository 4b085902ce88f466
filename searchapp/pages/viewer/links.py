"""The page or the picture that each link in a Source opens."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count
from urllib.parse import quote, unquote

from django.http import FileResponse

from searchapp.catalog.resolver import Destination
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.files.skips import OF_A_DOCUMENT
from searchapp.collections.files.source_files import SourceFiles
from searchapp.collections.urls import original_url, viewer_url
from searchapp.engine.interface import IndexFault
from searchapp.formats.registry import is_named_like_a_document
from searchapp.markup.dialects.rules import Site
from searchapp.markup.html import is_html
from searchapp.markup.rendering.addresses import Address
from searchapp.markup.rendering.layout import INCLUDED_CHARACTERS
from searchapp.runtime.errors import NotFound
from searchapp.sources.entries import resolver_of
from searchapp.sources.read import first_lines

_MEDIA_TYPES = {
    **{f".{kind}": f"image/{kind}" for kind in ("avif", "bmp", "gif", "jpeg", "png", "webp")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
}
# An SVG that is opened by itself would otherwise run its scripts as this site.
_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"
_LOOKED_UP, _READ = 3_000, 300


def media_type(source_path: str) -> str | None:
    return _MEDIA_TYPES.get(os.path.splitext(source_path)[1].lower())


def picture(collection: Collection, source_path: str) -> FileResponse:
    path, rule = paths.from_source_path(collection.root, source_path), SourceRule(collection)
    kind = media_type(source_path)
    if kind and (file := rule.open_to_send(path)):
        headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "private, no-cache"}
        return FileResponse(file, content_type=kind, headers=headers)
    raise NotFound(f"There is no picture {source_path} in this collection.")


def addresses_from(collection: Collection, origin: str) -> Callable[[str], Address]:
    resolver, files, asked = resolver_of([collection]), SourceFiles(collection), count()

    @cache
    def address(link: str) -> Address:
        written, to = link.partition("#")[0].partition("?")[0], Destination("ok")
        with suppress(IndexFault):
            if next(asked) < _LOOKED_UP:
                to = resolver.resolve(written, (collection.name, paths.order(origin.encode())))
        if to.folder is not None:
            return Address(viewer_url(collection.name, to.folder and f"{to.folder}/"))
        if not to.place:
            # Its page says why there is nothing.
            root = viewer_url(collection.name, "") if written.startswith("/") else ""
            url = root + quote(unquote(written), errors="replace").lstrip("/")
            return Address(url, is_missing=to.state != "ok")
        source_path = paths.to_source_path(path := paths.from_order(to.place[1]))
        url = viewer_url(collection.name, source_path)
        if media_type(source_path):
            return Address(f"{url}?view=picture", is_picture=True)
        if is_named_like_a_document(path) and (
            "#page=" in link or files.why_skipped(path) in OF_A_DOCUMENT
        ):
            return Address(original_url(collection.name, source_path))
        return Address(f"{url}?view=rendered" if is_html(source_path) else url)

    return address


def site_of(collection: Collection, page: str) -> Site:
    """Only a Source of the page's own collection is given, so its reader may read that too."""
    resolver, asked = resolver_of([collection]), count()

    @cache
    def read(origin: str, link: str) -> tuple[str, list[str]] | None:
        with suppress(NotFound, IndexFault):
            start = collection.name, paths.order(origin.encode())
            place = next(asked) < _READ and link and resolver.resolve(link, start).place
            if place and not is_named_like_a_document(place[1]):
                path = paths.to_source_path(paths.from_order(place[1]))
                return path, list(first_lines(collection, path, INCLUDED_CHARACTERS))
        return None

    vaults = (folder / ".obsidian" for folder in (collection.root / page).parents)
    return Site(read, any(map(os.path.isdir, vaults)))
