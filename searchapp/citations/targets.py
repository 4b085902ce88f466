"""What Citations point at: Sources and notes as their caller may see them, and their past."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache

from searchapp.access.context import Context
from searchapp.citations.places import Found, Target
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.globs import Globs
from searchapp.collections.files.lines import LineReader
from searchapp.collections.files.skips import Skip
from searchapp.collections.files.source_files import NotASource, SourceFiles
from searchapp.collections.git.pull_guard import PullGuard
from searchapp.collections.git.repository import Change
from searchapp.collections.git.running import GitError
from searchapp.collections.git.tracing import Trace, Tracer, Tracers
from searchapp.formats.registry import may_be_text
from searchapp.notes.read import NoteReading, read_note
from searchapp.notes.store import find_note
from searchapp.query.answers import Coverage, Problem
from searchapp.query.paging import check_time
from searchapp.query.query import Paging, Query
from searchapp.query.reading import HeldLines, Place
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput, NotFound, OutOfTime
from searchapp.sources.read import is_source, open_source, read_from
from searchapp.sources.results import Reading
from searchapp.sources.scope import missing_root
from searchapp.sources.search import search_sources
from searchapp.text import diffs
from searchapp.text.citation import Citation, Twins, digest_of
from searchapp.text.decoding import decode, decode_file, has_cr_ends, without_mark
from searchapp.text.matching import split_lines


def forms_of(citation: Citation) -> list[Citation]:
    """Give the ways to read it. A mail, say, may have been cited by its raw lines."""
    has_raw_lines = citation.collection and may_be_text(citation.path)
    return [citation, replace(citation, as_written=True)] if has_raw_lines else [citation]


def still_in_place(ctx: Context, citations: Iterable[Citation], deadline: float) -> set[Citation]:
    """This is far cheaper than a verdict. Those that the time does not reach are left out."""
    found = set()
    with suppress(OutOfTime), Targets(ctx, deadline) as targets:
        for citation in sorted(set(citations), key=Citation.reading_order):
            check_time(deadline)
            with suppress(NotFound):
                if targets.of(citation).in_place():
                    found.add(citation)
    return found


class Targets(ExitStack):
    """Serves one request. It raises NotFound alike for the missing and the forbidden.

    The last Source stays open, so that the lines before those cited are counted only once.
    """

    def __init__(self, ctx: Context, deadline: float) -> None:
        super().__init__()
        self.ctx, self.deadline, self.coverage = ctx, deadline, Coverage(None)
        self._note = lru_cache(maxsize=1)(lambda key: find_note(ctx.notes(), key))
        self._tracers = self.enter_context(Tracers(deadline))
        self._file = self.enter_context(ExitStack())
        self._opened: dict[object, tuple[bytes, LineReader]] = {}
        self._visited: set[str] = set()

    def of(self, citation: Citation) -> Target:
        if citation.collection is None:
            return Target(citation, HeldLines(self._note(citation.note_key).lines()), self.deadline)
        return Target(citation, self._open(citation)[1], self.deadline)

    def read(self, citation: Citation, max_bytes: int) -> Reading | NoteReading:
        first, last, as_written = citation.first, citation.last, citation.as_written
        if citation.collection is None:
            return read_note(self._note(citation.note_key), first, last, max_bytes=max_bytes)
        collection = self._collection(citation)
        place = Place(start=first, end=last, max_bytes=max_bytes)
        return read_from(collection, *self._open(citation), place, as_written=as_written)

    def twins(self, citation: Citation) -> Twins:
        if citation.collection is None:
            return Twins(self._note(citation.note_key).lines())
        return self._files(citation).twins_in(citation.path)

    def across_cr_ends(self, cited: Citation) -> Found | None:
        """Stored Citations may count only LF as a line end. Give their lines as they count now."""
        data = cited.collection and self._files(cited).read(cited.path, limits.TWINS_FILE_BYTES)
        if not (data and has_cr_ends(data)):
            return None
        by_lf = split_lines(decode(without_mark(io.BytesIO(data)).read()))
        above, was = by_lf[: cited.first - 1], by_lf[cited.first - 1 : cited.last]
        if len(was) < cited.length or digest_of(was) != cited.digest:
            return None
        first = cited.first + "".join(above).count("\r")
        lines = "\r".join(was).removesuffix("\r").split("\r")
        return Found(replace(cited, first=first, last=first + len(lines) - 1), lines)

    def traced(self, citation: Citation, *, anywhere: bool = False) -> Trace | None:
        """Follow its lines from an earlier revision to the text as it is now."""
        # The path may be no Source now.
        with self._reading_history(citation), suppress(NotFound):
            if (tracer := self._tracer(citation)) and (trace := tracer.trace(citation, anywhere)):
                files = self._files(replace(citation, as_written=True))
                data = files.read(trace.path, limits.HISTORY_FILE_BYTES + 1)
                if len(data) <= limits.HISTORY_FILE_BYTES:
                    text = split_lines(decode_file(data))
                    return trace.on_to(text, diffs.edits(trace.text, text), None)
        return None

    def fate(self, gone: Citation, *, is_reused: bool = False) -> Change | None:
        """Give its Source's rename to another, or its deletion if the caller may see history."""
        with self._reading_history(gone):
            if fate := (tracer := self._tracer(gone)) and tracer.fate(gone.path, is_reused):
                stands = is_source(self._collection(gone), paths.to_source_path(fate.path))
                return fate if (stands if fate.after else self.ctx.caller.is_known) else None
        return None

    def describe(self, fate: Change) -> str:
        what = f"renamed to {paths.to_source_path(fate.path)}" if fate.after else "deleted"
        commit = f" in commit {fate.commit.revision:.8}" if self.ctx.caller.is_known else ""
        return f"The Source was {what}{commit}."

    def deleted_lines(self, gone: Citation) -> list[str]:
        """Give what the lines of a deleted Source said, with their credentials masked."""
        with self._reading_history(gone):
            tracer = self._tracer(gone)
            if trace := tracer and (tracer.trace(gone, False) or tracer.trace(gone, True)):
                return [trace.masks.get(line, line) for line in trace.was]
        return []

    def other_paths(self, gone: Citation, quote: str) -> list[bytes]:
        """Give the Sources that may now hold its lines: by git's renames, or else by the quote."""
        if (fate := self.fate(gone)) and fate.after:
            return [fate.path]
        if gone.collection is None or not quote.strip():
            return []
        collection = self._collection(gone)
        pieces = quote.replace("\r", "\n").replace("\0", "\n").split("\n")
        longest = max(map(str.strip, pieces), key=len)[: limits.QUERY_CHARACTERS]
        # A quote may have been wrapped anew, and then only its words are as they were written.
        for text in dict.fromkeys([longest, max(quote.split(), key=len)]):
            with suppress(InvalidInput):
                query = Query(text, ignore_case=False)
                answer = search_sources([collection], query, Globs(), Paging(limits.RESULTS))
                if answer.coverage.status != "complete" or answer.cursor:
                    detail = f"Not every Source could be searched for the quote of {gone}."
                    self._missed(Problem("quote_search", detail, collection.name))
                if names := dict.fromkeys(hit.source_path for hit in answer.results):
                    return [paths.from_source_path(collection.root, name) for name in names]
        return []

    def _collection(self, citation: Citation) -> Collection:
        collection = self.ctx.collection(str(citation.collection))
        if collection.name not in self._visited:
            self._visited.add(collection.name)
            self.callback(PullGuard([collection]).report, self.coverage)
            if fault := collection.root_fault():
                self._missed(missing_root(collection, fault))
        return collection

    def _files(self, citation: Citation) -> SourceFiles:
        return SourceFiles(self._collection(citation), as_written=citation.as_written)

    def _open(self, citation: Citation) -> tuple[bytes, LineReader]:
        if (key := (citation.collection, citation.path, citation.as_written)) not in self._opened:
            self._opened.clear()
            self._file.close()
            collection, name = self._collection(citation), paths.to_source_path(citation.path)
            try:
                source = open_source(collection, name, as_written=citation.as_written)
                self._opened[key] = self._file.enter_context(source)
            except NotASource as refusal:
                if refusal.skip in (Skip.UNREADABLE, Skip.NOT_EXTRACTED):
                    self._missed(Problem(refusal.skip.reason, str(refusal), collection.name, name))
                raise
        return self._opened[key]

    def _tracer(self, cited: Citation) -> Tracer | None:
        return self._tracers.of(self._collection(cited), cited.path) if cited.collection else None

    @contextmanager
    def _reading_history(self, cited: Citation) -> Iterator[None]:
        try:
            yield
        except GitError:
            detail = f"git could not read the history of {cited.collection}, so it was not used."
            self._missed(Problem("history_unreadable", detail, cited.collection))

    def _missed(self, problem: Problem) -> None:
        if problem not in self.coverage.problems:
            self.coverage.missed(problem)
