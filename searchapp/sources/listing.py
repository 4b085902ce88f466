"""Listing the Sources of collections or of one folder, and what in them is not a Source."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Literal

from searchapp.collections.collection import Collection
from searchapp.collections.documents.upkeep import documents_in
from searchapp.collections.files import paths
from searchapp.collections.files.globs import Globs
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.files.skips import OF_A_DOCUMENT
from searchapp.collections.files.source_files import SourceFiles
from searchapp.collections.files.walk import Entry, entries_in, is_real_folder, walk
from searchapp.collections.git.pull_guard import PullGuard
from searchapp.collections.urls import original_url
from searchapp.formats.registry import is_named_like_a_document, may_be_document
from searchapp.query.answers import Answer, Coverage, Problem
from searchapp.query.paging import check_time, search_deadline, stopped, take_page, until_deadline
from searchapp.query.query import Paging
from searchapp.runtime.errors import NotFound
from searchapp.sources.candidates import candidates_in
from searchapp.sources.index.freshness import snapshots_for_exact
from searchapp.sources.index.manifest import Snapshot
from searchapp.sources.results import ListedFile, Position
from searchapp.sources.scope import Scope, scopes
from searchapp.sources.slots import slots
from searchapp.text.matching import loosen

_CURSOR_KIND = "files"
_ENTRIES = 1_000
_NAMED = 5
_LEAST_CHARACTERS = 3


def list_files(
    collections: Sequence[Collection], globs: Globs, paging: Paging, *, skipped: bool = False
) -> Answer[ListedFile]:
    job = partial(_list, collections, globs, paging, skipped)
    return PullGuard(collections).check(slots.answer(job))


def _list(
    collections: Sequence[Collection], globs: Globs, paging: Paging, skipped: bool
) -> Answer[ListedFile]:
    deadline = search_deadline()
    after = Position.from_cursor(_CURSOR_KIND, paging.cursor)
    coverage = Coverage("scan")
    listable = scopes(collections, globs, coverage, snapshots_for_exact(collections))
    found = (_skipped if skipped else source_entries)(listable, after, deadline)
    placed = ((Position.of(scope.collection.name, e.path), scope, e) for scope, e in found)
    in_time = until_deadline(placed, coverage, stopped("list"))
    seen = (lambda item: item[0] <= after) if after else None
    page = take_page(in_time, paging.limit, count=False, seen=seen)
    files = (_listed(scope.files, entry) for _, scope, entry in page.items)
    if not page.items:
        coverage.skipped = skipped_counts(listable)
    return page.answer(files, paging.max_bytes, coverage, lambda item: item[0].cursor(_CURSOR_KIND))


def source_entries(
    listable: Sequence[Scope], after: Position | None, deadline: float
) -> Iterator[tuple[Scope, Entry]]:
    candidates = chain.from_iterable(candidates_in(listable, None, after, deadline))
    return ((scope, Entry(path)) for scope, path in candidates)


def _skipped(
    listable: Sequence[Scope], after: Position | None, deadline: float
) -> Iterator[tuple[Scope, Entry]]:
    """Without an index, walk in Python, since ripgrep is silent about what it passes over."""
    entries: Iterable[Entry]
    for scope in (s for s in listable if not after or s.collection.name >= after.collection):
        if scope.snapshot:
            entries = sorted(_suspects(scope.snapshot), key=lambda entry: paths.order(entry.path))
        else:
            entries = walk(scope.rule, scope.globs.may_reach)
        for entry in entries:
            check_time(deadline)
            is_new = not after or Position.of(scope.collection.name, entry.path) > after
            if is_new and (judged := _judged(scope, entry)):
                yield scope, judged


def skipped_counts(scopes: Sequence[Scope]) -> dict[str, int] | None:
    """Count by reason, or give None in a scan, where that would cost more than the search."""
    if not scopes or not all(scope.snapshot for scope in scopes):
        return None
    judged = (_judged(s, entry) for s in scopes if s.snapshot for entry in _suspects(s.snapshot))
    counts = Counter(entry.skip for entry in judged if entry and entry.skip)
    return dict(sorted((skip.reason, count) for skip, count in counts.items()))


def _suspects(snapshot: Snapshot) -> Iterable[Entry]:
    return chain(snapshot.skipped.values(), map(Entry, snapshot.unsure - snapshot.skipped.keys()))


def _judged(scope: Scope, entry: Entry) -> Entry | None:
    if not (scope.globs.may_reach if entry.is_folder else scope.globs.admits)(entry.path):
        return None
    if entry.skip:
        return entry
    if skip := scope.files.why_skipped(entry.path):
        return Entry(entry.path, skip=skip)
    unread = scope.files.layout_of(entry.path).unread
    return Entry(entry.path, skip=unread, is_partly_read=True) if unread else None


def _listed(files: SourceFiles, entry: Entry) -> ListedFile:
    place = files.collection.name, paths.to_source_path(entry.path)
    if not (skip := entry.skip):
        return ListedFile(*place, "folder" if entry.is_folder else None)
    can_be_opened = skip in OF_A_DOCUMENT and is_named_like_a_document(entry.path)
    url = original_url(*place) if can_be_opened else None
    if entry.is_partly_read:
        detail = files.layout_of(entry.path).detail or skip.detail
        return ListedFile(*place, "part", skip.reason, detail, url)
    kind: Literal["file", "folder"] = "folder" if entry.is_folder else "file"
    return ListedFile(*place, kind, skip.reason, skip.detail, url)


def has_no_source(collection: Collection) -> bool:
    """A document counts before it is extracted."""
    files = SourceFiles(collection)
    found = (entry.path for entry in walk(files.rule, lambda _: True) if not entry.skip)
    return not any(may_be_document(path) or not files.why_skipped(path) for path in found)


def is_folder(collection: Collection, source_path: str) -> bool:
    with suppress(NotFound):
        return bool(_folder(SourceRule(collection), source_path))
    return False


def list_folder(
    collection: Collection, source_path: str, after: str = ""
) -> tuple[list[ListedFile], bool]:
    """Give the page of entries that follows a path, skipped ones too, and whether more follow."""
    collection.require_root()
    files = SourceFiles(collection)
    folder = _folder(files.rule, source_path) if source_path else b""
    start = paths.from_source_path(collection.root, after) if after else b""
    try:
        entries = [entry for entry in entries_in(files.rule, folder) if entry.path > start]
    except OSError as error:
        raise NotFound(f"The folder {source_path} cannot be read: {error.strerror}.") from None
    judged = (
        e if e.skip or e.is_folder else Entry(e.path, skip=files.why_skipped(e.path))
        for e in entries[:_ENTRIES]
    )
    return [_listed(files, entry) for entry in judged], len(entries) > _ENTRIES


def _folder(rule: SourceRule, source_path: str) -> bytes:
    path = paths.from_source_path(rule.collection.root, source_path)
    if rule.skip_by_path(path, is_folder=True) or not is_real_folder(rule, path):
        raise NotFound(f"There is no folder {source_path} among the Sources.")
    return path


def report_named_like(scopes: Iterable[Scope], text: str, coverage: Coverage) -> None:
    """Name the skipped documents named like a Query. None is a Source, so it stays complete."""
    coverage.problems += islice((p for scope in scopes for p in _named_like(scope, text)), _NAMED)


def _named_like(scope: Scope, text: str) -> Iterator[Problem]:
    snapshot = scope.snapshot
    suspects = (
        snapshot.skipped_documents if snapshot else documents_in(scope.rule, [b""], every=True)
    )
    asked = _words(text) if suspects and len(text) >= _LEAST_CHARACTERS else set()
    for path in sorted(suspects) if asked else ():
        name = paths.comparable(path.rpartition(b"/")[2])
        stem = _words(name.rpartition(".")[0])
        matches = asked <= _words(name) or (stem and stem <= asked)
        skip = matches and scope.globs.admits(path) and scope.files.why_skipped(path)
        if skip and skip in OF_A_DOCUMENT:
            place = scope.collection.name, paths.to_source_path(path)
            detail = f"{'/'.join(place)} has such a name, but is not searched. {skip.detail}"
            yield Problem(skip.reason, detail, *place, url=original_url(*place))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", loosen(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))))
