"""Finding a collection's documents without the index, at next to no cost where there are none.

A folder's stamp changes whenever a name in it does, so only changed folders are listed again.
"""

import os
from functools import lru_cache
from typing import NamedTuple

from searchapp.formats.registry import is_named_like_a_document, may_be_document
from searchapp.sources.collection import Collection
from searchapp.sources.files.rule import SourceRule
from searchapp.sources.files.stamps import lasting_stamp


class _Listing(NamedTuple):
    changed: tuple[int, int] | None
    folders: list[bytes]
    documents: list[bytes]


def documents_in(rule: SourceRule, starts: list[bytes], *, every: bool = False) -> list[bytes]:
    """List the files named like documents under some folders. The rule is still to judge them.

    `every` adds those of formats that are not read.
    """
    known, root = _listings(rule.collection), rule.collection.full_path(b"")
    seen: dict[bytes, _Listing] = {}
    linked_folders, linked_files = rule.links_under(starts)
    pending = [*starts, *linked_folders]
    while pending:
        folder = pending.pop()
        try:
            status = os.stat(root + folder, follow_symlinks=folder in rule.links)
            listing = known.get(folder)
            if not listing or listing.changed != (status.st_ino, status.st_ctime_ns):
                listing = _list(rule, folder, status)
        except OSError:
            # The scan reports a folder that cannot be read.
            continue
        seen[folder] = listing
        pending += listing.folders
    if starts == [b""]:
        known.clear()
    known.update(seen)
    found = {*linked_files, *(path for listing in seen.values() for path in listing.documents)}
    return sorted(filter(is_named_like_a_document if every else may_be_document, found))


@lru_cache(maxsize=100)
def _listings(collection: Collection) -> dict[bytes, _Listing]:
    return {}


def _list(rule: SourceRule, folder: bytes, status: os.stat_result) -> _Listing:
    changed = None if lasting_stamp(status) is None else (status.st_ino, status.st_ctime_ns)
    listing, prefix = _Listing(changed, [], []), folder + b"/" if folder else b""
    # Not by .gitignore, whose edits leave the folders below it unchanged.
    excluded = set(map(os.fsencode, rule.exclude.always_ignored_folders()))
    with os.scandir(rule.collection.full_path(folder)) as found:
        for item in found:
            name = item.name
            if name.startswith(b".") and not rule.collection.include_hidden:
                continue
            if item.is_dir(follow_symlinks=False):
                if name not in excluded:
                    listing.folders.append(prefix + name)
            elif is_named_like_a_document(name):
                listing.documents.append(prefix + name)
    return listing
