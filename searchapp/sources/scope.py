"""The part of one collection that one request asks about, and what was missed in it."""

import errno
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.globs import Globs
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.files.skips import Skip
from searchapp.collections.files.source_files import NotASource, SourceFiles
from searchapp.collections.files.walk import walk
from searchapp.collections.git.repository import as_date
from searchapp.formats.registry import may_be_document
from searchapp.query.answers import Coverage, Problem
from searchapp.query.paging import check_time, stopped
from searchapp.sources.index.manifest import Snapshot
from searchapp.text.raw_text import RawText


class Scope:
    def __init__(
        self,
        collection: Collection,
        globs: Globs,
        coverage: Coverage,
        snapshot: Snapshot | None = None,
    ) -> None:
        self.collection = collection
        self.globs = globs.in_collection(collection.name, collection.root)
        self.snapshot = snapshot
        self._coverage = coverage
        self._reported: set[bytes] = set()
        # The candidates so far, each with its text if that was read.
        self.texts: dict[bytes, RawText | None] = {}

    @cached_property
    def files(self) -> SourceFiles:
        return SourceFiles(self.collection)

    @property
    def rule(self) -> SourceRule:
        return self.files.rule

    def give_up_the_index(self) -> None:
        self.snapshot = None
        self._coverage.strategy = "scan"

    def has_cr_ends(self, path: bytes) -> bool:
        """For a Source that the snapshot knows, or that has been opened."""
        is_known = self.snapshot is not None and path in self.snapshot.with_cr_ends
        return is_known or path in self.files.with_cr_ends

    def is_source(self, path: bytes) -> bool:
        """Report one that is missed."""
        try:
            self.files.open(path).close()
        except NotASource as refusal:
            if refusal.skip is Skip.UNREADABLE:
                self.missed_unreadable(path)
            elif refusal.skip is Skip.NOT_EXTRACTED:
                self._missed_once(refusal.skip, "The text of {} has not been extracted yet.", path)
            return False
        return True

    def text_of(self, path: bytes, most: int) -> RawText | None:
        """Read a candidate and keep its text, unless it is gone or has so many bytes."""
        with suppress(NotASource):
            if len(data := self.files.read(path, most, is_a_source=True)) < most:
                self.texts[path] = RawText.of_file(data)
        return self.texts.setdefault(path)

    def account_for_documents(self, found: Iterable[bytes]) -> None:
        """Report those not extracted yet at once, however early the page may end."""
        for path in sorted(filter(may_be_document, found), key=paths.order):
            if self.globs.admits(path):
                self.is_source(path)

    def missed(self, reason: str, detail: str, path: bytes | None = None) -> None:
        source_path = paths.to_source_path(path) if path else None
        self._coverage.missed(Problem(reason, detail, self.collection.name, source_path))

    def missed_deadline(self) -> None:
        self._coverage.missed_deadline(deadline_detail(), self.collection.name)

    def missed_unreadable(self, path: bytes) -> None:
        self._missed_once(Skip.UNREADABLE, "The server is not able to read {}.", path)

    def _missed_once(self, skip: Skip, detail: str, path: bytes) -> None:
        if path not in self._reported:
            self._reported.add(path)
            name = f"{self.collection.name}/{paths.to_source_path(path)}"
            self.missed(skip.reason, detail.format(name), path)

    def account_for(self, errors: set[int], deadline: float) -> None:
        """Report ripgrep's trouble with files. Its messages cannot be trusted to name them."""
        if errors and (fault := self.collection.root_fault()):
            self._coverage.missed(missing_root(self.collection, fault))
            return
        for entry in walk(self.rule, self.globs.may_reach) if errno.EACCES in errors else ():
            check_time(deadline)
            if entry.skip is Skip.UNREADABLE or (not entry.skip and self._is_forbidden(entry.path)):
                self.missed_unreadable(entry.path)
        # A file deleted during the search is no longer in scope.
        for number in sorted(errors - {errno.EACCES, errno.ENOENT}):
            detail = f"Part of {self.collection.name} could not be read: {os.strerror(number)}."
            self.missed("unreadable", detail)

    def account_for_snapshot(self) -> None:
        """Report at once, as a scan would, all in scope that cannot be read."""
        if not (snapshot := self.snapshot) or not (snapshot.unsure or snapshot.unreadable_folders):
            return
        folders = filter(self.globs.may_reach, snapshot.unreadable_folders)
        files = filter(self._is_forbidden, snapshot.unsure)
        for path in sorted([*folders, *files], key=paths.order):
            self.missed_unreadable(path)
        self.account_for_documents(snapshot.unsure)

    def _is_forbidden(self, path: bytes) -> bool:
        return (
            not os.access(self.collection.full_path(path), os.R_OK)
            and self.globs.admits(path)
            and self.files.why_skipped(path) is Skip.UNREADABLE
        )


def scopes(
    collections: Sequence[Collection],
    globs: Globs,
    coverage: Coverage,
    snapshots: Sequence[Snapshot],
) -> list[Scope]:
    """Put the collections in order, and report those whose root cannot be searched."""
    if not collections:
        detail = "There is no collection to search. `hldsearch collection add` adds one."
        coverage.problems.append(Problem("no_collections", detail))
    searchable, known = [], {snapshot.collection: snapshot for snapshot in snapshots}
    for collection in sorted(collections, key=lambda collection: collection.name):
        # There is no snapshot of a faulty root.
        if not (snapshot := known.get(collection.name)) and (fault := collection.root_fault()):
            coverage.missed(missing_root(collection, fault))
        else:
            searchable.append(Scope(collection, globs, coverage, snapshot))
    if searchable and all(scope.snapshot for scope in searchable):
        coverage.strategy = "index"
    for snapshot in snapshots:
        if at := snapshot.surveyed_at:
            moment = as_date(at)
            coverage.indexed_at = min(moment, coverage.indexed_at or moment)
            if snapshot.is_aged:
                detail = (
                    f"Changes to {snapshot.collection} go unannounced, and its index is "
                    f"{time.time() - at:.0f} s old. What was written since is not ranked. "
                    "`mode=exact` reads the files as they are."
                )
                coverage.missed(Problem("index_age", detail, snapshot.collection))
    return searchable


def missing_root(collection: Collection, fault: str) -> Problem:
    detail = f"The folder of {collection.name} {fault}, so nothing in it was searched."
    return Problem("missing_root", detail, collection.name)


def deadline_detail() -> str:
    advice = "Narrow it to a collection or a folder, or simplify the regular expression."
    return stopped("search", f", so matches may be missing. {advice}")
