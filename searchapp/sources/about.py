"""What a reader should know about a Source before trusting it."""

import time
from contextlib import suppress
from itertools import islice

from searchapp.core import limits
from searchapp.core.decoding import decode_file
from searchapp.core.errors import OutOfTime
from searchapp.core.text import split_lines
from searchapp.formats import front_matter
from searchapp.sources import codeowners
from searchapp.sources.collection import Collection
from searchapp.sources.files import paths
from searchapp.sources.files.opening import open_inside
from searchapp.sources.git import remotes
from searchapp.sources.git.ages import last_changed
from searchapp.sources.git.repository import Blobs, Repository, repository_of
from searchapp.sources.git.running import GitError
from searchapp.sources.links import linked_from
from searchapp.sources.read import open_source
from searchapp.sources.results import About

_LINE_CHARACTERS = 500


def about_source(collection: Collection, source_path: str) -> About:
    with open_source(collection, source_path) as (path, reader):
        head = list(islice(reader.rest(_LINE_CHARACTERS), front_matter.LINES))
    owner, review_by = front_matter.front_matter(head)
    deadline, repository = time.monotonic() + limits.ABOUT_SECONDS, repository_of(collection, path)
    edit_url = None
    with suppress(GitError, OutOfTime):
        edit_url = _edit_url(collection, repository, path, deadline) if repository else None
        owner = owner or _code_owner(collection, repository, path, deadline)
    return About(
        last_changed=last_changed(collection, path, deadline),
        edit_url=edit_url,
        owner=owner,
        review_by=review_by.isoformat() if review_by else None,
        linked_from=linked_from(collection, path),
    )


def former_paths(collection: Collection, path: bytes) -> set[bytes]:
    """Give the paths that git knows a Source to have had."""
    deadline, former = time.monotonic() + limits.ABOUT_SECONDS, set[bytes]()
    if collection.use_history and (repository := repository_of(collection, path)):
        with suppress(GitError, OutOfTime):
            while path not in former:
                former.add(path)
                options = ("--diff-filter=A", "-1", repository.head)
                for added in list(repository.changes([path], *options, deadline=deadline)):
                    renames = repository.renames(added.commit, deadline)
                    path = next((old for old, new in renames if new.path == added.path), path)
    return former


def _edit_url(
    collection: Collection, repository: Repository, path: bytes, deadline: float
) -> str | None:
    if clone := collection.clone:
        url, branch = clone.remote.url, clone.state().branch
    else:
        url = repository.ask("config", "--get", "remote.origin.url", deadline=deadline)
        branch = url and repository.ask("symbolic-ref", "--short", "HEAD", deadline=deadline)
        # A deployed checkout is often on no branch.
        default = ("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
        branch = branch or (url and repository.ask(*default, deadline=deadline).partition("/")[2])
    return remotes.edit_url(url, branch, repository.own_path(path), collection.forge)


def _code_owner(
    collection: Collection, repository: Repository | None, path: bytes, deadline: float
) -> str | None:
    names = [f"{place}CODEOWNERS" for place in codeowners.PLACES]
    if repository:
        with suppress(GitError), Blobs(repository, deadline) as blobs:
            for name in names:
                if lines := blobs.lines(f"{repository.head}:{name}"):
                    return _named_for(repository.own_path(path), lines)
    for name in names:
        with suppress(OSError), open_inside(collection.root, name.encode()) as file:
            return _named_for(path, split_lines(decode_file(file.read(limits.HISTORY_FILE_BYTES))))
    return None


def _named_for(path: bytes, lines: list[str]) -> str | None:
    return ", ".join(codeowners.owners_of(paths.comparable(path), lines)) or None
