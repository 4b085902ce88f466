"""All of a collection's documents: finding them without the index, extracting them, tidying up."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial

from searchapp.collections.collection import Collection
from searchapp.collections.documents.extracting import extract
from searchapp.collections.documents.texts import Texts
from searchapp.collections.files.paths import lasting_stamp, stamp_of
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.files.walk import Entry
from searchapp.formats.registry import FORMATS, is_named_like_a_document, may_be_document

_AT_ONCE = min(os.cpu_count() or 1, 4)
# What is newer may belong to an extraction that is under way.
SECONDS_KEPT_UNUSED = 3600


def documents_in(rule: SourceRule, starts: list[bytes], *, every: bool = False) -> list[bytes]:
    """List the files named like documents under some folders. The rule is still to judge them.

    `every` adds those of formats that are not read. A folder's stamp changes whenever a name in it
    does, so only changed folders are listed again.
    """
    known = _listings(rule.collection)
    linked_folders, found = rule.links_under(starts)
    pending = [*starts, *linked_folders]
    while pending:
        folder = pending.pop()
        # The scan reports a folder that cannot be read.
        with suppress(OSError):
            status = os.stat(
                rule.collection.full_path(folder), follow_symlinks=folder in rule.links
            )
            if folder not in known or known[folder][0] != stamp_of(status):
                known[folder] = lasting_stamp(status), list(_entries(rule, folder))
            for entry in known[folder][1]:
                (pending if entry.is_folder else found).append(entry.path)
    return sorted(filter(is_named_like_a_document if every else may_be_document, set(found)))


@lru_cache(maxsize=100)
def _listings(collection: Collection) -> dict[bytes, tuple[int | None, list[Entry]]]:
    return {}


def _entries(rule: SourceRule, folder: bytes) -> Iterator[Entry]:
    # Not by .gitignore, whose edits leave the folders below it unchanged.
    excluded = set(map(os.fsencode, rule.exclude.always_ignored_folders()))
    with os.scandir(rule.collection.full_path(folder)) as items:
        for item in items:
            is_folder, name = item.is_dir(follow_symlinks=False), item.name
            is_wanted = name not in excluded if is_folder else is_named_like_a_document(name)
            if is_wanted and (rule.collection.include_hidden or not name.startswith(b".")):
                yield Entry(os.path.join(folder, name), is_folder)


def extract_all(
    collection: Collection, progress: Callable[[int, int], None] = lambda done, total: None
) -> int:
    """Give how many documents were extracted now. This may raise ExtractionFailed."""
    rule = SourceRule(collection)
    documents, scans, done, extracted = _documents(rule), dict[bytes, int](), 0, 0
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        for with_ocr in (False, True):
            batch = sorted(scans, key=scans.__getitem__) if with_ocr else documents
            outcomes = pool.map(partial(extract, rule, with_ocr=with_ocr), batch)
            for path, (is_new, scanned_pages) in zip(batch, outcomes, strict=True):
                if scanned_pages:
                    scans[path] = scanned_pages
                else:
                    done += 1
                extracted += is_new
                progress(done, len(documents))
    finally:
        pool.shutdown(cancel_futures=True)
    return extracted


def forget_failures(collection: Collection) -> None:
    for failure in Texts(collection).all_folders.glob("*/*.failed"):
        failure.unlink(missing_ok=True)


def remove_unused_texts(collections: Sequence[Collection]) -> None:
    """`collections` are all that share a data folder."""
    if not collections or not (texts := Texts(collections[0])).all_folders.exists():
        return
    current = {texts.stamps, *map(texts.folder, FORMATS)}
    for of_another_version in set(texts.all_folders.glob("*")) - current:
        shutil.rmtree(of_another_version, ignore_errors=True)
    if any(collection.root_fault() for collection in collections):
        return
    used: set[str] = set()
    for rule in map(SourceRule, collections):
        for path in _documents(rule):
            with suppress(OSError), rule.open(path) as file:
                used.add(texts.digest(file))
                used.update(link.stem for link in [texts.stamp_link(file)] if link)
    for found in texts.all_folders.glob("*/*"):
        with suppress(OSError):
            is_old = time.time() - found.lstat().st_mtime > SECONDS_KEPT_UNUSED
            if is_old and found.stem not in used:
                found.unlink()


def _documents(rule: SourceRule) -> list[bytes]:
    return [path for path in documents_in(rule, [b""]) if not rule.skip_by_path(path)]
