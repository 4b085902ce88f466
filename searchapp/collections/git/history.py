"""The commits that made a Source what it is, back through its renames."""

from collections.abc import Generator
from contextlib import closing, suppress
from itertools import dropwhile, islice
from typing import NamedTuple

from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.git.repository import Blobs, Change, Commit, Repository, repository_of
from searchapp.collections.git.running import GitError
from searchapp.query.paging import search_deadline
from searchapp.runtime.errors import OutOfTime


class Revision(NamedTuple):
    """A text is None where it is too large, not text or a credential.

    A merge is set against its first parent.
    """

    commit: Commit
    before: list[str] | None
    after: list[str] | None
    renamed_from: str | None


class History(NamedTuple):
    """`problem` says why there may be more than this."""

    revisions: list[Revision]
    has_more: bool = False
    problem: str | None = None


def history_of(collection: Collection, path: bytes, start: str, offset: int, limit: int) -> History:
    """Give a page of a Source's, newest first. `start` is the start of a revision, or empty."""
    if not collection.use_history:
        return History([], problem="This collection does not show its history.")
    deadline, rule, revisions = search_deadline(), SourceRule(collection), list[Revision]()
    try:
        if not (repository := repository_of(collection, path)):
            return History([])
        changes = _changes(repository, rule, path, deadline)
        with closing(changes), Blobs(repository, deadline, rule) as blobs:
            wanted = dropwhile(lambda c: not str(c[0].commit.revision).startswith(start), changes)
            for change, old_path in islice(wanted, offset, offset + limit):
                was_at = old_path or change.path
                before = blobs.lines(change.before[0], was_at) if change.before else []
                renamed_from = paths.to_source_path(old_path) if old_path else None
                after = blobs.lines(str(change.after), change.path)
                revisions.append(Revision(change.commit, before, after, renamed_from))
            with suppress(OutOfTime):
                return History(revisions, next(changes, None) is not None)
            return History(revisions, True)
    except OutOfTime:
        return History(revisions, problem="Time ran out, so older commits are not shown.")
    except GitError:
        return History(revisions, problem="git could not read this file's repository.")


def _changes(
    repository: Repository, rule: SourceRule, path: bytes, deadline: float
) -> Generator[tuple[Change, bytes | None], None, None]:
    """It ends where the file came from a place that the reader may not see."""
    start = repository.head
    while True:
        with closing(repository.changes([path], start, deadline=deadline)) as changes:
            for change in changes:
                if not (change.before and change.after):
                    break
                yield change, None
            else:
                return
        if not change.after:
            return
        renames = repository.renames(change.commit, deadline)
        origins = [(old, renamed) for old, renamed in renames.items() if renamed.path == path]
        if not origins or rule.skip_by_path(origins[0][0]):
            yield change, None
            return
        (path, change), start = origins[0], f"{change.commit.revision}^@"
        yield change, path
