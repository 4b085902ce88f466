"""The facts of a revision, each worked out once: a file's last commit, and its code owners.

A table of all files is made in the background. Until it is ready, git is asked about one file.
"""

import hashlib
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import cache, lru_cache
from typing import NamedTuple

from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.paths import lasting_stamp
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.git import codeowners
from searchapp.collections.git.checkouts import ask
from searchapp.collections.git.repository import (
    Blobs,
    Commit,
    Location,
    Repository,
    as_date,
    locate,
    repository_of,
)
from searchapp.collections.git.running import GitError
from searchapp.runtime import limits
from searchapp.runtime.errors import OutOfTime
from searchapp.runtime.threads import start_thread

_RETRY_SECONDS = 5
_REFRESH_TIMEOUT = 120
# Results wait so long for the table of a new revision.
_WAIT_SECONDS = 0.1

_one_at_a_time = threading.Lock()
_tables: dict[Location | None, "_Table"] = {}


class _File(NamedTuple):
    """`blob` is None for an untracked file, and `commit` also where history does not reach it."""

    blob: str | None = None
    commit: Commit | None = None


def last_changed(collection: Collection, path: bytes) -> Commit | None:
    """Give None if git does not answer in time."""
    file = _File()
    try:
        with suppress(GitError):
            if repository := repository_of(collection, path):
                # This starts no first table, which a one-shot command would not live to use.
                table = _tables.get(locate(collection, path))
                file = (table and table.file(repository, path)) or _from_the_log(repository, path)
    except OutOfTime:
        return None
    return _on_disk(collection, path, file)


def last_changes_if_known(sources: Iterable[tuple[Collection, str]]) -> Iterator[Commit | None]:
    """For results, which must not wait for git's log."""
    tables: dict[Location | None, _Table | None] = {}
    locate_folder = cache(locate)
    for collection, source_path in sources:
        path = paths.from_source_path(collection.root, source_path)
        if (location := locate_folder(collection, path[: path.rfind(b"/") + 1])) not in tables:
            tables[location] = prepare_revision(collection, path)
        files: dict[bytes, _File] | None = {}
        if table := tables[location]:
            table.is_ready.wait(max(table.started_at + _WAIT_SECONDS - time.monotonic(), 0))
            _, files = table.contents
        yield None if files is None else _on_disk(collection, path, files.get(path, _File()))


def prepare_revision(collection: Collection, path: bytes = b"") -> "_Table | None":
    with suppress(GitError, OutOfTime):
        if repository := repository_of(collection, path):
            table = _tables.setdefault(locate(collection, path), _Table())
            table.follow(repository)
            return table
    return None


@lru_cache(maxsize=4_096)
def committed_owners(repository: Repository, path: bytes, forge: str) -> list[str] | None:
    """Give None if the revision has no CODEOWNERS."""
    if not (rules := _owners_file(repository, forge)):
        return None
    return codeowners.owners_of(paths.comparable(repository.inner_path(path)), *rules)


@lru_cache(maxsize=64)
def _owners_file(repository: Repository, forge: str) -> tuple[list[str], str] | None:
    with Blobs(repository, time.monotonic() + limits.ABOUT_SECONDS) as blobs:
        for name, syntax in codeowners.files_of(forge).items():
            if lines := blobs.lines(f"{repository.head}:{name}"):
                return lines, syntax
    return None


@lru_cache(maxsize=4_096)
def _from_the_log(repository: Repository, path: bytes) -> _File:
    deadline = time.monotonic() + limits.ABOUT_SECONDS
    for change in list(repository.changes([path], "-1", repository.head, deadline=deadline)):
        is_known = change.commit.revision not in repository.shallow_commits
        return _File(change.after, change.commit if is_known else None)
    return _File()


def _on_disk(collection: Collection, path: bytes, file: _File) -> Commit | None:
    """The commit counts if the file is as it was committed, and else the file's time."""
    try:
        status = collection.status_of(path)
        # A young stamp proves nothing, so it never finds a cached answer.
        stamp = lasting_stamp(status) or time.monotonic_ns()
        is_large = status.st_size > limits.HISTORY_FILE_BYTES
        if file.blob and (is_large or _has_blob(collection, path, stamp, file.blob)):
            if file.commit and not collection.use_history:
                return Commit(file.commit.at, by=None, revision=None, subject=None)
            return file.commit.masked() if file.commit else None
    except OSError:
        return None
    return Commit(as_date(status.st_mtime), by=None, revision=None, subject=None)


@lru_cache(maxsize=4_096)
def _has_blob(collection: Collection, path: bytes, stamp: int, blob: str) -> bool:
    """`git status` would tell too, but it runs the filters that a checkout's config names."""
    with SourceRule(collection).open(path) as file:
        data = file.read(limits.HISTORY_FILE_BYTES)
    hashed = hashlib.sha1 if len(blob) == 40 else hashlib.sha256
    forms = (data, data.replace(b"\r\n", b"\n"))
    return any(hashed(b"blob %d\0%s" % (len(form), form)).hexdigest() == blob for form in forms)


class _Table:
    """Every tracked file of one revision, which stays in use while the next is read."""

    def __init__(self) -> None:
        self.contents: tuple[Repository | None, dict[bytes, _File] | None] = None, None
        self.started_at, self.is_ready = 0.0, threading.Event()
        self._started_for: Repository | None = None
        self._refreshing = threading.Lock()

    def file(self, repository: Repository, path: bytes) -> _File | None:
        self.follow(repository)
        made_for, files = self.contents
        file = files.get(path, _File()) if files and made_for == repository else None
        return None if file and file.blob and not file.commit else file

    def follow(self, repository: Repository) -> None:
        may_retry = time.monotonic() - self.started_at > _RETRY_SECONDS
        is_due = self.contents[0] != repository and (may_retry or self._started_for != repository)
        if is_due and self._refreshing.acquire(blocking=False):
            self.is_ready.clear()
            self._started_for, self.started_at = repository, time.monotonic()
            start_thread(self._refresh, repository)

    def _refresh(self, repository: Repository) -> None:
        try:
            with _one_at_a_time, suppress(OutOfTime):
                self.contents = repository, self._read(repository)
        except GitError:
            self.contents = None, {}
        finally:
            self.is_ready.set()
            self._refreshing.release()

    def _read(self, repository: Repository) -> dict[bytes, _File]:
        deadline, span = time.monotonic() + _REFRESH_TIMEOUT, repository.head
        (old, earlier), sought = self.contents, repository.blobs(deadline)
        files = {path: _File(blob) for path, blob in sought.items()}
        if old and earlier and _only_adds_commits(old, repository):
            span = f"{old.head}..{repository.head}"
            files |= {path: file for path, file in earlier.items() if sought.get(path) == file.blob}
        with suppress(OutOfTime), closing(repository.changes([], span, deadline=deadline)) as log:
            for change in log:
                # A branch's change may have been dropped by its merge.
                is_last = change.after and change.after == sought.get(change.path)
                if is_last and change.commit.revision not in repository.shallow_commits:
                    files[change.path] = _File(sought.pop(change.path), change.commit)
                if not sought:
                    break
        return files


def _only_adds_commits(old: Repository, new: Repository) -> bool:
    """A new `.mailmap` renames the authors of earlier commits."""
    return (
        old.shallow_commits == new.shallow_commits
        and ask(new.git_folder, "merge-base", old.head, new.head) == old.head
        and not ask(new.git_folder, "rev-list", "-1", f"{old.head}..{new.head}", "--", ".mailmap")
    )
