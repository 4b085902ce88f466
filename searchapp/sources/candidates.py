"""Choosing the Sources that a search or a list has to look at, in path order."""

import errno
import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence

from searchapp.answers import Coverage, Problem
from searchapp.sources import paths
from searchapp.sources.collection import Collection
from searchapp.sources.globs import Globs
from searchapp.sources.ripgrep import DeadlineReached, Ripgrep
from searchapp.sources.rule import NotASource, SourceRule
from searchapp.sources.skips import Skip


class Scope:
    """The part of one collection that one request asks about, and what was missed in it."""

    def __init__(self, collection: Collection, globs: Globs, coverage: Coverage) -> None:
        self.collection = collection
        self.globs = globs
        self.rule = SourceRule(collection)
        self._coverage = coverage
        self._unreadable: set[bytes] = set()

    def missed(self, reason: str, detail: str, path: bytes | None = None) -> None:
        source_path = paths.to_source_path(path) if path else None
        self._coverage.missed(Problem(reason, detail, self.collection.name, source_path))

    def scan(self, matching: Sequence[str] | None, deadline: float) -> tuple[list[bytes], bool]:
        """List the files that hold a match, or all files, and tell whether time ran out first."""
        found: set[bytes] = set()
        timed_out = False
        # Unlike --files-with-matches, a count ends its line, so it is flushed before a kill.
        mode = ["--files"] if matching is None else ["--count", "--max-count=1", *matching]
        arguments = [*mode, "--null", "--with-filename", *self._pruning(), "--"]
        try:
            if starts := self._starting_folders():
                with Ripgrep([*arguments, *starts], deadline, folder=self.collection.root) as run:
                    if matching is None:
                        found.update(path.removeprefix(b"./") for path in run.records(b"\0"))
                    else:
                        found.update(path for path, _ in run.file_records())
                    self.account_for(run.file_errors(), deadline)
        except DeadlineReached:
            timed_out = True
        return sorted(found, key=paths.order), timed_out

    def sources_among(self, candidates: Iterable[bytes], deadline: float) -> Iterator[bytes]:
        """Apply the rule lazily, since sniffing every file would cost more than the search."""
        for path in candidates:
            if time.monotonic() >= deadline:
                raise DeadlineReached
            if not self.globs.admits(path):
                continue
            try:
                self.rule.open(path).close()
            except NotASource as refusal:
                if refusal.skip is Skip.UNREADABLE:
                    self.missed_unreadable(path)
            else:
                yield path

    def missed_unreadable(self, path: bytes) -> None:
        if path not in self._unreadable:
            self._unreadable.add(path)
            name = f"{self.collection.name}/{paths.to_source_path(path)}"
            self.missed("unreadable", f"The server is not able to read {name}.", path)

    def account_for(self, errors: set[int], deadline: float) -> None:
        """Report ripgrep's trouble with files. Its messages cannot be trusted to name them."""
        if errors and (fault := self.collection.root_fault()):
            self._coverage.missed(missing_root(self.collection, fault))
            return
        if errno.EACCES in errors:
            self._find_unreadable(deadline)
        # A file deleted during the search is no longer in scope.
        for number in sorted(errors - {errno.EACCES, errno.ENOENT}):
            detail = f"Part of {self.collection.name} could not be read: {os.strerror(number)}."
            self.missed("unreadable", detail)

    def _find_unreadable(self, deadline: float) -> None:
        for entry in self.rule.walk(self.globs.may_reach):
            if time.monotonic() >= deadline:
                raise DeadlineReached
            if entry.skip is Skip.UNREADABLE or (
                entry.skip is None
                and self.globs.admits(entry.path)
                and not os.access(self.collection.full_path(entry.path), os.R_OK)
            ):
                self.missed_unreadable(entry.path)

    def _pruning(self) -> list[str]:
        """Spare ripgrep the folders in which the rule would refuse every file anyway."""
        options = [f"--glob=!{name}/" for name in self.rule.exclude.always_ignored_folders()]
        return [*options, "--hidden"] if self.collection.include_hidden else options

    def _starting_folders(self) -> list[bytes]:
        return [b"./" + path for path in self.globs.starting_paths() if self._may_start_at(path)]

    def _may_start_at(self, path: bytes) -> bool:
        # ripgrep follows a symlink, and waits on a FIFO, that is named on its command line.
        while path:
            try:
                if not stat.S_ISDIR(os.lstat(self.collection.full_path(path)).st_mode):
                    return False
            except OSError as error:
                return error.errno == errno.EACCES
            path = path.rpartition(b"/")[0]
        return True


def scopes(collections: Sequence[Collection], globs: Globs, coverage: Coverage) -> list[Scope]:
    """Put the collections in order, and report those whose root cannot be searched."""
    if not collections:
        detail = "There is no collection to search. `hldsearch collection add` adds one."
        coverage.problems.append(Problem("no_collections", detail))
    searchable = []
    for collection in sorted(collections, key=lambda collection: collection.name):
        if fault := collection.root_fault():
            coverage.missed(missing_root(collection, fault))
        else:
            searchable.append(Scope(collection, globs, coverage))
    return searchable


def missing_root(collection: Collection, fault: str) -> Problem:
    detail = f"The folder of {collection.name} {fault}, so nothing in it was searched."
    return Problem("missing_root", detail, collection.name)
