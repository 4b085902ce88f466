"""Which Source, and which section of it, a link means. Nothing is ever fetched."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from searchapp.catalog.entry import label
from searchapp.catalog.links import address_of, page_of, path_in, wiki_names
from searchapp.catalog.lookup import Catalog
from searchapp.catalog.sites import (
    ROOT_FOLDERS,
    Address,
    addresses_of,
    from_each_root,
    is_left_to_the_site,
    paths_meant,
    redirects_in,
)
from searchapp.collections.collection import Collection, real_folder
from searchapp.collections.files import paths
from searchapp.collections.files.rule import SourceRule, folders_above
from searchapp.collections.files.skips import Skip
from searchapp.collections.files.walk import is_real_folder, walk
from searchapp.collections.git import remotes
from searchapp.collections.git.repository import origin_of
from searchapp.engine.interface import Place
from searchapp.markup.anchors import lines_by_anchor
from searchapp.markup.outline import ANCHOR_PREFIX, Markup, markup_of
from searchapp.query.answers import LinkState
from searchapp.runtime import limits
from searchapp.runtime.errors import NotFound

# What stands between a repository and a file's path on GitHub, GitLab, Gitea and Bitbucket.
_VIEW = re.compile(r"/(?:-/)?(?:blob|tree|raw|edit|blame|src)/(?:(?:branch|commit|tag)/)?")
_FORGE_HOST = re.compile(r"(?:raw\.githubusercontent|github|gitlab|dev\.azure)\.com|bitbucket\.org")
_PROJECT_SITE = re.compile(r".+\.(?:github|gitlab)\.io")
_COMMIT = re.compile(r"/[0-9a-f]{7,40}/")  # It may have a file that is gone now.
_LINE_ANCHOR = re.compile(r"(?:l|lines-)([1-9]\d{0,8})(?:c\d+)?(?:[-:][lc\d]+)?")
_NAMES_OF_A_BRANCH = 4
_DEEPEST = 20
# Most pages are found by one of these, with no need to ask the Catalog.
_ENDINGS = (".md", ".mdx", ".html.md", ".html.md.erb", ".html.erb", ".erb")
_PAGES = [page + ending for page in ("", "/index", "/_index", "/README") for ending in _ENDINGS]
_Catalog = Catalog | Callable[[], Catalog]


class Destination(NamedTuple):
    """`line` is that of the anchor. A link to a `folder` is `ok`, and has no `place`."""

    state: LinkState
    place: Place | None = None
    line: int | None = None
    folder: str | None = None


class Resolver:
    """Serves one request, among the collections that its caller may see."""

    def __init__(self, collections: Sequence[Collection], catalog: _Catalog) -> None:
        self._collections = {collection.name: collection for collection in collections}
        self._catalog = cache(catalog if callable(catalog) else lambda: catalog)
        self._rule = cache(lambda name: SourceRule(self._collections[name]))
        self._anchors = cache(self._anchors_at)
        self._pages = cache(self._pages_named)
        self._listed = cache(self._list)
        self._files = cache(self._all_files)
        self._file = cache(self._find_file)
        self._redirects = cache(self._redirects_at)

    def resolve(self, link: str, origin: Place | None = None) -> Destination:
        """`origin` is the file that has the link, if any."""
        template, _, rest = link.rpartition("}}")
        try:
            url = urlsplit(rest)
        except ValueError:
            return Destination("outside")
        anchor = url.fragment
        page = origin if origin and markup_of(_path_of(origin)) is not Markup.NONE else None
        if found := self._on_this_server(url):
            anchor = anchor.removeprefix(ANCHOR_PREFIX)
        elif template:
            # One template at the start stands for the site's address, and the rest says enough.
            places = self._ending_in(unquote(url.path)) if template.rfind("{{") == 0 else []
            found = Destination("ok", places[0]) if places else None
        elif url.netloc:
            # Only an alert's or a note's link is guessed at. A page's has to work as written.
            found = self._on_a_forge(url) or self._on_a_site(url, may_guess=not page)
        elif not url.scheme:
            path = path_in(rest)
            found = self._from_a_page(page, path) if page else self._from_a_rule(origin, path)
        if not found or (found.state == "dead" and origin and self._is_redirected(origin, url)):
            return Destination("outside")
        # After `:~:` comes text for the browser to mark. GitHub puts a prefix before each id.
        anchor = unquote(anchor).partition(":~:")[0].lower().removeprefix("user-content-")
        return self._at_anchor(found.place, anchor) if found.place and anchor else found

    def _at_anchor(self, place: Place, anchor: str) -> Destination:
        anchors = self._anchors(place)
        line = anchors.get(anchor)
        if not line and (numbered := _LINE_ANCHOR.fullmatch(anchor)):
            line = int(numbered[1])
        return Destination("ok" if line or "" in anchors else "dead_anchor", place, line)

    def _anchors_at(self, place: Place) -> dict[str, int]:
        """The empty name says that there may be others."""
        has_anchors = markup_of(_path_of(place)) not in (Markup.NONE, Markup.PAGES)
        if has_anchors and (entry := dict(self._catalog().at([place])).get(place)):
            return lines_by_anchor(entry.headings, entry.anchors)
        return {"": 1}

    def _is_redirected(self, origin: Place, url: SplitResult) -> bool:
        folders = {b"", *folders_above(paths.from_order(origin[1]))}
        address = "/" + url.path.lstrip("./")
        return any(address in self._redirects(origin[0], folder) for folder in folders)

    def _redirects_at(self, name: str, folder: bytes) -> set[str]:
        configs = self._listed(name, os.path.join(paths.comparable(folder), "config"))
        if path := configs.get("tech-docs.yml"):
            with suppress(OSError), self._rule(name).open(path) as file:
                return redirects_in(file.read(limits.INDEXED_FILE_BYTES))
        return set()

    @cached_property
    def _origins(self) -> list[tuple[Collection, remotes.Address, str]]:
        """Each collection that is in git, with its repository and its folder there."""
        return [
            (collection, remote, paths.comparable(origin.path))
            for collection in self._collections.values()
            if (origin := origin_of(collection)) and (remote := remotes.address_of(origin.url))
        ]

    def _from_a_page(self, page: Place, link: str) -> Destination | None:
        if not link:
            return Destination("ok", page)
        name, origin = page[0], _path_of(page)
        if sides := wiki_names(link):
            named = (self._by_name(name, origin, side) for side in sides)
            return next(filter(None, named), Destination("dead"))
        if found := self._file(name, origin, link):
            return found
        if link.startswith("/"):
            folders = map(os.path.dirname, self._meant(name, origin, link))
            beside = [file for folder in folders for file in self._listed(name, folder)]
            if is_left_to_the_site(link, beside, at_the_top=self._listed(name, "")):
                return None
        # This goes by the rule, so it does not give away whether a hidden file is there.
        root = self._collections[name].root
        written = os.path.normpath(os.path.join(origin, "..", link)).lstrip("/")
        with suppress(NotFound):
            path = paths.from_source_path(root, written)
            skip = self._rule(name).skip_by_path(path)
            full_path = real_folder(root) + path
            if skip is Skip.WITHHELD or (not skip and os.path.realpath(full_path) == full_path):
                return Destination("dead")
        return None

    def _by_name(self, name: str, origin: str, link: str) -> Destination | None:
        """A wiki's link leads to a file of that name anywhere, or else to a page of that alias."""
        if found := self._on_disk(name, [*self._meant(name, origin, link), link]):
            return found
        last = os.path.basename(link).casefold()
        places = self._ending_in(link)
        named = [at for at in places if os.path.basename(page_of(_path_of(at))).lower() == last]
        others = self._files(name).get(last, []) if "." in last and not places else []
        return _nearest(name, origin, named or places or others)

    def _from_a_rule(self, origin: Place | None, link: str) -> Destination:
        """Authors write paths from their file, from their repository's root, or from another's."""
        path = link.lstrip("./")
        if not path:
            return Destination("dead")
        tries = [(origin[0], _path_of(origin), to) for to in (link, f"/{path}")] if origin else []
        tries += [(name, "", f"/{path}") for name in self._collections]
        # A collection may be one folder of its repository.
        tries += [(c.name, "", path.removeprefix(folder)) for c, _, folder in self._origins]
        for name, start, written in tries:
            if found := self._file(name, start, written):
                return found
        return Destination("dead")

    def _meant(self, name: str, origin: str, link: str) -> list[str]:
        collection = self._collections[name]
        prefixes = name, collection.root.name, *collection.site_url.split("/")[3:]
        is_from_the_root = link.startswith("/") and origin.startswith("source/")
        if is_from_the_root and "config.rb" in self._listed(name, ""):
            origin = "source/"  # Middleman's root, so no folder below is tried as one.
        return paths_meant(origin, link, prefixes) if link.count("/") <= _DEEPEST else []

    def _find_file(self, name: str, origin: str, link: str) -> Destination | None:
        meant = self._meant(name, origin, link)
        if found := self._on_disk(name, meant):
            return found
        for path in meant:
            if found := self._in_the_catalog(name, origin, path):
                return found
        folders = (path for path in meant if self._listed(name, path))
        return next((Destination("ok", folder=path) for path in folders), None)

    def _on_disk(self, name: str, meant: Sequence[str]) -> Destination | None:
        stems = (re.sub(r"(?:(?:^|/)index)?\.(?:html?|md)$", "", path) for path in meant)
        for written in chain(meant, (stem + ending for stem in stems for ending in _PAGES)):
            folder, _, file = written.rpartition("/")
            path = self._listed(name, folder).get(file)
            if path and not self._rule(name).skip_by_path(path):
                with suppress(OSError), self._rule(name).open(path):
                    return Destination("ok", (name, paths.order(path)))
        return None

    def _in_the_catalog(self, name: str, origin: str, path: str) -> Destination | None:
        """By its path in any case or without numbers, or by its slug. `01-a` is never `02-a`."""
        address = address_of(path)
        leading_digits = re.findall(r"/\d*", f"/{path}")[-1]
        places = []
        for place, (own_address, *slugs) in self._pages(address[-1:]):
            has_the_path = address == own_address and leading_digits in f"/{_path_of(place)}"
            if has_the_path or set(slugs).intersection(from_each_root(address)):
                places.append(place)
        return _nearest(name, origin, places)

    def _list(self, name: str, folder: str) -> dict[str, bytes]:
        collection, rule = self._collections[name], self._rule(name)
        with suppress(NotFound, OSError):
            at = paths.from_source_path(collection.root, folder) if folder else b""
            if not (at and rule.skip_by_path(at, is_folder=True)) and is_real_folder(rule, at):
                files = os.listdir(collection.full_path(at))
                return {paths.comparable(file): os.path.join(at, file) for file in files}
        return {}

    def _all_files(self, name: str) -> dict[str, list[Place]]:
        """The Catalog does not know pictures, so this lists every folder."""
        places: dict[str, list[Place]] = {}
        for file in walk(self._rule(name), lambda folder: True):
            if not file.skip:
                last = paths.comparable(os.path.basename(file.path)).casefold()
                places.setdefault(last, []).append((name, paths.order(file.path)))
        return places

    def _on_this_server(self, url: SplitResult) -> Destination | None:
        """It may be reached under any name, so the path alone tells."""
        page = re.fullmatch("/sources/([^/]+)/(.+)", url.path)
        if not page or page[1] not in self._collections:
            return None
        return self._file(page[1], "", f"./{path_in(page[2])}") or Destination("dead")

    def _on_a_forge(self, url: SplitResult) -> Destination | None:
        dead = None
        for collection, remote, folder in self._origins:
            for path in map(unquote, _paths_in(url, remote)):
                if f"{path}/".startswith(folder):
                    dead = Destination("outside" if _COMMIT.search(url.path) else "dead")
                    if found := self._file(collection.name, "", f"./{path[len(folder) :]}"):
                        return found
        return dead

    def _on_a_site(self, url: SplitResult, *, may_guess: bool) -> Destination | None:
        host = url.hostname or ""
        address = address_of(unquote(url.path))
        dead = None
        for collection in self._collections.values():
            site = urlsplit(collection.site_url)
            root = address_of(unquote(site.path))
            if site.hostname == host and address[: len(root)] == root:
                dead = Destination("dead")
                if found := self._published(address[len(root) :], {collection.name}):
                    return found
        if dead or not may_guess or _FORGE_HOST.fullmatch(host) or _VIEW.search(url.path):
            return dead
        # Without the site's address, the whole path has to agree, and be no common word.
        names = {name for name, c in self._collections.items() if not c.site_url}
        while address and re.search(r"[-_/]|\w{12}", "/".join(address)):
            if found := self._published(address, names):
                return found
            if address[0] not in (*ROOT_FOLDERS, *names) and not _PROJECT_SITE.fullmatch(host):
                break
            host, address = "", address[1:]
        return None

    def _published(self, address: Address, collections: set[str]) -> Destination | None:
        for place, addresses in self._pages(address[-1:]):
            if place[0] in collections and any(address in from_each_root(a) for a in addresses):
                return Destination("ok", place)
        return None

    def _ending_in(self, path: str) -> list[Place]:
        end = address_of(path)
        return [
            place
            for place, addresses in (self._pages(end[-1:]) if end else [])
            if any(address[-len(end) :] == end for address in addresses)
        ]

    def _pages_named(self, name: Address) -> list[tuple[Place, list[Address]]]:
        pages = self._catalog().labelled([label("page", "".join(name))])
        return [(at, addresses_of(_path_of(at), entry.front_matter)) for at, entry in pages]


def _path_of(place: Place) -> str:
    return paths.comparable(paths.from_order(place[1]))


def _nearest(name: str, origin: str, places: Sequence[Place]) -> Destination | None:
    """It shares the most folders with the origin. Between equals, there is no telling."""
    shared = {p: len(os.path.commonpath([origin, _path_of(p)])) for p in places if p[0] == name}
    best = sorted(shared, key=shared.__getitem__, reverse=True)
    if best[1:] and shared[best[0]] == shared[best[1]]:
        return Destination("outside")
    return Destination("ok", best[0]) if best else None


def _paths_in(url: SplitResult, remote: remotes.Address) -> Iterator[str]:
    """Give the paths that a URL may name in a repository. A branch's name may hold slashes."""
    host = (url.hostname or "").removeprefix("www.")
    is_raw = host == "raw.githubusercontent.com"
    _, repository = remote.repository
    project = repository.removesuffix(".wiki")
    is_our_host = remote.web_host.lower() == ("github.com" if is_raw else host)
    if not is_our_host or not url.path.lower().startswith(f"/{project}"):
        return
    rest = url.path[len(f"/{project}") :].removesuffix(".git")
    if project != repository:
        if wiki := re.match(r"/(?:-/)?wikis?/", rest):
            yield rest[wiki.end() :]
    elif rest in ("", "/"):
        yield parse_qs(url.query).get("path", [""])[0].lstrip("/")
    elif view := re.match("/(?:refs/heads/)?", rest) if is_raw else _VIEW.match(rest):
        names = rest[view.end() :].split("/")
        for start_at in range(1, min(max(len(names), 2), _NAMES_OF_A_BRANCH + 1)):
            yield "/".join(names[start_at:])
