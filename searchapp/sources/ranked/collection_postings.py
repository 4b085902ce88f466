"""One collection's Sources as numbered documents, as they are at this moment."""

import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from searchapp.core import limits, trigrams
from searchapp.core.text import Phrase
from searchapp.ranking.corpus import postings_among
from searchapp.ranking.documents import Document, Shape
from searchapp.sources.candidates import Candidates
from searchapp.sources.files import paths
from searchapp.sources.grep.matchers import ExactMatcher
from searchapp.sources.index import vocabulary
from searchapp.sources.index.snapshot import Snapshot
from searchapp.sources.index.substrings import required_for
from searchapp.sources.index.versions import Contents, read_contents
from searchapp.sources.ranked.changed import analysed
from searchapp.sources.scope import Scope

# A changed file that the index lacks is read by the Query itself, for up to this long.
_SECONDS_FOR_CHANGED_FILES = 2.0


class CollectionPostings:
    """The versions in the index keep their numbers, and other files are numbered after them."""

    def __init__(self, scope: Scope, whole: Phrase, deadline: float) -> None:
        self.scope = scope
        self._whole = whole
        self._snapshot = snapshot = scope.snapshot
        self._indexed = len(snapshot.current) if snapshot else 0
        self.ordered = snapshot.reader.ordered_versions if snapshot else 0
        self._current = np.frombuffer(snapshot.current if snapshot else b"", np.bool_).copy()
        self._others: list[bytes] = []
        self._analysed: dict[int, Document] = {}
        if snapshot:
            self._look_at_unsure_files(snapshot)
        else:
            self._scan(deadline)
        others = [self._analysed.get(self._indexed + n) for n in range(len(self._others))]
        known = np.array([(1, d.length, d.title_length) if d else (0, 0, 0) for d in others], int)
        known = known.reshape(-1, 3)
        indexed = snapshot.lengths if snapshot else np.zeros((0, 2), int)
        self.present = np.concatenate([self._current, known[:, 0] > 0])
        self.lengths = np.concatenate([indexed, known[:, 1:]])

    def path(self, number: int) -> bytes:
        if self._snapshot and number < self._indexed:
            return self._snapshot.reader.paths[number]
        return self._others[number - self._indexed]

    def postings(self, key: str) -> NDArray[np.void]:
        fresh = postings_among(self._analysed.items(), key)
        if not self._snapshot:
            return fresh
        stored = vocabulary.postings(self._snapshot.reader, key)
        stored = stored[stored["document"] < self._indexed]
        stored = stored[self._current[stored["document"]]]
        return np.concatenate([stored, fresh]) if len(fresh) else stored

    def shapes(self, numbers: Sequence[int]) -> dict[int, Shape]:
        indexed = [number for number in numbers if number < self._indexed]
        found = vocabulary.shapes(self._snapshot.reader, indexed) if self._snapshot else {}
        for number in set(numbers) - found.keys():
            if document := self._analysed.get(number) or self._read(self.path(number)):
                found[number] = document.shape
        return found

    def may_hold(self, phrases: Sequence[Phrase]) -> NDArray[np.bool_]:
        # Without an index, only the Sources that hold the whole Query are known.
        others = bool(self._snapshot) or self._whole in phrases
        marked = np.concatenate([self._current, np.full(len(self._others), others)])
        required = trigrams.all_of(required_for([phrase.text]) for phrase in phrases)
        if self._snapshot and required:
            marked[: self._indexed] &= self._snapshot.reader.all_holding(required, self._indexed)
        return marked

    def spellings(self, lengths: range) -> list[str]:
        fresh = [w for d in self._analysed.values() for w in d.spellings if len(w) in lengths]
        return fresh + (
            vocabulary.spellings(self._snapshot.reader, lengths) if self._snapshot else []
        )

    def _scan(self, deadline: float) -> None:
        detail = (
            f"The index of {self.scope.collection.name} is not ready, so only passages that hold "
            "the whole Query are given. `hldsearch index` shows how far it is."
        )
        self.scope.missed("index_not_ready", detail)
        candidates = Candidates(self.scope, ExactMatcher(self._whole), b"", deadline)
        self._others = list(candidates)
        if candidates.timed_out:
            self.scope.missed_deadline()

    def _look_at_unsure_files(self, snapshot: Snapshot) -> None:
        snapshot.reader.check()
        self.scope.account_for_snapshot(snapshot)
        deadline = time.monotonic() + _SECONDS_FOR_CHANGED_FILES
        for path in sorted(snapshot.unsure, key=paths.order):
            if self.scope.files.why_skipped(path):
                continue
            contents = None
            if time.monotonic() < deadline and not (contents := self._contents(path)):
                continue
            if contents and contents.data is not None:
                version = snapshot.reader.version_of(path, contents.digest)
                if version and version[0] < self._indexed:
                    self._current[version[0]] = True
                    continue
            if document := analysed(self.scope.collection.name, path, contents):
                self._analysed[self._indexed + len(self._others)] = document
            elif self.scope.globs.admits(path):
                self._report_unranked(path, contents)
            self._others.append(path)

    def _report_unranked(self, path: bytes, contents: Contents | None) -> None:
        name = f"{self.scope.collection.name}/{paths.to_source_path(path)}"
        reason, why = "not_indexed_yet", "is not in the index yet"
        if contents and contents.size > limits.INDEXED_FILE_BYTES:
            reason, why = "too_large_to_rank", f"is over {limits.INDEXED_FILE_BYTES >> 20} MB"
        self.scope.missed(reason, f"{name} {why}, so it was only searched for exact text.", path)

    def _read(self, path: bytes) -> Document | None:
        if self._snapshot:
            return None
        return analysed(self.scope.collection.name, path, self._contents(path))

    def _contents(self, path: bytes) -> Contents | None:
        with suppress(OSError):
            return read_contents(self.scope.files, path)
        return None
