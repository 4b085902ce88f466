"""One process's account of which version in the index stands at each path.

A version is trusted in only two ways: by its stamp while a folder is surveyed, or by its digest
when that is read after the path's last event. What other processes write never changes it.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from searchapp.sources.collection import Collection
from searchapp.sources.files.opening import GONE, NotRegular
from searchapp.sources.files.rule import SourceRule
from searchapp.sources.files.source_files import SourceFiles
from searchapp.sources.files.stamps import stamp_of
from searchapp.sources.files.walk import Entry, walk
from searchapp.sources.index.reader import IndexReader
from searchapp.sources.index.snapshot import Snapshot
from searchapp.sources.index.versions import NotExtractedYet, read_contents
from searchapp.sources.index.watcher import Watcher

_FOLDERS_SURVEYED_APART = 50


class Finding(NamedTuple):
    """What stood at a changed path. With nothing set, it is gone."""

    version: int | None = None
    skipped: Entry | None = None
    untracked: bool = False
    # The bytes to index, if the index lacks the version or its stamp.
    to_index: int | None = None
    waits: bool = False


class Manifest:
    """Not safe for threads. Without a watcher, it is true only at the moment of a survey."""

    def __init__(
        self, collection: Collection, reader: IndexReader, watcher: Watcher | None
    ) -> None:
        self.reader = reader
        self.watcher = watcher
        self.unsurveyed: set[bytes] = {b""}
        # Each with the moment when it was heard of.
        self.changed: dict[bytes, float] = {}
        self._collection = collection
        self._versions: dict[bytes, int] = {}
        self._current = bytearray()
        self._skipped: dict[bytes, Entry] = {}
        # Unreadable, too large or hard-linked: neither the index nor events can speak for them.
        self._untracked: set[bytes] = set()
        self._snapshot: Snapshot | None = None

    @property
    def unsure_count(self) -> int:
        return len(self.changed) + len(self._untracked)

    @property
    def known_count(self) -> int:
        return len(self._versions)

    def close(self) -> None:
        if self.watcher:
            self.watcher.close()

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            unsure = frozenset(self._untracked).union(self.changed)
            current = bytes(self._current).ljust(len(self.reader.paths), b"\0")
            self._snapshot = Snapshot(self.reader, current, dict(self._skipped), unsure)
        return self._snapshot

    def drain(self) -> None:
        if self.watcher:
            changes = self.watcher.drain()
            self.unsurveyed |= changes.folders
            self.distrust(changes.files)

    def distrust(self, paths: Iterable[bytes]) -> None:
        now = time.monotonic()
        for path in paths:
            self._forget(path)
            self.changed[path] = now

    def survey(self) -> None:
        """Watch the unsurveyed folders, then compare their files' stamps with the index."""
        folders = _outermost(self.unsurveyed)
        prefixes = tuple(folder + b"/" if folder else b"" for folder in folders)
        if self.watcher:
            self.watcher.forget(prefixes)
        # An event outranks a stamp, which a long write sets before its bytes arrive.
        heard_of = dict(self.changed)
        for path in [*self._versions, *self._skipped, *self._untracked, *self.changed]:
            if path.startswith(prefixes) or path in folders:
                self._forget(path)
        rule = SourceRule(self._collection)
        for folder in folders:
            stamped = self.reader.stamped(folder)
            for entry in self._entries(rule, folder):
                if entry.skip:
                    self._skipped[entry.path] = entry
                elif entry.path in heard_of:
                    self.changed[entry.path] = heard_of[entry.path]
                else:
                    self._compare(entry.path, stamped.get(entry.path))
        self.unsurveyed, self._snapshot = set(), None

    def examine(self, files: SourceFiles, path: bytes) -> Finding:
        """Read a changed path. This changes nothing, so Queries may go on meanwhile."""
        if files.rule.skip_by_path(path):
            skip = files.why_skipped(path)
            return Finding(skipped=Entry(path, False, skip) if skip else None)
        try:
            contents = read_contents(files, path)
        except NotExtractedYet:
            return Finding(waits=True)
        except NotRegular as error:
            return Finding(skipped=Entry(path, False, error.skip))
        except OSError as error:
            return Finding(untracked=error.errno not in GONE)
        found = self.reader.version_of(path, contents.digest)
        size = len(contents.data or b"")
        if not found:
            return Finding(to_index=size)
        number, stamp = found
        untracked = contents.hard_linked and self.watcher is not None
        outdated = contents.stamp not in (None, stamp)
        return Finding(number, untracked=untracked, to_index=0 if outdated else None)

    def settle(self, path: bytes, finding: Finding) -> None:
        """Record a finding that was made after the path's last event."""
        if finding.waits or (finding.version is None and finding.to_index is not None):
            return
        self._forget(path)
        if finding.untracked:
            self._untracked.add(path)
        elif finding.skipped:
            self._skipped[path] = finding.skipped
        elif finding.version is not None:
            self._trust(path, finding.version)

    def differences(self, other: "Manifest") -> set[bytes]:
        """List the files that another account knows differently, or has doubts about."""
        differing = {path for path, _ in self._versions.items() ^ other._versions.items()}
        return (differing - self._untracked).union(other.changed).difference(self.changed)

    def _entries(self, rule: SourceRule, start: bytes) -> Iterator[Entry]:
        def enter(folder: bytes) -> bool:
            if self.watcher and not (folder and rule.skip_by_path(folder, is_folder=True)):
                self.watcher.watch(folder)
            return True

        if start:
            try:
                mode = os.lstat(self._collection.full_path(start)).st_mode
            except OSError:
                return
            is_folder = stat.S_ISDIR(mode)
            skip = rule.skip_by_path(start, is_folder=is_folder)
            if skip or not is_folder:
                yield Entry(start, is_folder, skip)
                return
        enter(start)
        yield from walk(rule, enter, start)

    def _compare(self, path: bytes, indexed: tuple[int, int] | None) -> None:
        try:
            status = os.lstat(self._collection.full_path(path))
        except OSError:
            status = None
        if not status or not indexed or indexed[0] != stamp_of(status):
            # No write is known to be under way, so there is nothing to wait for.
            self.changed[path] = 0.0
        elif status.st_nlink > 1 and self.watcher:
            self._untracked.add(path)
        else:
            self._trust(path, indexed[1])

    def _trust(self, path: bytes, number: int) -> None:
        if number >= len(self._current):
            self.reader.load_new_versions()
            self._current += bytes(len(self.reader.paths) - len(self._current))
        # The reader's own copy of the path, so that only one is held.
        path = self.reader.paths[number]
        if skip := self.reader.skips[number]:
            self._skipped[path] = Entry(path, False, skip)
        elif self.reader.is_indexed(number):
            self._current[number] = 1
        else:
            self._untracked.add(path)
            return
        self._versions[path] = number

    def _forget(self, path: bytes) -> None:
        self._snapshot = None
        if (number := self._versions.pop(path, None)) is not None:
            self._current[number] = 0
        self._skipped.pop(path, None)
        self._untracked.discard(path)
        self.changed.pop(path, None)


def _outermost(folders: set[bytes]) -> set[bytes]:
    if b"" in folders or len(folders) > _FOLDERS_SURVEYED_APART:
        return {b""}
    prefixes = tuple(folder + b"/" for folder in folders)
    return {folder for folder in folders if not folder.startswith(prefixes)}
