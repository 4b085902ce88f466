"""Finding a Citation's lines in an earlier revision, and following them commit by commit."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import islice
from typing import NamedTuple

from searchapp.collections.collection import Collection
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.git.repository import Blobs, Change, Commit, Repository, repository_of
from searchapp.collections.git.running import GitError
from searchapp.query.paging import check_time
from searchapp.runtime.errors import OutOfTime
from searchapp.runtime.threads import start_thread
from searchapp.text import diffs
from searchapp.text.citation import Citation, digest_of
from searchapp.text.credentials import masks_for
from searchapp.text.diffs import Passage, followed

_LINES_KEPT = 2_000_000
_STARTS_TRIED = 10
_FILES_ASKED_FOR_ALONE = 4
_FILES_CACHED = 64
_TRACES_OF_A_FILE = 400
_BACKGROUND_TIMEOUT = 120

_in_the_background = threading.Lock()


class Trace(NamedTuple):
    """The lines that were cited, and where their passage stands in the last committed `text`.

    `commit` is the one that first changed them, if they are no longer as they were.
    `masks` hide the credentials of `was`.
    """

    was: Sequence[str]
    path: bytes
    text: Sequence[str]
    passage: Passage
    masks: Mapping[str, str]
    commit: Commit | None = None

    def on_to(self, text: Sequence[str], edits: list[diffs.Edit], commit: Commit | None) -> "Trace":
        passage = followed(self.was, self.passage, self.text, text, edits)
        blamed = commit if self.passage.is_intact else self.commit
        return self._replace(
            text=text, passage=passage, commit=None if passage.is_intact else blamed
        )


@dataclass
class _Cache:
    """What has been worked out for one path at one revision, which never changes."""

    traces: dict[tuple[Citation, bool], Trace | None] = field(default_factory=dict)
    fates: dict[bool, Change | None] = field(default_factory=dict)


@lru_cache(maxsize=_FILES_CACHED)
def _cache_for(collection: Collection, repository: Repository, path: bytes) -> _Cache:
    return _Cache()


def trace_later(collections: Iterable[Collection], citations: Sequence[Citation]) -> None:
    """A long history takes more time than a request has, so each would fail at it anew."""
    by_name = {collection.name: collection for collection in collections}

    def trace_all() -> None:
        try:
            with suppress(OutOfTime), Tracers(time.monotonic() + _BACKGROUND_TIMEOUT) as tracers:
                for cited in (cited for cited in citations if cited.collection in by_name):
                    with suppress(GitError):
                        tracer = tracers.of(by_name[str(cited.collection)], cited.path)
                        if tracer and not tracer.trace(cited, anywhere=False):
                            tracer.trace(cited, anywhere=True)
        finally:
            _in_the_background.release()

    if _in_the_background.acquire(blocking=False):
        start_thread(trace_all)


class Tracers(ExitStack):
    """Serves one request. Only the last repository's tracer is kept, with its git and its texts."""

    def __init__(self, deadline: float) -> None:
        super().__init__()
        self._deadline, self._last = deadline, dict[tuple[Collection, Repository], Tracer]()

    def of(self, collection: Collection, path: bytes) -> "Tracer | None":
        """The past of a path that could not be a Source is as closed as its present."""
        rule = SourceRule(collection)
        is_open = collection.use_history and not rule.skip_by_path(path)
        if not (repository := is_open and repository_of(collection, path)):
            return None
        if (key := (collection, repository)) not in self._last:
            self.close()
            self._last = {key: self.enter_context(Tracer(repository, rule, self._deadline))}
        return self._last[key]


class Tracer(ExitStack):
    def __init__(self, repository: Repository, rule: SourceRule, deadline: float) -> None:
        super().__init__()
        self._repository, self._deadline, self._has_them_all = repository, deadline, False
        self._cache_for = partial(_cache_for, rule.collection, repository)
        self._is_hidden = cache(rule.skip_by_path)
        self._renames = cache(partial(repository.renames, deadline=deadline))
        self._blobs = self.enter_context(Blobs(repository, deadline, rule))
        self._texts: dict[str, list[str] | None] = {}
        # Versions share most of their lines, so each line is kept once.
        self._known_lines: dict[str, str] = {}
        self._lines_kept = 0
        self._changes: dict[bytes, list[Change]] = {}
        self._edits: dict[tuple[str, str], list[diffs.Edit]] = {}

    def trace(self, citation: Citation, anywhere: bool) -> Trace | None:
        cached = self._cache_for(citation.path)
        traces, key = cached.traces, (citation, anywhere)
        if key not in traces:
            if trace := self._trace(citation, anywhere):
                # A file's traces end in the same text, which is kept once.
                texts = (other.text for other in list(traces.values()) if other)
                trace = trace._replace(text=next(filter(trace.text.__eq__, texts), trace.text))
            if len(traces) >= _TRACES_OF_A_FILE:
                traces = cached.traces = {}
            traces[key] = trace
        return traces[key]

    def _trace(self, citation: Citation, anywhere: bool) -> Trace | None:
        """Start from the newest revision that has the lines where they were cited, or anywhere."""
        changes = self._changes_of(citation.path)
        merges = {change.commit for change in changes if change.before[1:]}
        trace = None
        for age, found in islice(self._holding(citation, changes, anywhere), _STARTS_TRIED):
            trace = self._forward(found, str(changes[age].after), changes[:age])
            # From before the branch began, the commit on it is found rather than its merge.
            if not trace or trace.commit not in merges:
                break
        return trace

    def _holding(
        self, citation: Citation, changes: list[Change], anywhere: bool
    ) -> Iterator[tuple[int, Trace]]:
        for age, change in enumerate(changes):
            check_time(self._deadline)
            text = (change.after and self._lines(change.after, change.path)) or []
            for start in range(len(text)) if anywhere else [citation.first - 1]:
                was = text[start : start + citation.length]
                if len(was) == citation.length and digest_of(was) == citation.digest:
                    passage = Passage(start, start + len(was))
                    yield age, Trace(was, citation.path, text, passage, masks_for(was, text))
                    break

    def _lines(self, blob: str, path: bytes) -> list[str] | None:
        if blob not in self._texts:
            if self._lines_kept > _LINES_KEPT or len(self._known_lines) > _LINES_KEPT // 20:
                self._texts, self._known_lines, self._lines_kept = {}, {}, 0
            lines = self._blobs.lines(blob, path)
            self._texts[blob] = lines and [*map(self._known_lines.setdefault, lines, lines)]
            self._lines_kept += len(lines or ())
        return self._texts[blob]

    def fate(self, path: bytes, is_reused: bool = False) -> Change | None:
        """Give the last rename of a file that left its path, or its deletion after those."""
        fates, passed, fate = self._cache_for(path).fates, set[bytes](), None
        if is_reused not in fates:
            while path not in passed:
                passed.add(path)
                changes = self._changes_of(path)[: None if is_reused and not fate else 1]
                if left := next((change for change in changes if not change.after), None):
                    path = (fate := self._renamed(left) or left).path
            fates[is_reused] = None if self._is_hidden(path) else fate
        return fates[is_reused]

    def _forward(self, trace: Trace, blob: str, later: list[Change]) -> Trace | None:
        """Branches make a graph of a file's blobs, so each blob gets a trace of its own."""
        traces = {blob: (blob, trace)}
        while later:
            check_time(self._deadline)
            change = later.pop()
            known = [old for old in change.before if old in traces]
            if known and (renamed := self._renamed(change)):
                later, change = self._since(renamed), renamed
            # Without `before`, a deleted file has come back.
            if not change.after or (change.before and not known):
                continue
            # Of a merge's parents, one that changed the lines knows the commit that did it.
            old = min(known, key=lambda name: traces[name][1].passage.is_intact, default=blob)
            (seen, trace), blob = traces[old], change.after
            # What happened out of the reader's sight counts for the commit that brought it back.
            if not self._is_hidden(change.path):
                if (text := self._lines(blob, change.path)) is None:
                    return None
                if (seen, blob) not in self._edits:
                    self._edits[seen, blob] = diffs.edits(trace.text, text)
                seen, trace = blob, trace.on_to(text, self._edits[seen, blob], change.commit)
            trace = trace._replace(path=change.path)
            traces[blob] = seen, trace
        return trace

    def _since(self, change: Change) -> list[Change]:
        changes = self._changes_of(change.path)
        commits = [later.commit for later in changes]
        return changes[: commits.index(change.commit)] if change.commit in commits else []

    def _renamed(self, change: Change) -> Change | None:
        return None if change.after else self._renames(change.commit).get(change.path)

    def _changes_of(self, path: bytes) -> list[Change]:
        """A few files are quickest to ask for one by one, and many by reading the whole log."""
        if path not in self._changes and not self._has_them_all:
            wanted = [path] if len(self._changes) < _FILES_ASKED_FOR_ALONE else []
            options = ("--full-history", "--topo-order", self._repository.head)
            found = defaultdict(list)
            for change in self._repository.changes(wanted, *options, deadline=self._deadline):
                found[change.path].append(change)
            self._changes |= {path: [], **found}
            self._has_them_all = not wanted
        return self._changes.get(path, [])
