"""Finding entries in the index, by their place or by what they hold."""

from collections.abc import Iterable, Iterator

from searchapp.catalog.entry import Entry
from searchapp.engine.interface import AnyOf, Has, Place, Searcher
from searchapp.ranking.documents import Shape, place_label
from searchapp.runtime.batching import batched

_PLACES_AT_ONCE = 60


class Catalog:
    """The entries of the documents that a searcher has, and so only of those a caller may see."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    def at(self, places: Iterable[Place]) -> Iterator[tuple[Place, Entry]]:
        """Give lazily the entries that there are, in the order of their places."""
        for batch in batched(places, _PLACES_AT_ONCE):
            matches = self._searcher.best(_any_of(map(place_label, batch)), [], scoring=False)
            stored = dict(match.load() for match in matches)
            for place in filter(stored.__contains__, batch):
                yield place, Entry.from_bytes(Shape(stored[place]).entry)

    def has_any(self, labels: Iterable[str]) -> bool:
        return self._searcher.frequency(_any_of(labels)) > 0

    def labelled(self, labels: Iterable[str]) -> Iterator[tuple[Place, Entry]]:
        """Give lazily the entries with any of some labels, by collection and path."""
        wanted = _any_of(labels).members
        # Counting one label is far quicker than a search, and most often none has any.
        is_there = any(self._searcher.frequencies(wanted))
        return self.at(self._searcher.in_order(AnyOf(wanted)) if is_there else ())


def _any_of(labels: Iterable[str]) -> AnyOf:
    return AnyOf(tuple(Has("labels", label) for label in labels))
