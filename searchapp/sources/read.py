"""Reading a bounded part of a Source."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from searchapp import limits
from searchapp.citation import Digest, cite_source
from searchapp.errors import InvalidInput, NotFound
from searchapp.sources import paths
from searchapp.sources.collection import Collection
from searchapp.sources.lines import LineReader
from searchapp.sources.results import Reading
from searchapp.sources.rule import SourceRule

DEFAULT_CONTEXT = 2


@dataclass(frozen=True)
class Place:
    """Where to read: a `line` with `context`, or from `start` to `end`, or from the top."""

    line: int | None = None
    context: int | None = None
    start: int | None = None
    end: int | None = None
    column: int = 1

    def __post_init__(self) -> None:
        for name in ("line", "start", "end", "column"):
            value = getattr(self, name)
            if value is not None and value < 1:
                raise InvalidInput(name, f"`{name}` counts from 1.")
        if self.context is not None and not 0 <= self.context <= limits.CONTEXT_LINES:
            raise InvalidInput("context", f"`context` must be from 0 to {limits.CONTEXT_LINES}.")
        if self.line and (self.start or self.end):
            raise InvalidInput("line", "Give either `line`, or `start` and `end`.")
        if self.context and not self.line:
            raise InvalidInput("context", "`context` goes with `line`.")
        if self.end and self.end < self.first:
            raise InvalidInput("end", "`end` must not come before `start`.")

    @property
    def first(self) -> int:
        return self.line or self.start or 1

    @property
    def last(self) -> int | None:
        return self.line or self.end

    @property
    def context_lines(self) -> int:
        if self.context is None:
            return DEFAULT_CONTEXT if self.line else 0
        return self.context


@contextmanager
def open_source(collection: Collection, source_path: str) -> Iterator[tuple[bytes, LineReader]]:
    """Give a Source's path on disk and its lines, or raise NotFound with the reason."""
    if fault := collection.root_fault():
        raise NotFound(f"The folder of {collection.name} {fault}.")
    path = paths.from_source_path(collection.root, source_path)
    with SourceRule(collection).open(path) as file:
        yield path, LineReader(file)


def past_the_end(parameter: str, reader: LineReader) -> InvalidInput:
    lines = reader.number - 1
    message = f"That is past the end of the Source, which has {lines:,} line{'s' * (lines != 1)}."
    return InvalidInput(parameter, message)


def read_source(collection: Collection, source_path: str, place: Place) -> Reading:
    context = place.context_lines
    with open_source(collection, source_path) as (path, reader):
        reader.skip_to(place.first - context)
        before = reader.take_contexts(place.first - reader.number, limits.READ_BYTES)
        if reader.at_end() and (place.line or place.first > 1):
            raise past_the_end("line" if place.line else "start", reader)
        lines, digest, go_on = _take_lines(reader, place)
        after = reader.take_contexts(context, limits.READ_BYTES)
    text = "\n".join(lines)
    last = place.first + len(lines) - 1
    context_cut = _shrink_context(before, after, limits.READ_BYTES - len(text.encode()))
    return Reading(
        collection=collection.name,
        source_path=paths.to_source_path(path),
        line_number=place.first,
        end_line_number=last,
        text=text,
        column=place.column,
        clipped=place.column > 1 or "column" in (go_on or {}) or context_cut,
        before=before,
        after=after,
        citation=cite_source(collection.name, path, place.first, last, digest) if lines else None,
        go_on=go_on | ({"end": place.last} if place.last else {}) if go_on else None,
    )


def _take_lines(
    reader: LineReader, place: Place
) -> tuple[list[str], Digest, dict[str, int] | None]:
    """Take whole lines while they fit, or else a part of the first, and say where to go on."""
    lines: list[str] = []
    digest = Digest()
    room = limits.READ_BYTES
    while not reader.at_end() and (place.last is None or reader.number <= place.last):
        number = reader.number
        if len(lines) == limits.READ_LINES:
            return lines, digest, {"start": number}
        offset = 0 if lines else place.column - 1
        extended = digest.copy()
        extended.update("\n" if lines else "")
        text, length = reader.take(max(room, 0) + 1, offset, extended)
        if offset and offset >= length:
            message = f"That is past the end of line {number}, which has {length:,} characters."
            raise InvalidInput("column", message)
        encoded = text.encode()
        if len(encoded) > room:
            if lines:
                return lines, digest, {"start": number}
            part = encoded[:room].decode(errors="ignore")
            return [part], extended, {"start": number, "column": place.column + len(part)}
        lines.append(text)
        digest = extended
        room -= len(encoded) + 1
    return lines, digest, None


def _shrink_context(before: list[str], after: list[str], room: int) -> bool:
    """Make the context fit: first clip its long lines, then drop the furthest ones."""

    def too_big() -> bool:
        return sum(len(line.encode()) + 1 for line in before + after) > max(room, 0)

    if not too_big():
        return False
    for lines in (before, after):
        for index, line in enumerate(lines):
            if len(line) > limits.HIT_CHARACTERS:
                lines[index] = line[: limits.HIT_CHARACTERS - 1] + "…"
    while too_big():
        if len(before) > len(after):
            del before[0]
        else:
            del after[-1]
    return True
