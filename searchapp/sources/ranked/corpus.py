"""The Sources of some collections as one corpus: what the index holds, and what it lacks."""

import time
import weakref
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice

from searchapp.collections.files import paths
from searchapp.collections.files.source_files import NotASource
from searchapp.engine.interface import Document, Place
from searchapp.engine.memory import with_documents
from searchapp.query.answers import Coverage
from searchapp.query.paging import check_time
from searchapp.ranking.corpus import Corpus, Unindexed
from searchapp.runtime import limits
from searchapp.sources.candidates import scan
from searchapp.sources.grep.batches import batches, count_in, lines_in
from searchapp.sources.grep.matchers import ExactMatcher
from searchapp.sources.index.manifest import searcher_of
from searchapp.sources.index.versions import Contents, document_of, read_contents
from searchapp.sources.scope import Scope, deadline_detail
from searchapp.text.matching import Phrase
from searchapp.text.raw_text import RawText

# A Query reads no larger file for its words, and keeps no more text for its hits.
_BYTES_OF_A_FILE = 2_000_000
_BYTES_KEPT = 20_000_000
# After the deadline, for reading the hits that were ranked by then.
_SECONDS_FOR_HITS = 0.1

_Source = tuple[Scope, bytes]
_Read = tuple[Scope, bytes, Contents]


class SourceCorpus(Corpus):
    passages_each = 3

    def __init__(self, scopes: Sequence[Scope], coverage: Coverage, deadline: float) -> None:
        self.scopes = {scope.collection.name: scope for scope in scopes}
        self.coverage = coverage
        self.is_narrowed = any(scope.globs.narrows for scope in scopes[:1])
        self._deadline = deadline
        self._texts: dict[Place, RawText] = {}
        self._room = _BYTES_KEPT
        self._unranked: list[_Source] = []
        self._verified: set[int] = set()
        self._snapshots = [scope.snapshot for scope in scopes if scope.snapshot]
        self._hidden = set().union(*(snapshot.hidden for snapshot in self._snapshots))
        self._unindexed = Unindexed(deadline)
        self._documents: list[Document] = []
        # Those of which the index lacks too much to read it all now.
        self._behind: list[Scope] = []
        lacking: list[_Read] = []
        for scope in scopes:
            scope.account_for_snapshot()
            room, unsure = self._unindexed.room, scope.snapshot.unsure if scope.snapshot else ()
            read, _ = self._read(scope, sorted(unsure, key=paths.order))
            if not scope.snapshot or (unsure and self._unindexed.is_spent):
                self._unindexed.room = room
                self._behind.append(scope)
            else:
                lacking += read
        self._add(lacking)
        self.is_whole = not self._behind

    @property
    def version(self) -> Hashable:
        """Equal only while nothing has changed. It keeps no snapshot, and so no index, alive."""
        collections = (scope.collection for scope in self.scopes.values())
        unindexed = (document.version for document in self._documents)
        return *collections, *map(weakref.ref, self._snapshots), *unindexed, *self._verified

    def fall_back_to_scan(self, whole: Phrase | None) -> None:
        """Where the index is far behind, rank only the files in which ripgrep finds the Query."""
        for scope in self._behind:
            snapshot, name = scope.snapshot, scope.collection.name
            if snapshot and snapshot.indexed:
                reason, what = (
                    "not_indexed_yet",
                    f"{len(snapshot.unsure):,} files of {name} are not",
                )
                detail = f"{what}, so they were only searched for the whole Query."
            else:
                reason, what = "index_not_ready", f"The index of {name} is not ready"
                detail = f"{what}, so only passages that hold the whole Query are given."
            scope.missed(reason, f"{detail} `hldsearch index` shows how far it is.")
            if not whole:
                continue
            found, timed_out = scan(scope, ExactMatcher(whole).arguments, self._deadline)
            if timed_out:
                scope.missed_deadline()
            unsure = (path for path in found if not snapshot or path in snapshot.unsure)
            read, unread = self._read(scope, list(filter(scope.globs.admits, unsure)))
            self._unranked += [(scope, path) for path in unread]
            self._add(read)

    def check_deadline(self) -> None:
        check_time(self._deadline)

    def has_time_for(self, place: Place) -> bool:
        if place in self._texts or time.monotonic() < self._deadline + _SECONDS_FOR_HITS:
            return True
        self.coverage.missed_deadline(deadline_detail())
        return False

    def admits(self, place: Place) -> bool:
        return self.scopes[place[0]].globs.admits(paths.from_order(place[1]))

    def text(self, place: Place) -> RawText:
        if place[0] not in self.scopes:
            return RawText(b"")
        if place not in self._texts:
            scope, path = self.scopes[place[0]], paths.from_order(place[1])
            snapshot = scope.snapshot
            # Since an aged survey, a credential may have taken the file's place.
            is_known = bool(snapshot and not snapshot.is_aged and path not in snapshot.unsure)
            try:
                data = scope.files.read(path, limits.INDEXED_FILE_BYTES, is_a_source=is_known)
            except NotASource:
                # Asking again reports a file that is unreadable, or has lost its extracted text.
                scope.is_source(path)
                return RawText(b"")
            if (room := self._room - len(data)) < 0:
                self._texts, room = {}, _BYTES_KEPT
            self._texts[place], self._room = RawText.of_file(data), room
        return self._texts[place]

    def unranked(self, phrases: Sequence[Phrase]) -> Iterator[tuple[Place, list[int]]]:
        sources = [source for source in self._unranked if source[0].globs.admits(source[1])]
        for phrase in phrases:
            sources = self._holding(phrase, sources)
        for scope, path in sources:
            found = [self._first_lines(phrase, (scope, path)) for phrase in phrases]
            if all(found):
                yield (scope.collection.name, paths.order(path)), found[0]

    def _add(self, lacking: list[_Read]) -> None:
        for scope, path, contents in lacking:
            name, number = scope.collection.name, contents.version.number
            make = partial(document_of, name, path, contents)
            if document := number and self._unindexed.get(number, make):
                self._documents.append(document)
            else:
                self._leave_unranked(scope, path, contents)
        indexed = searcher_of(self._snapshots, self._verified)
        self.searcher = with_documents(indexed, self._documents)

    def _read(self, scope: Scope, wanted: list[bytes]) -> tuple[list[_Read], list[bytes]]:
        """Also give the paths for which there was no room or time."""
        read: list[_Read] = []
        for number, path in enumerate(wanted):
            if self._unindexed.is_spent:
                return read, wanted[number:]
            if contents := self._contents(scope, path):
                read.append((scope, path, contents))
        return read, []

    def _contents(self, scope: Scope, path: bytes) -> Contents | None:
        """Give None for what is no Source, and for what the index turns out to hold."""
        with suppress(OSError):
            contents = not scope.rule.skip_by_path(path) and read_contents(scope.files, path)
            if not contents or contents.version.skip:
                return None
            number, size = contents.version.number, contents.version.size
            if number is not None and number in self._hidden:
                self._verified.add(number)
                return None
            if number is None or size > _BYTES_OF_A_FILE:
                return Contents(contents.version._replace(number=None), b"", False)
            self._unindexed.reserve(size)
            return contents
        return None

    def _leave_unranked(self, scope: Scope, path: bytes, contents: Contents) -> None:
        self._unranked.append((scope, path))
        if scope.globs.admits(path):
            name = f"{scope.collection.name}/{paths.to_source_path(path)}"
            reason, why = "not_indexed_yet", "is not in the index yet"
            if contents.version.size > limits.INDEXED_FILE_BYTES:
                reason, why = "too_large_to_rank", f"is over {limits.INDEXED_FILE_BYTES >> 20} MB"
            scope.missed(reason, f"{name} {why}, so it was only searched for exact text.", path)

    def _holding(self, phrase: Phrase, sources: list[_Source]) -> list[_Source]:
        arguments, found = ["--max-count=1", *ExactMatcher(phrase).arguments], []
        for batch in batches(sources):
            counts = count_in(batch, arguments, self._deadline)
            found += [source for name, source in batch.items() if name in counts]
        return found

    def _first_lines(self, phrase: Phrase, source: _Source) -> list[int]:
        matcher = ExactMatcher(phrase)
        for batch in batches([source] if source[0].is_source(source[1]) else []):
            with closing(lines_in(batch, matcher.arguments, self._deadline)) as lines:
                confirmed = matcher.confirm(lines, self._deadline)
                return [line.number for line in islice(confirmed, self.passages_each)]
        return []
