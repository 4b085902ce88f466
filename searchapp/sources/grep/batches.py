"""Handing candidates to ripgrep in batches, for their matching lines or for a count of them."""

import os
import tempfile
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice

from searchapp.collections.files import paths
from searchapp.collections.files.source_files import NotASource
from searchapp.collections.ripgrep import Ripgrep
from searchapp.engine.interface import Place
from searchapp.formats.registry import may_be_document
from searchapp.query.paging import check_time
from searchapp.runtime import limits
from searchapp.sources.candidates import candidates_in
from searchapp.sources.grep.matchers import Line, Matcher
from searchapp.sources.results import Position
from searchapp.sources.scope import Scope
from searchapp.text.decoding import decode, normalised
from searchapp.text.matching import Phrase

# A candidate may have no match.
_LEAST_BATCH = 24
# Starting ripgrep costs as much as looking through this much ourselves.
_BYTES_WORTH_RIPGREP = 2_500_000
_BATCH_WORTH_THREADS = 500
_BATCH_FILES = 1_000
_COPIED_BYTES = 1 << 20
_BATCH_ARGUMENT_BYTES = 100_000
# One thread keeps the order of the files. Plain output, since JSON grows by 50 bytes a match.
_LINES = ("--threads=1", "--line-buffered", "--line-number")

Source = tuple[Scope, bytes]
# The files that ripgrep is to open, in order, each with its Source.
Batch = dict[bytes, Source]


def matching_lines(
    scopes: Sequence[Scope], matcher: Matcher, after: Position | None, wanted: int, deadline: float
) -> Generator[Line, None, None]:
    """Give lines from the file of `after` on, until closed. `wanted` sizes the first batch."""
    found_some, size = True, max(wanted, _LEAST_BATCH)
    for candidates in candidates_in(scopes, matcher, after, deadline, allow_gaps=True):
        first = _sifted(islice(candidates, size), matcher, wanted, is_resumed=bool(after))
        for batch in chain(batches(first), batches(candidates, size * 4)):
            arguments = matcher.arguments
            if matcher.is_literal and all(scope.texts.get(path) for scope, path in batch.values()):
                # These are known to be small, so no line is needed before the last is found.
                arguments = ["--block-buffered", *arguments]
            elif not found_some and len(batch) > _BATCH_WORTH_THREADS:
                # Where matches are rare, threads pass over the other files much faster.
                counts = count_in(batch, ["--max-count=1", *arguments], deadline)
                batch = {name: batch[name] for name in batch if name in counts}
            found_some = False
            with closing(lines_in(batch, arguments, deadline)) as lines:
                for line in matcher.confirm(lines, deadline):
                    found_some = True
                    yield line


def _sifted(
    candidates: Iterator[Source], matcher: Matcher, wanted: int, *, is_resumed: bool
) -> Iterator[Source]:
    """Leave out the files that only share the Query's n-grams, and stop once a page is full."""
    phrases, room = [Phrase(literal) for literal in matcher.literals or ()], _BYTES_WORTH_RIPGREP
    can_tell = all(phrase.text.isascii() for phrase in phrases)
    for scope, path in candidates:
        if not (text := can_tell and scope.snapshot and scope.text_of(path, room)):
            can_tell = False
            yield scope, path
            continue
        room -= text.size
        lines = chain.from_iterable(map(text.starts_of_lines_holding, phrases))
        if count := len(list(islice(lines, wanted))):
            yield scope, path
            # An earlier page may have given all the lines of the first file.
            if matcher.is_literal and not is_resumed and (wanted := wanted - count) <= 0:
                return
            can_tell, is_resumed = matcher.is_literal, False


def count_matching_lines(
    scopes: Sequence[Scope], matcher: Matcher, deadline: float
) -> Counter[Place]:
    """ripgrep counts. Only the lines on which it may disagree with us are brought to be judged."""
    tally: Counter[Place] = Counter()
    counted, doubtful = matcher.counting

    def uncounted(lines: Iterable[Line]) -> Iterator[Line]:
        for line in lines:
            tally[line.place] -= 1
            yield line

    for batch in batches(chain.from_iterable(candidates_in(scopes, matcher, None, deadline))):
        counts = count_in(batch, counted, deadline)
        for name, count in counts.items():
            scope, path = batch[name]
            tally[scope.collection.name, paths.order(path)] += count
        doubted = lines_in({name: batch[name] for name in counts}, doubtful, deadline)
        for line in matcher.confirm(uncounted(doubted), deadline):
            tally[line.place] += 1
    return +tally


def batches(sources: Iterable[Source], size: int = _BATCH_FILES) -> Iterator[Batch]:
    """Each is four times as large as the one before, up to a limit."""
    batch: Batch = {}
    room = _BATCH_ARGUMENT_BYTES
    for scope, path in sources:
        if may_be_document(path) and not scope.is_source(path):
            continue
        scope.texts.setdefault(path)
        name = os.fsencode(scope.files.extracted.get(path) or scope.collection.full_path(path))
        # Copies of a document share one text, and collections may share a folder. Adding
        # `/./` to a name tells them apart.
        while name in batch:
            name = b"/./".join(name.rsplit(b"/", 1))
        batch[name], room = (scope, path), room - len(name)
        if len(batch) >= min(size, _BATCH_FILES) or room < 0:
            yield batch
            batch, room, size = {}, _BATCH_ARGUMENT_BYTES, size * 4
    if batch:
        yield batch


def count_in(batch: Batch, arguments: Sequence[str], deadline: float) -> dict[bytes, int]:
    """Count the matching lines of each file that has any."""
    return {name: int(count) for name, count in _run(batch, ["--count", *arguments], deadline)}


def lines_in(
    batch: Batch, arguments: Sequence[str], deadline: float
) -> Generator[Line, None, None]:
    """Give the lines that ripgrep brings, not yet confirmed."""
    with closing(_run(batch, [*_LINES, *arguments], deadline)) as records:
        for name, record in records:
            scope, path = batch[name]
            number, _, text = record.partition(b":")
            if len(text) <= limits.SEARCHED_LINE_BYTES:
                line = decode(text.removesuffix(b"\r"))
                yield Line(scope.collection.name, path, int(number), line)
            else:
                detail = (
                    f"Line {int(number)} of {paths.to_source_path(path)} may match, but is over "
                    f"{limits.SEARCHED_LINE_BYTES >> 20} MB long. It can still be read."
                )
                scope.missed("line_too_long", detail, path)


def _run(
    batch: Batch, arguments: Sequence[str], deadline: float
) -> Generator[tuple[bytes, bytes], None, None]:
    with ExitStack() as stack:
        # With no file named, ripgrep would search the whole folder.
        if not (names := dict(_files_with_lf(batch, stack, deadline))):
            return
        with Ripgrep(["--null", "--with-filename", *arguments, "--", *names], deadline) as run:
            yield from ((names[file], record) for file, record in run.file_records())
            errors = run.file_errors()
    for scope in dict.fromkeys(scope for scope, _ in batch.values()) if errors else ():
        scope.account_for(errors, deadline)


def _files_with_lf(
    batch: Batch, stack: ExitStack, deadline: float
) -> Iterator[tuple[bytes, bytes]]:
    """Give each file to open with its name in the batch. ripgrep ends no line at a CR."""
    folder = ""
    for place, (name, (scope, path)) in enumerate(batch.items()):
        if not scope.has_cr_ends(path):
            yield name, name
            continue
        try:
            folder = folder or stack.enter_context(tempfile.TemporaryDirectory())
            with scope.files.open(path) as file, open(f"{folder}/{place}", "wb") as copy:
                lines = normalised(file)
                while copy.write(lines.read(_COPIED_BYTES)):
                    check_time(deadline)
            yield os.fsencode(copy.name), name
        except NotASource:
            scope.is_source(path)
        except OSError:
            scope.missed_unreadable(path)
