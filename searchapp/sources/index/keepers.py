"""The keepers of this process. A one-shot command has none, so it scans."""

import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from searchapp.sources.collection import Collection
from searchapp.sources.index.home import indexes_folder
from searchapp.sources.index.keeper import Keeper, NotReady
from searchapp.sources.index.snapshot import Snapshot

_keepers: dict[Collection, Keeper] = {}
_changing = threading.Lock()


def keep(collections: Sequence[Collection]) -> None:
    """Keep the indexes of these collections, as they are now configured, and of no others."""
    with _changing:
        for collection in _keepers.keys() - set(collections):
            _keepers.pop(collection).stop()
        for collection in set(collections) - _keepers.keys():
            _keepers[collection] = Keeper(collection)


def keeper_of(collection: Collection) -> Keeper | None:
    return _keepers.get(collection)


def snapshot_of(collection: Collection) -> Snapshot | None:
    if keeper := keeper_of(collection):
        with suppress(NotReady):
            return keeper.snapshot()
    return None


def remove_other_indexes(data_folder: Path, names: Callable[[], set[str]]) -> None:
    # Listed before the names are read, so that a collection added meanwhile keeps its index.
    if found := list(indexes_folder(data_folder).glob("*")):
        wanted = names()
        for folder in found:
            if folder.name not in wanted:
                shutil.rmtree(folder, ignore_errors=True)
