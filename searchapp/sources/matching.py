"""Streaming the matching lines of collections, in the order of collection, path and line."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice

from searchapp import limits
from searchapp.sources import paths
from searchapp.sources.candidates import Scope
from searchapp.sources.matchers import Line, Matcher
from searchapp.sources.position import Position
from searchapp.sources.ripgrep import DeadlineReached, Ripgrep
from searchapp.text import decode

# The scan stops this early, which leaves time to show what it has found.
_SECONDS_KEPT_FOR_LINES = 0.75
_BATCH_FILES = 1_000
_BATCH_ARGUMENT_BYTES = 100_000
# One thread keeps the order of the files. Plain output, since JSON grows by 50 bytes a match.
_LINES = ("--threads=1", "--line-buffered", "--null", "--with-filename", "--line-number")


def matching_lines(
    scopes: Iterable[Scope], matcher: Matcher, start: Position | None, wanted: int, deadline: float
) -> Generator[tuple[Scope, Line], None, None]:
    """Start at the file of `start`. `wanted` only sizes the batches; close this to stop."""
    for scope in scopes:
        name = scope.collection.name
        if start and name < start.collection:
            continue
        candidates, timed_out = scope.scan(matcher.arguments, deadline - _SECONDS_KEPT_FOR_LINES)
        if timed_out:
            scope.missed("deadline", deadline_detail())
        if start:
            candidates = start.rest_of(name, candidates)
        for batch in _batches(scope.sources_among(candidates, deadline), wanted):
            with closing(_lines_in(scope, batch, matcher, deadline)) as lines:
                for line in matcher.confirm(lines, deadline):
                    yield scope, line
        if timed_out:
            raise DeadlineReached


def deadline_detail() -> str:
    return (
        f"The search was stopped at its limit of {limits.SEARCH_SECONDS:g} s, so matches may be "
        "missing. Narrow it to a collection or a folder, or simplify the regular expression."
    )


def _batches(sources: Iterator[bytes], size: int) -> Iterator[list[bytes]]:
    while True:
        batch: list[bytes] = []
        room = _BATCH_ARGUMENT_BYTES
        for path in islice(sources, min(size, _BATCH_FILES)):
            batch.append(path)
            room -= len(path)
            if room < 0:
                break
        # With no file named, ripgrep would search the whole folder.
        if not batch:
            return
        yield batch
        size *= 4


def _lines_in(
    scope: Scope, batch: list[bytes], matcher: Matcher, deadline: float
) -> Generator[Line, None, None]:
    arguments: list[str | bytes] = [
        *_LINES,
        *matcher.arguments,
        "--",
        *(b"./" + path for path in batch),
    ]
    with Ripgrep(arguments, deadline, folder=scope.collection.root) as run:
        for path, record in run.file_records():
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
