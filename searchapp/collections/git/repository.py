"""Reading the repository that a Source belongs to. Paths in and out are the collection's."""

import os
import re
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from searchapp.collections.collection import Collection, real_folder
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.files.skips import HEAD_BYTES, why_not_text
from searchapp.collections.git.checkouts import Checkout
from searchapp.collections.git.running import Git, GitError, git
from searchapp.query.answers import Record
from searchapp.runtime import limits
from searchapp.runtime.errors import OutOfTime
from searchapp.text.credentials import mask_credentials
from searchapp.text.decoding import as_file, decode, decode_file
from searchapp.text.matching import split_lines

# Plain facts alone, whatever the checkout's config says. `-c` shows what a merge itself changed.
_RAW = ("-z", "--raw", "--no-abbrev", "--no-color", "--no-ext-diff", "--no-textconv")
_LOG = ("log", *_RAW, "-c", "--root", "--no-renames", "--no-notes", "--encoding=UTF-8")
_FORMAT = "--format=%x01%H%x00%at%x00%aN%x00%s"
_CHARACTERS = 300


@dataclass(frozen=True)
class Commit(Record):
    """For a file that is not as git has it, `at` is the file's own time and the rest is null."""

    at: str
    by: str | None
    revision: str | None
    subject: str | None

    def masked(self) -> "Commit":
        """A subject may name the password that its commit removed."""
        return replace(self, subject=self.subject and _masked(self.subject))


_masked = lru_cache(maxsize=4_096)(mask_credentials)


class Change(NamedTuple):
    """What a commit did to a file: the blobs that it had in the parents, and the one it has."""

    commit: Commit
    path: bytes
    before: tuple[str, ...]
    after: str | None


@dataclass(frozen=True)
class Location:
    """The repository's folder `inner` is the collection's `outer`. Each is b"" or ends in `/`."""

    git_folder: Path
    inner: bytes
    outer: bytes

    def inner_path(self, path: bytes) -> bytes:
        return self.inner + path.removeprefix(self.outer)


class Origin(NamedTuple):
    """`url` holds no user or password for the web. `path` is a place in that repository."""

    url: str
    branch: str
    path: bytes


@dataclass(frozen=True)
class Repository(Location):
    """At the revision `head`, so what is worked out for one can be cached by it."""

    head: str
    # The oldest commits of a shallow repository, which only seem to have written every file.
    shallow_commits: frozenset[str]

    def _outer_path(self, path: bytes) -> bytes | None:
        return self.outer + path.removeprefix(self.inner) if path.startswith(self.inner) else None

    def changes(
        self, paths: Sequence[bytes], *options: str, deadline: float
    ) -> Generator[Change, None, None]:
        """Give those of some files, or of all, newest first. `options` must name a revision."""
        wanted = [self.inner_path(path) for path in paths] or filter(None, [self.inner])
        settings = ("-c", "log.follow=false", "-c", f"mailmap.blob={self.head}:.mailmap")
        arguments = (*settings, *_LOG, _FORMAT, *options, "--")
        with Git(self.git_folder, *arguments, *wanted, deadline=deadline) as run:
            fields, commit = run.records(b"\0"), None
            for field in (field.lstrip(b"\n") for field in fields):
                if field.startswith(b"\x01"):
                    commit = _commit(field[1:], *(next(fields, b"") for _ in range(3)))
                elif field.startswith(b":") and commit:
                    path, parents = self._outer_path(next(fields, b"")), field.count(b":")
                    blobs = field.decode().split()[parents + 1 : -1]
                    *before, after = (blob if blob.strip("0") else None for blob in blobs)
                    if path and (not paths or path in paths):
                        yield Change(commit, path, tuple(filter(None, before)), after)

    def renames(self, commit: Commit, deadline: float) -> dict[bytes, Change]:
        """Give each old path with its change. A move into or out of the collection is none."""
        asked = ("diff-tree", *_RAW, "-r", "-m", "-M", "--diff-filter=R", "--no-commit-id")
        limit = f"-l{limits.RENAMES_COMPARED}"
        output = git(self.git_folder, *asked, limit, str(commit.revision), deadline=deadline)
        fields, found = iter(output.split(b"\0")), {}
        for raw, old, new in zip(fields, fields, fields, strict=False):
            *_, before, after, _ = raw.decode().split()
            if (was := self._outer_path(old)) and (now := self._outer_path(new)):
                found[was] = Change(commit, now, (before,), after)
        return found

    def blobs(self, deadline: float) -> dict[bytes, str]:
        asked = ("ls-tree", "-r", "-z", "--full-tree", self.head, "--", self.inner or ".")
        entries = git(self.git_folder, *asked, deadline=deadline).split(b"\0")[:-1]
        return {
            self.outer + path.removeprefix(self.inner): about.split()[2].decode()
            for about, path in (entry.split(b"\t", 1) for entry in entries)
        }


def locate(collection: Collection, path: bytes = b"") -> Location | None:
    """Find the clone, or the nearest checkout above a file: inside the root or around it."""
    if clone := collection.clone:
        folder = os.fsencode(clone.remote.folder)
        return Location(clone.git_folder, inner=folder and folder + b"/", outer=b"")
    root = real_folder(collection.root)
    top = root + path
    while top:
        top = top.rpartition(b"/")[0]
        if os.path.exists(git_folder := top + b"/.git"):
            inner, outer = root[len(top) + 1 :], (top + b"/")[len(root) :]
            return Location(Path(os.fsdecode(git_folder)), inner, outer)
    return None


def repository_of(collection: Collection, path: bytes) -> Repository | None:
    """Give None also before the first commit or pull. It may raise GitError or OutOfTime."""
    if not (location := locate(collection, path)):
        return None
    checkout = Checkout(location.git_folder)
    head = collection.clone.state().revision if collection.clone else checkout.revision()
    shallow = checkout.shallow_commits()
    return Repository(**vars(location), head=head, shallow_commits=shallow) if head else None


def origin_of(collection: Collection, path: bytes = b"") -> Origin | None:
    """Tell where a file comes from, or the root, whose `path` is then b"" or ends in `/`."""
    if not (location := locate(collection, path)):
        return None
    path = location.inner_path(path)
    if clone := collection.clone:
        return Origin(clone.remote.url, clone.state().branch, path)
    with suppress(GitError, OutOfTime):
        if url := (checkout := Checkout(location.git_folder)).url():
            return Origin(re.sub(r"^(https?://)[^/]*@", r"\1", url), checkout.branch(), path)
    return None


class Blobs(ExitStack):
    """The texts of a repository, through one git that is started when it is first needed."""

    def __init__(
        self, repository: Repository, deadline: float, rule: SourceRule | None = None
    ) -> None:
        """With a rule, a version that it would skip as a credential has no text."""
        super().__init__()
        self._repository, self._deadline, self._rule = repository, deadline, rule
        self._running: tuple[Git, IO[bytes]] | None = None

    def lines(self, name: str, path: bytes = b"") -> list[str] | None:
        """Take a blob or REVISION:PATH. Give None for no such path, or too large or not text."""
        if not self._running:
            run = Git(self._repository.git_folder, "cat-file", "--batch", deadline=self._deadline)
            self._running = self.enter_context(run), as_file(run.chunks())
        run, output = self._running
        run.send(f"{name}\n".encode())
        if not (header := output.readline().split()):
            raise GitError("git ended before it had answered.")
        if not header[-1].isdigit():
            if ":" in name:
                return None
            raise GitError("An earlier version is missing, as in a partial clone.")
        if (size := int(header[-1])) > limits.HISTORY_FILE_BYTES:
            self.close()
            self._running = None
            return None
        data = output.read(size + 1)[:-1]
        if self._rule and self._rule.skips_as_secret(path, data):
            return None
        is_text = header[1] == b"blob" and not why_not_text(b"", data[:HEAD_BYTES])
        return split_lines(decode_file(data)) if is_text else None


def _commit(revision: bytes, at: bytes, by: bytes, subject: bytes) -> Commit:
    who, why = (decode(text)[:_CHARACTERS] for text in (by, subject))
    return Commit(as_date(int(at) if at.isdigit() else 0), who, revision.decode(), why)


def as_date(seconds: float) -> str:
    moment = datetime.fromtimestamp(min(max(seconds, 0), 2**37), UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
