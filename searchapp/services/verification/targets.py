"""What a Citation points at: a Source or a note, as its caller may see it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Protocol

from searchapp.core import limits
from searchapp.core.answers import Coverage, Problem
from searchapp.core.citation import Citation
from searchapp.core.errors import InvalidInput
from searchapp.core.reading import HeldLines, Lines, Place
from searchapp.notes.read import NoteReading, read_note
from searchapp.notes.store import find_note
from searchapp.query.query import Paging, Query
from searchapp.services.access import Caller
from searchapp.services.collections import collection_for
from searchapp.sources.files import paths
from searchapp.sources.files.globs import Globs
from searchapp.sources.files.skips import Skip
from searchapp.sources.files.source_files import NotASource
from searchapp.sources.read import open_source, read_source
from searchapp.sources.results import Reading
from searchapp.sources.scope import missing_root
from searchapp.sources.search import search_sources


class Target(Protocol):
    """Making or opening one raises NotFound, alike for the missing and the forbidden."""

    def opened(self, citation: Citation) -> AbstractContextManager[Lines]: ...

    def read(self, citation: Citation, max_bytes: int) -> Reading | NoteReading: ...

    def renamed(self, citation: Citation, quote: str) -> Iterator[Citation]:
        """Give the Citation as it would be in each other place that holds the quote."""


def target_of(caller: Caller, citation: Citation, coverage: Coverage) -> Target:
    if citation.collection is None:
        return _Note(caller, citation)
    return _Source(caller, citation.collection, coverage)


class _Note:
    def __init__(self, caller: Caller, citation: Citation) -> None:
        self._note = find_note(caller.notes(), citation.path.decode())

    def opened(self, citation: Citation) -> AbstractContextManager[Lines]:
        return nullcontext(HeldLines(self._note.lines()))

    def read(self, citation: Citation, max_bytes: int) -> NoteReading:
        return read_note(self._note, citation.first, citation.last, max_bytes=max_bytes)

    def renamed(self, citation: Citation, quote: str) -> Iterator[Citation]:
        return iter(())


class _Source:
    def __init__(self, caller: Caller, name: str, coverage: Coverage) -> None:
        self._collection = collection_for(caller, name)
        self._coverage = coverage
        if fault := self._collection.root_fault():
            self._missed(missing_root(self._collection, fault))

    @contextmanager
    def opened(self, citation: Citation) -> Iterator[Lines]:
        source_path = paths.to_source_path(citation.path)
        try:
            with open_source(self._collection, source_path) as (_, reader):
                yield reader
        except NotASource as refusal:
            if refusal.skip in (Skip.UNREADABLE, Skip.NOT_EXTRACTED):
                self._missed(
                    Problem(refusal.skip, str(refusal), self._collection.name, source_path)
                )
            raise

    def read(self, citation: Citation, max_bytes: int) -> Reading:
        place = Place(start=citation.first, end=citation.last, max_bytes=max_bytes)
        return read_source(self._collection, paths.to_source_path(citation.path), place)

    def renamed(self, citation: Citation, quote: str) -> Iterator[Citation]:
        pieces = quote.replace("\r", "\n").replace("\0", "\n").split("\n")
        longest = max(map(str.strip, pieces), key=len)[: limits.QUERY_CHARACTERS]
        # A quote may have been wrapped anew, and then only its words are as they were written.
        for text in dict.fromkeys([longest, max(quote.split(), key=len)]):
            with suppress(InvalidInput):
                query = Query(text, ignore_case=False)
                answer = search_sources([self._collection], query, Globs(), Paging(limits.RESULTS))
                if answer.coverage.status != "complete" or answer.cursor:
                    detail = f"Not every Source could be searched for the quote of {citation}."
                    self._missed(Problem("quote_search", detail, self._collection.name))
                for source_path in dict.fromkeys(hit.source_path for hit in answer.results):
                    path = paths.from_source_path(self._collection.root, source_path)
                    yield replace(citation, path=path)
                if answer.results:
                    return

    def _missed(self, problem: Problem) -> None:
        if problem not in self._coverage.problems:
            self._coverage.missed(problem)
