"""The indexes of the collections in the database: keeping them in a server, and their state."""

import threading
import time
from dataclasses import dataclass

from django.conf import settings
from django.db import Error, connection

from searchapp.models import SourceCollection
from searchapp.services.access import OPERATOR
from searchapp.services.collections import collections_for
from searchapp.sources.collection import Collection
from searchapp.sources.documents.upkeep import remove_unused_texts
from searchapp.sources.index import trackers
from searchapp.sources.index.directory import IndexDirectory
from searchapp.sources.index.freshness import NotReady

_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_BETWEEN_TIDYING = 6 * 3600
_started = threading.Lock()


def keep_indexes(**_: object) -> None:
    """Call this in a process that serves, after any fork. Further calls do nothing."""
    if _started.acquire(blocking=False):
        threading.Thread(target=_follow_the_database, daemon=True).start()


def remove_unused_indexes() -> None:
    names = SourceCollection.objects.values_list("name", flat=True)
    trackers.remove_other_indexes(settings.HLD_DATA_DIR, lambda: set(names))


def _follow_the_database() -> None:
    """Any process may change the collections. Until that is seen here, they are scanned."""
    known, tidy_at = None, time.monotonic() + _SECONDS_BETWEEN_TIDYING
    while True:
        try:
            collections = collections_for(OPERATOR)
            if collections != known:
                trackers.keep(collections, watch=settings.HLD_INDEX)
                remove_unused_indexes()
                known = collections
            if time.monotonic() >= tidy_at:
                tidy_at += _SECONDS_BETWEEN_TIDYING
                remove_unused_texts(collections)
        except Error:
            # Requests report that the database is down.
            connection.close()
        time.sleep(_SECONDS_BETWEEN_LOOKS)


@dataclass(frozen=True)
class IndexState:
    """`sources` and `text_bytes` are None while Queries scan."""

    description: str
    index_bytes: int
    sources: int | None = None
    text_bytes: int | None = None


def index_state(collection: Collection) -> IndexState:
    directory, tracker = IndexDirectory(collection), trackers.tracker_of(collection)
    if fault := collection.root_fault():
        return IndexState(f"Not searched: the folder {fault}.", directory.size())
    if tracker is None:
        return IndexState("Scanning: the index has not been opened yet.", directory.size())
    progress = f" Indexed so far: {done}." if (done := directory.progress()) else ""
    try:
        snapshot = tracker.snapshot()
    except NotReady as reason:
        return IndexState(f"Scanning: {reason}{progress}", directory.size())
    description = "Up to date."
    if unsure := len(snapshot.unsure):
        description = f"In use. Files that every Query checks: {unsure:,}.{progress}"
    if tracker.write_queue.failure:
        description += f" {tracker.write_queue.failure}"
    return IndexState(description, directory.size(), *snapshot.size())
