"""The Catalog of some collections as their files are now: titles, outlines and backlinks."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any

from searchapp.catalog.entry import Entry, label, labels_of, parse_source
from searchapp.catalog.links import link_name, names_in, page_of
from searchapp.catalog.lookup import Catalog
from searchapp.catalog.resolver import Resolver
from searchapp.catalog.rules import RULES_FILE
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.globs import Globs
from searchapp.collections.files.skips import Skip
from searchapp.collections.files.walk import walk
from searchapp.collections.urls import line_url
from searchapp.engine.interface import IndexFault, Place
from searchapp.formats.registry import may_be_document
from searchapp.markup.outline import Markup, markup_of, without_markup
from searchapp.query.answers import Coverage, Link
from searchapp.ranking.words import name_label
from searchapp.runtime import limits
from searchapp.runtime.errors import NotFound
from searchapp.sources.index.freshness import snapshots_for_exact, snapshots_for_ranking
from searchapp.sources.index.manifest import searcher_of
from searchapp.sources.ranked.corpus import SourceCorpus
from searchapp.sources.read import open_source
from searchapp.sources.scope import Scope, scopes
from searchapp.text.decoding import decode_file
from searchapp.text.matching import name_of, split_lines

# Of a Source that the index lacks, no more is read while a caller waits.
_LINES_READ = 10_000


def entries_of(sources: Sequence[tuple[Collection, str]]) -> list[Entry]:
    """Give the entry of each Source. Only one that the index lacks is read."""
    places = [
        (collection.name, paths.order(paths.from_source_path(collection.root, source_path)))
        for collection, source_path in sources
    ]
    known = _indexed(list({collection for collection, _ in sources}), places)
    return [known.get(at) or _read(*source) for at, source in zip(places, sources, strict=True)]


def _indexed(collections: list[Collection], places: Iterable[Place]) -> dict[Place, Entry]:
    with suppress(IndexFault):
        if searcher := searcher_of(snapshots_for_exact(collections)):
            return dict(Catalog(searcher).at(places))
    return {}


def _read(collection: Collection, source_path: str) -> Entry:
    with suppress(NotFound), open_source(collection, source_path) as (_, reader):
        lines = list(islice(reader.rest(limits.HIT_CHARACTERS), _LINES_READ))
        return parse_source(source_path, lines)[1]
    return Entry()


class WholeCatalog(Catalog):
    """Every file, pictures too, in memory. It needs no index, and parses only what one lacks."""

    def __init__(self, collections: list[Collection], coverage: Coverage) -> None:
        self.files: dict[Place, tuple[Scope, bytes]] = {}
        for scope in scopes(collections, Globs(), coverage, []):
            for file in walk(scope.rule, lambda folder: True):
                if file.skip is Skip.UNREADABLE:
                    scope.missed_unreadable(file.path)
                elif not file.skip:
                    self.files[scope.collection.name, paths.order(file.path)] = scope, file.path
        self.entries = _indexed(collections, self.files)
        self._labelled: dict[str, set[Place]] = defaultdict(set)
        for place, (_, path) in self.files.items():
            self._add(place, paths.comparable(path))

    def _add(self, place: Place, path: str) -> None:
        if place not in self.entries:
            _, self.entries[place] = parse_source(path, self.lines(place))
        entry = self.entries[place]
        for term in labels_of(place, path, entry):
            self._labelled[term].add(place)
        for name in (page_of(path).rpartition("/")[2], without_markup(entry.title)):
            self._labelled[name_label(name_of(name))].add(place)

    def at(self, places: Iterable[Place]) -> Iterator[tuple[Place, Entry]]:
        return ((place, self.entries[place]) for place in places if place in self.entries)

    def labelled(self, labels: Iterable[str]) -> Iterator[tuple[Place, Entry]]:
        return self.at(sorted({place for term in labels for place in self._labelled[term]}))

    def lines(self, place: Place) -> list[str]:
        """Give those of a page or a file of rules, and none of any other file."""
        scope, path = self.files[place]
        name = paths.comparable(path)
        is_wanted = markup_of(name) is not Markup.NONE or RULES_FILE.search(name)
        if not is_wanted or may_be_document(path) or not scope.is_source(path):
            return []
        data = scope.files.read(path, limits.INDEXED_FILE_BYTES, is_a_source=True)
        return split_lines(decode_file(data))


def corpus_of(collections: Sequence[Collection], coverage: Coverage) -> SourceCorpus:
    """Its searcher has their Catalog. Raise IndexFault if the index cannot be read."""
    searched = scopes(collections, Globs(), coverage, snapshots_for_ranking(collections))
    return SourceCorpus(searched, coverage, time.monotonic() + limits.ABOUT_SECONDS)


def resolver_of(collections: Sequence[Collection]) -> Resolver:
    """Most links are found among the folders. Only the others open the index, and may fault."""
    return Resolver(collections, lambda: Catalog(corpus_of(collections, Coverage(None)).searcher))


def facts_of(corpus: SourceCorpus) -> dict[Hashable, Any]:
    """Give a place for what is worked out from a whole Catalog. It lasts until a file changes."""
    return _facts(corpus.version) if corpus.is_whole else {}


@lru_cache(maxsize=8)
def _facts(version: Hashable) -> dict[Hashable, Any]:
    return {}


def linked_from(collection: Collection, path: bytes) -> list[Link] | None:
    """Give each other Source that links here, or None while the index is too far behind to tell."""
    here, links = (collection.name, paths.order(path)), list[Link]()
    try:
        if not (corpus := corpus_of([collection], Coverage(None))).is_whole:
            return None
        resolver = Resolver([collection], catalog := Catalog(corpus.searcher))
        slugs = (slug for _, entry in catalog.at([here]) for slug in entry.front_matter.addresses)
        names = {*map(link_name, [paths.comparable(path), *slugs])}
        linking = catalog.labelled(label("link", name) for name in names)
        for place, entry in takewhile(lambda _: len(links) < limits.LINKS, linking):
            for line, target in entry.links if place != here else ():
                may_lead_here = names_in(link := target.partition("#")[0]) & {*names, ""}
                if may_lead_here and resolver.resolve(link, place).place == here:
                    at = collection.name, paths.to_source_path(paths.from_order(place[1])), line
                    links.append(Link(*at, line_url(*at)))
                    break
    except IndexFault:
        return None
    return links
