"""Tantivy as the engine. It runs inside each process, and needs no service."""

import math
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import tantivy
from tantivy import Occur

from searchapp.engine.embedded.schema import among, guarded, term_query, unscored
from searchapp.engine.embedded.searcher import EmbeddedSearcher, Reader
from searchapp.engine.embedded.writer import Builds, Damaged, EmbeddedWriter
from searchapp.engine.interface import Engine, IndexFault, IndexNotWritten, Searcher, View, Writer
from searchapp.runtime.memory import give_back_free_memory, resident_bytes

_DROPPED_VERSIONS_KEPT = 500
_TRIES = 5
_SMALL_PROCESS_BYTES = 150_000_000
_MAPPED_BYTES = 24_000_000


class Embedded(Engine):
    def __init__(self, folder: Path, name: str, index_format: str) -> None:
        version = str(tantivy.__version__).rpartition("v")[2]  # type: ignore[attr-defined]
        self.builds = Builds(folder, name, f"{index_format}-tantivy{version}")
        self._lock = threading.Lock()
        self._opened: tuple[Path, bytes, _View] | None = None
        self._least_of_files = math.inf

    def size(self) -> int:
        with suppress(OSError):
            if build := self.builds.newest():
                return sum(file.stat().st_size for file in build.iterdir())
        return 0

    def view(self) -> "_View":
        try:
            with self._lock:
                for _ in range(_TRIES):
                    if view := self._view():
                        return view
        except OSError as error:
            raise IndexFault(f"The index cannot be opened: {error.strerror}.") from error
        raise IndexFault("The index is being written.")

    def _view(self) -> "_View | None":
        """Give None if a writer has meanwhile made another commit, and removed files."""
        build = self.builds.newest()
        if build is None:
            raise Damaged("There is no index.")
        commit = _commit(build)
        try:
            versions = self.builds.check(build, commit)
            if self._opened and self._opened[:2] == (build, commit):
                self._unmap_if_grown(*self._opened)
                return self._opened[2]
            view = guarded(_View, build, versions)
        except (FileNotFoundError, IndexFault) as error:
            if _commit(build) != commit:
                return None
            is_the_system = isinstance(error, IndexFault) and "os error" in str(error)
            fault = IndexFault if is_the_system or "Os {" in str(error) else Damaged
            raise fault(error) from None
        if _commit(build) != commit:
            return None
        self._opened = build, commit, view
        return view

    def _unmap_if_grown(self, build: Path, commit: bytes, view: "_View") -> None:
        """Each page of a mapped file that was once touched counts as this process's memory."""
        resident, of_files = resident_bytes()
        self._least_of_files = min(self._least_of_files, of_files)
        if resident > _SMALL_PROCESS_BYTES and of_files - self._least_of_files > _MAPPED_BYTES:
            opened = guarded(Reader, build, view.reader)
            if _commit(build) == commit:
                view.reopen(opened)
                give_back_free_memory()
            # Counted anew from what is left, since libraries are mapped too.
            self._least_of_files = of_files

    @contextmanager
    def writer(self) -> Iterator[tuple[View, Writer]]:
        try:
            try:
                view = self.view()
            except Damaged:
                self.builds.start_anew()
                view = self.view()
            with closing(guarded(EmbeddedWriter, view.reader.index)) as writer:
                yield view, writer
                writer.commit()
        except (OSError, IndexFault) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
            raise IndexNotWritten(f"The index could not be written: {cause}.") from error


def _commit(build: Path) -> bytes:
    with suppress(FileNotFoundError), open(f"{build}/meta.json", "rb", buffering=0) as file:
        return file.read()
    return b""


class _View(View):
    def __init__(self, build: Path, versions: int) -> None:
        super().__init__()
        self.reader = Reader(build)
        searcher = self.reader.searcher
        self.collections = {name for name, _ in searcher.terms_with_prefix("collection", "")}
        self._dropped = versions - searcher.num_docs
        self.is_bloated = self._dropped > _DROPPED_VERSIONS_KEPT + searcher.num_docs // 3

    def reopen(self, reader: Reader) -> None:
        """Take the same commit, opened anew. The old one is unmapped when its last Query ends."""
        self.reader, self._searchers = reader, {}

    def versions(self, collection: str) -> set[int]:
        reader = self.reader
        return set(reader.values("version", reader.hits(term_query("collection", collection))))

    def _within(self, collections: Collection[str], without: Collection[int]) -> Searcher:
        others = [name for name in self.collections if name not in collections]
        scope = [(Occur.MustNot, among("version", list(without)))] if without else []
        # Whichever list is shorter.
        if len(others) > len(collections):
            scope.append((Occur.Must, unscored(among("collection", list(collections)))))
        elif others:
            scope.append((Occur.MustNot, among("collection", others)))
        return EmbeddedSearcher(self.reader, scope, is_whole=not (scope or self._dropped))
