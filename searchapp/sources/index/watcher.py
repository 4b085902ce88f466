"""Hearing of changes under a root. The kernel queues each event before the change returns."""

import errno
import os
import stat
import sys
from contextlib import ExitStack, suppress
from typing import NamedTuple

from inotify_simple import INotify, flags

from searchapp.sources.collection import Collection
from searchapp.sources.files.opening import GONE
from searchapp.sources.files.rule import SourceRule
from searchapp.sources.index.mounts import MountTable

_APPEARED = flags.CREATE | flags.MOVED_TO
_EVENTS = (
    _APPEARED | flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.DELETE | flags.MOVED_FROM
) | (flags.DELETE_SELF | flags.MOVE_SELF | flags.ONLYDIR)
_LIMITS = {errno.ENOSPC: "max_user_watches", errno.EMFILE: "max_user_instances"}


class CannotWatch(Exception):
    """Events cannot be trusted here. The message says why."""


class Changes(NamedTuple):
    """Anything at or under one of the `folders` may differ; the empty path is the root."""

    files: set[bytes]
    folders: set[bytes]


class Watcher:
    def __init__(self, collection: Collection) -> None:
        if sys.platform != "linux":
            raise CannotWatch("Only Linux announces every change to a file.")
        self._collection = collection
        self._folders: dict[int, bytes] = {}
        self._root: tuple[int, int] | None = None
        with ExitStack() as opened:
            try:
                self._mount_table = MountTable()
                opened.callback(self._mount_table.close)
                self._events = opened.enter_context(INotify())
            except OSError as error:
                raise _cannot_watch(error) from error
            self.close = opened.pop_all().close
        self._mounts: list[tuple[bytes, bytes]] = []

    def watch(self, folder: bytes) -> None:
        """Call this before listing a folder, so that no change falls between the two."""
        if not folder:
            self._root = self._root_identity()
            self._mounts = self._mount_table.inside(self._collection.root)
            if reason := self._mount_table.why_events_are_missed(SourceRule(self._collection)):
                raise CannotWatch(reason)
        mask = _EVENTS | flags.DONT_FOLLOW if folder else _EVENTS
        try:
            number = self._events.add_watch(self._collection.full_path(folder), mask)
        except OSError as error:
            # The parent will announce it if such a folder comes back or becomes readable.
            if error.errno not in (*GONE, errno.EACCES, errno.ELOOP):
                raise _cannot_watch(error) from error
            if not folder:
                self._root = None
            return
        self._folders[number] = folder

    def forget(self, prefixes: tuple[bytes, ...]) -> None:
        for number, folder in list(self._folders.items()):
            if (folder + b"/").startswith(prefixes):
                del self._folders[number]
                with suppress(OSError):
                    self._events.rm_watch(number)

    def drain(self) -> Changes:
        """Give all that has changed since the last call, without waiting."""
        changes = Changes(set(), set())
        for event in self._events.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                changes.folders.add(b"")
            elif event.wd in self._folders:
                self._note(changes, self._folders[event.wd], os.fsencode(event.name), event.mask)
        # A renamed parent, a flipped symlink and a new mount raise no event.
        if self._root_identity() != self._root or self._mounts_differ():
            changes.folders.add(b"")
        return changes

    def _note(self, changes: Changes, folder: bytes, name: bytes, mask: int) -> None:
        path = folder + b"/" + name if folder else name
        if not name or (name == b".gitignore" and self._collection.use_gitignore):
            changes.folders.add(folder)
        elif mask & flags.ISDIR:
            changes.folders.add(path)
        else:
            changes.files.add(path)
        # A write through a new hard link is not announced under the file's other names.
        if mask & _APPEARED and self._is_hard_linked(path):
            changes.folders.add(b"")

    def _is_hard_linked(self, path: bytes) -> bool:
        try:
            status = os.lstat(self._collection.full_path(path))
        except OSError:
            return False
        return stat.S_ISREG(status.st_mode) and status.st_nlink > 1

    def _root_identity(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._collection.root)
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def _mounts_differ(self) -> bool:
        table = self._mount_table
        return table.has_changed() and table.inside(self._collection.root) != self._mounts


def _cannot_watch(error: OSError) -> CannotWatch:
    if error.errno in _LIMITS:
        return CannotWatch(f"The kernel's limit fs.inotify.{_LIMITS[error.errno]} was reached.")
    return CannotWatch(f"Its folders cannot be watched: {error.strerror}.")
