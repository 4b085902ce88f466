"""What a dead link or an unknown name probably meant."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from rapidfuzz import process

from searchapp.catalog.links import address_of, link_name, page_of
from searchapp.catalog.sites import ON_A_MACHINE
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.git.repository import repository_of
from searchapp.collections.git.running import GitError
from searchapp.collections.git.tracing import Tracers
from searchapp.engine.interface import Place
from searchapp.runtime.errors import OutOfTime

_GIT_SECONDS = 10


def nearest(name: str, names: Iterable[str], least_score: int) -> str | None:
    best = process.extractOne(name, list(names), score_cutoff=least_score)
    return best[0] if best else None


class FileSuggester:
    def __init__(self, collections: list[Collection], files: Iterable[Place]) -> None:
        self._collections = collections
        self._files = set(files)
        self._paths_by_name: dict[str, list[str]] = defaultdict(list)
        for _, path in self._files:
            source_path = paths.to_source_path(paths.from_order(path))
            self._paths_by_name[link_name(source_path)].append(source_path)

    def suggest(self, dead_path: str) -> str | None:
        """Give what git says it was renamed to, or else the one file with nearly its name."""
        if ON_A_MACHINE.match(dead_path):
            return None
        candidates = self._renamed(dead_path)
        if not candidates and (name := nearest(link_name(dead_path), self._paths_by_name, 91)):
            candidates = self._paths_by_name[name]
        return candidates[0] if len(candidates) == 1 else None

    def _renamed(self, dead_path: str) -> list[str]:
        new_paths = set()
        for collection, old in self._removed.get(link_name(dead_path), ()):
            if _end_alike(dead_path, paths.comparable(old)):
                with suppress(GitError, OutOfTime), Tracers(self._deadline) as tracers:
                    tracer = tracers.of(collection, old)
                    fate = tracer.fate(old) if tracer else None
                    if fate and (collection.name, paths.order(fate.path)) in self._files:
                        new_paths.add(paths.to_source_path(fate.path))
        return list(new_paths)

    @cached_property
    def _removed(self) -> dict[str, set[tuple[Collection, bytes]]]:
        """The paths that some commit deleted or renamed, by their `link_name`."""
        removed = defaultdict(set)
        for collection in self._collections:
            with suppress(GitError, OutOfTime):
                if repository := repository_of(collection, b""):
                    options = ("--diff-filter=D", repository.head)
                    for change in repository.changes([], *options, deadline=self._deadline):
                        name = link_name(paths.comparable(change.path))
                        removed[name].add((collection, change.path))
        return removed

    @cached_property
    def _deadline(self) -> float:
        return time.monotonic() + _GIT_SECONDS


def _end_alike(link: str, path: str) -> bool:
    """A link may leave out the folders above, or have a site's address before them."""
    linked = [name for name in address_of(page_of(link)) if name not in (".", "..")]
    pairs = zip(reversed(linked), reversed(address_of(page_of(path))), strict=False)
    return all(ours == theirs for ours, theirs in pairs)
