"""The keepers of this process. A one-shot command has none."""

import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from searchapp.sources.collection import Collection
from searchapp.sources.index.directory import Home, indexes_folder
from searchapp.sources.index.freshness import Keeper, NotReady
from searchapp.sources.index.manifest import Ledger
from searchapp.sources.index.reader import IndexFault, Store
from searchapp.sources.index.snapshot import Snapshot

_keepers: dict[Collection, Keeper] = {}
_changing = threading.Lock()


def keep(collections: Sequence[Collection], *, watch: bool = True) -> None:
    """Keep the indexes of these collections, as they are now configured, and of no others."""
    with _changing:
        for collection in _keepers.keys() - set(collections):
            _keepers.pop(collection).stop()
        for collection in set(collections) - _keepers.keys():
            _keepers[collection] = Keeper(collection, watch=watch)


@contextmanager
def kept(collections: Sequence[Collection]) -> Iterator[None]:
    """Keep some indexes for the length of a command that asks many Queries."""
    keep(collections)
    try:
        yield
    finally:
        keep([])


def keeper_of(collection: Collection) -> Keeper | None:
    return _keepers.get(collection)


def snapshot_of(collection: Collection) -> Snapshot | None:
    if keeper := keeper_of(collection):
        with suppress(NotReady):
            return keeper.snapshot()
    return None


def snapshot_for_ranking(collection: Collection) -> Snapshot | None:
    """Ranking cannot scan, so where events do not serve, compare every file's stamp now."""
    if snapshot := snapshot_of(collection):
        return snapshot
    build = Home(collection).newest_build() if collection.data_folder else None
    if build is None and (keeper := keeper_of(collection)):
        build = keeper.first_build()
    if build is None:
        return None
    try:
        ledger = Ledger(collection, Store(build), None)
        ledger.survey()
    except IndexFault:
        ask_for_update(collection)
        return None
    if ledger.changed:
        ask_for_update(collection)
    return ledger.snapshot()


def ask_for_update(collection: Collection) -> None:
    if keeper := keeper_of(collection):
        keeper.backlog.ask()


def remove_other_indexes(data_folder: Path, names: Callable[[], set[str]]) -> None:
    # Listed before the names are read, so that a collection added meanwhile keeps its index.
    if found := list(indexes_folder(data_folder).glob("*")):
        wanted = names()
        for folder in found:
            if folder.name not in wanted:
                shutil.rmtree(folder, ignore_errors=True)
