"""Streaming the matching lines of collections, in the order of collection, path and line."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice

from searchapp.core import limits
from searchapp.core.decoding import decode
from searchapp.formats.registry import may_be_document
from searchapp.sources.candidates import Candidates
from searchapp.sources.files import paths
from searchapp.sources.grep.matchers import Line, Matcher
from searchapp.sources.grep.ripgrep import DeadlineReached, Ripgrep
from searchapp.sources.grep.scan import scan
from searchapp.sources.results import Position, start_in
from searchapp.sources.scope import Scope

_LEAST_BATCH_FROM_INDEX = 64
_BATCH_WORTH_THREADS = 500
_BATCH_FILES = 1_000
_BATCH_ARGUMENT_BYTES = 100_000
# One thread keeps the order of the files. Plain output, since JSON grows by 50 bytes a match.
_LINES = ("--threads=1", "--line-buffered", "--null", "--with-filename", "--line-number")


def matching_lines(
    scopes: Iterable[Scope], matcher: Matcher, start: Position | None, wanted: int, deadline: float
) -> Generator[tuple[Scope, Line], None, None]:
    """Give lines from the file of `start` on, until closed. `wanted` sizes the first batch."""
    for scope in scopes:
        first = start_in(scope.collection.name, start)
        if first is None:
            continue
        candidates = Candidates(scope, matcher, first, deadline)
        # Each candidate of a scan has a match, but one from the index may have none.
        size = max(wanted, _LEAST_BATCH_FROM_INDEX) if scope.snapshot else wanted
        found_some = True
        for batch in _batches(iter(candidates), size):
            if candidates.timed_out:
                scope.missed_deadline()
            if scope.snapshot and not found_some and len(batch) > _BATCH_WORTH_THREADS:
                # Where matches are rare, threads pass over the other files much faster.
                batch, timed_out = scan(scope, matcher.arguments, deadline, among=batch)
                if timed_out:
                    raise DeadlineReached
            found_some = False
            with closing(_lines_in(scope, batch, matcher, deadline)) as lines:
                for line in matcher.confirm(lines, deadline):
                    found_some = True
                    yield scope, line
        if candidates.timed_out:
            scope.missed_deadline()
            raise DeadlineReached


def lines_in_files(
    scope: Scope, files: Iterable[bytes], matcher: Matcher, deadline: float
) -> Iterator[Line]:
    """Give all the lines that ripgrep brings from some Sources, not yet confirmed."""
    for batch in _batches(iter(files), _BATCH_FILES):
        yield from _lines_in(scope, batch, matcher, deadline)


def _batches(sources: Iterator[bytes], size: int) -> Iterator[list[bytes]]:
    while True:
        batch: list[bytes] = []
        room = _BATCH_ARGUMENT_BYTES
        for path in islice(sources, min(size, _BATCH_FILES)):
            batch.append(path)
            room -= len(path)
            if room < 0:
                break
        if not batch:
            return
        yield batch
        size *= 4


def _named(scope: Scope, batch: list[bytes]) -> dict[bytes, bytes]:
    """Map the files that ripgrep is to open, in order, to their Sources."""
    named: dict[bytes, bytes] = {}
    for path in batch:
        if name := scope.file_to_search(path) if may_be_document(path) else path:
            # Copies of a document share one text. Adding `/./` to its name tells them apart.
            while name in named:
                name = b"/./".join(name.rsplit(b"/", 1))
            named[name] = path
    return named


def _lines_in(
    scope: Scope, batch: list[bytes], matcher: Matcher, deadline: float
) -> Generator[Line, None, None]:
    named = _named(scope, batch)
    # With no file named, ripgrep would search the whole folder.
    if not named:
        return
    arguments: list[str | bytes] = [
        *_LINES,
        *matcher.arguments,
        "--",
        *(name if name.startswith(b"/") else b"./" + name for name in named),
    ]
    with Ripgrep(arguments, deadline, folder=scope.collection.root) as run:
        for name, record in run.file_records():
            path = named[name]
            number, _, text = record.partition(b":")
            if len(text) <= limits.SEARCHED_LINE_BYTES:
                yield Line(path, int(number), decode(text.removesuffix(b"\r")))
            else:
                detail = (
                    f"Line {int(number)} of {paths.to_source_path(path)} may match, but is over "
                    f"{limits.SEARCHED_LINE_BYTES >> 20} MB long. It can still be read."
                )
                scope.missed("line_too_long", detail, path)
        scope.account_for(run.file_errors(), deadline)
