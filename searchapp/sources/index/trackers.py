"""The trackers of this process. A one-shot command has none."""

import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from searchapp.sources.collection import Collection
from searchapp.sources.index.directory import IndexDirectory, indexes_folder
from searchapp.sources.index.freshness import NotReady, Tracker
from searchapp.sources.index.manifest import Manifest
from searchapp.sources.index.reader import IndexFault, IndexReader
from searchapp.sources.index.snapshot import Snapshot

_trackers: dict[Collection, Tracker] = {}
_changing = threading.Lock()


def keep(collections: Sequence[Collection], *, watch: bool = True) -> None:
    """Keep the indexes of these collections, as they are now configured, and of no others."""
    with _changing:
        for collection in _trackers.keys() - set(collections):
            _trackers.pop(collection).stop()
        for collection in set(collections) - _trackers.keys():
            _trackers[collection] = Tracker(collection, watch=watch)


@contextmanager
def kept(collections: Sequence[Collection]) -> Iterator[None]:
    """Keep some indexes for the length of a command that asks many Queries."""
    keep(collections)
    try:
        yield
    finally:
        keep([])


def tracker_of(collection: Collection) -> Tracker | None:
    return _trackers.get(collection)


def snapshot_of(collection: Collection) -> Snapshot | None:
    if tracker := tracker_of(collection):
        with suppress(NotReady):
            return tracker.snapshot()
    return None


def snapshot_for_ranking(collection: Collection) -> Snapshot | None:
    """Ranking cannot scan, so where events do not serve, compare every file's stamp now."""
    if snapshot := snapshot_of(collection):
        return snapshot
    build = IndexDirectory(collection).newest_build() if collection.data_folder else None
    if build is None and (tracker := tracker_of(collection)):
        build = tracker.first_build()
    if build is None:
        return None
    try:
        manifest = Manifest(collection, IndexReader(build), None)
        manifest.survey()
    except IndexFault:
        ask_for_update(collection)
        return None
    if manifest.changed:
        ask_for_update(collection)
    return manifest.snapshot()


def ask_for_update(collection: Collection) -> None:
    if tracker := tracker_of(collection):
        tracker.write_queue.ask()


def remove_other_indexes(data_folder: Path, names: Callable[[], set[str]]) -> None:
    # Listed before the names are read, so that a collection added meanwhile keeps its index.
    if found := list(indexes_folder(data_folder).glob("*")):
        wanted = names()
        for folder in found:
            if folder.name not in wanted:
                shutil.rmtree(folder, ignore_errors=True)
