"""Where a site generator publishes a page, and so which paths a link may mean."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from searchapp.catalog.links import ENDINGS, address_of, page_of
from searchapp.markup.front_matter import FrontMatter
from searchapp.text.decoding import decode_file

# Generators publish such a folder as the root of the site, or sites put one before every page.
# A version is not among them: a link to the 3.4 manual must not open the page for 3.6.
ROOT_FOLDERS = {
    *("doc", "docs", "documentation", "content", "source", "src", "site", "website", "pages"),
    *("en", "latest", "current", "stable"),
}
_GENERATED = re.compile(r"/(?:tags|categor(?:y|ies)|blog|search)(?:/|$)|\.xml$")
ON_A_MACHINE = re.compile(r"/(?:var|etc|usr|opt|tmp|home/[^/]+)/.")
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp)$", re.IGNORECASE)
# With one of these at its top, a collection has all of its site's pictures.
_SITE_CONFIGS = {"config.rb", "mkdocs.yml", "docusaurus.config.js", "docusaurus.config.ts"}

Address = tuple[str, ...]


def addresses_of(path: str, front_matter: FrontMatter) -> list[Address]:
    """Give that of its path, and then those that it names."""
    folder, name = posixpath.split(page_of(path))
    return [address_of(_joined(folder, written)) for written in (name, *front_matter.addresses)]


def from_each_root(address: Address) -> list[Address]:
    """The site's root is not known, so there may be several."""
    return [address, *(address[n:] for n, name in enumerate(address, 1) if name in ROOT_FOLDERS)]


def paths_meant(origin: str, link: str, prefixes: Sequence[str]) -> list[str]:
    """Give the likeliest first. `prefixes` may stand before every path of this site."""
    if link.startswith("/"):
        return list(_from_the_root(origin, link, prefixes))
    folder, name = posixpath.split(origin)
    # From `a/b.md`, served as `a/b/`, `../c/` is `a/c.md`.
    starts = [folder, page_of(origin)] if ENDINGS.search(link) else [page_of(origin), folder]
    # Middleman serves an index page as `a`, without a slash, and keeps pictures in one folder.
    starts += [posixpath.dirname(folder)] if name.startswith("index.") else []
    pictures = _from_the_root(origin, link, ()) if re.match(r"(?:\./)?images/", link) else ()
    return [*(_joined(start, link) for start in starts), *pictures]


def is_left_to_the_site(link: str, beside: Iterable[str], at_the_top: Iterable[str]) -> bool:
    """Tell whether a link from the root may work with no file here, by the names of other files."""
    if link.endswith(".md") or ON_A_MACHINE.match(link):
        return False
    if _PICTURE.search(link) and _SITE_CONFIGS.intersection(at_the_top):
        return False
    # Where there are no files, or only templates, the site may make any page.
    return bool(_GENERATED.search(link)) or all(name.endswith(".erb") for name in beside)


def redirects_in(tech_docs_yml: bytes) -> set[str]:
    """Middleman lists there the old addresses that still work, each as a key."""
    return set(re.findall(r"(?m)^ +[\"']?(/[^\s:\"']*)", decode_file(tech_docs_yml)))


def _from_the_root(origin: str, link: str, prefixes: Sequence[str]) -> Iterator[str]:
    roots = ["", *accumulate(origin.split("/")[:-1], posixpath.join)]
    if re.search(r"/[^./]*$|\.html$", link):
        roots.sort(key=lambda root: posixpath.basename(root) not in ROOT_FOLDERS)
    else:
        roots += [posixpath.join(root, files) for root in roots for files in ("static", "public")]
    names = link.strip("/").split("/")
    for dropped, name in enumerate(names):
        yield from (_joined(root, "/".join(names[dropped:])) for root in roots)
        if name not in ROOT_FOLDERS and name not in prefixes:
            return


def _joined(folder: str, link: str) -> str:
    return re.sub(r"^\.$", "", posixpath.normpath(posixpath.join(folder, link)))
