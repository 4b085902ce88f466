"""Extracting all of a collection's documents at once, and dropping the texts that none has."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from searchapp.sources.collection import Collection
from searchapp.sources.documents.extracting import extract
from searchapp.sources.documents.finding import documents_in
from searchapp.sources.documents.texts import Texts
from searchapp.sources.files.opening import open_inside
from searchapp.sources.files.rule import SourceRule

_AT_ONCE = min(os.cpu_count() or 1, 4)
# What is newer may belong to an extraction that is under way.
SECONDS_KEPT_UNUSED = 3600


def extract_all(
    collection: Collection, progress: Callable[[int, int], None] = lambda done, total: None
) -> int:
    """Give how many documents were extracted now. This may raise ExtractionFailed."""
    documents, extracted = _documents(collection), 0
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        for done, was_new in enumerate(pool.map(partial(extract, collection), documents), 1):
            extracted += was_new
            progress(done, len(documents))
    finally:
        pool.shutdown(cancel_futures=True)
    return extracted


def forget_failures(collection: Collection) -> None:
    for failure in Texts(collection).folder.glob("*.failed"):
        failure.unlink(missing_ok=True)


def remove_unused_texts(collections: Sequence[Collection]) -> None:
    """`collections` are all that share a data folder."""
    if not collections:
        return
    texts = Texts(collections[0])
    # An older version may have left these when it was killed.
    for draft in texts.folder.glob("tmp*"):
        draft.unlink(missing_ok=True)
    if any(collection.root_fault() for collection in collections):
        return
    used: set[str] = set()
    for collection in collections if texts.folder.exists() else ():
        for path in _documents(collection):
            with suppress(OSError), open_inside(collection.root, path) as file:
                used.add(texts.known_digest(file) or texts.digest(file))
                used.update(link.stem for link in [texts.stamp_link(file)] if link)
    for found in texts.folder.glob("*"):
        with suppress(OSError):
            if (
                found.stem not in used
                and time.time() - found.lstat().st_mtime > SECONDS_KEPT_UNUSED
            ):
                found.unlink()
    for other_format in set(texts.folder.parent.glob("*")) - {texts.folder}:
        shutil.rmtree(other_format, ignore_errors=True)


def _documents(collection: Collection) -> list[bytes]:
    rule = SourceRule(collection)
    return [path for path in documents_in(rule, [b""]) if not rule.skip_by_path(path)]
