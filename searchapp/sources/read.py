"""Reading a bounded part of a Source: some lines, or the section around one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.lines import LineReader, shortened
from searchapp.collections.files.rule import SourceRule
from searchapp.collections.files.skips import HEAD_BYTES
from searchapp.collections.files.source_files import SourceFiles
from searchapp.collections.git.pull_guard import settled
from searchapp.formats.registry import Format, format_of, is_named_like_a_document
from searchapp.markup.outline import Cut, Heading, Markup, heading_paths, markup_of
from searchapp.markup.structure import structure_of
from searchapp.query.reading import Place, past_the_end, take_lines
from searchapp.runtime import limits
from searchapp.runtime.errors import NotFound
from searchapp.sources.index import freshness
from searchapp.sources.results import Reading
from searchapp.text.citation import Citation

_SECONDS_FOR_A_DOCUMENT = 4
# Where no heading bounds it, as in a script or a log, a section reaches this far from its line.
_LINES_WITHOUT_HEADING = 50
# Each line has to be read, so a section's ends are looked for no further from its line than this.
_LINES_OF_A_SECTION = 50_000


@contextmanager
def open_source(
    collection: Collection, source_path: str, *, as_written: bool = False
) -> Iterator[tuple[bytes, LineReader]]:
    """Give a Source's path on disk and its lines, or raise NotFound with the reason."""
    if collection.clone:
        settled(collection.clone)
    collection.require_root()
    path = paths.from_source_path(collection.root, source_path)
    # A server goes on extracting after it has answered. A one-shot command would not.
    timeout = _SECONDS_FOR_A_DOCUMENT if freshness.tracker else 2 * limits.EXTRACTION_SECONDS
    with SourceFiles(collection, as_written=as_written).open(path, timeout) as file:
        # Held by name, since its buffer would close the file when it is dropped.
        reader = LineReader(file)
        yield path, reader


def open_original(collection: Collection, source_path: str) -> tuple[BinaryIO, Format | None]:
    """Open a document itself, which needs no text: a scan can still be looked at."""
    path, rule = paths.from_source_path(collection.root, source_path), SourceRule(collection)
    if is_named_like_a_document(path) and (file := rule.open_to_send(path)):
        return file, format_of(path, os.pread(file.fileno(), HEAD_BYTES, 0))
    raise NotFound(f"There is no document {source_path} in this collection.")


def is_source(collection: Collection, source_path: str) -> bool:
    with suppress(NotFound), open_source(collection, source_path):
        return True
    return False


def first_lines(collection: Collection, source_path: str, characters: int) -> Iterator[str]:
    """Give lines until they have just more than so many characters, line ends included."""
    with open_source(collection, source_path) as (_, reader):
        for line in reader.rest(characters):
            yield line[:characters]
            if (characters := characters - len(line) - 1) < 0:
                return


def read_source(collection: Collection, source_path: str, place: Place) -> Reading:
    with open_source(collection, source_path) as (path, reader):
        return read_from(collection, path, reader, place)


def read_from(
    collection: Collection,
    path: bytes,
    reader: LineReader,
    place: Place,
    *,
    as_written: bool = False,
) -> Reading:
    if place.unit == "section":
        return _read_section(collection, path, reader, place)
    context = place.context_lines
    reader.seek(place.first - context)
    before = reader.take_context(place.first - reader.number, limits.READ_BYTES)
    if reader.at_end() and (place.line or place.first > 1):
        raise past_the_end("line" if place.line else "start", reader)
    lines, digest, go_on = take_lines(reader, place)
    after = reader.take_context(context, limits.READ_BYTES)
    text = "\n".join(lines)
    last = place.first + len(lines) - 1
    context_cut = _shrink_context(before, after, place.max_bytes - len(text.encode()))
    files = SourceFiles(collection, as_written=as_written)
    twins = files.twins_in(path)
    exact = Citation(collection.name, path, place.first, last, str(digest))
    cited = twins.widened(exact, text) if lines else exact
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
        citation=str(cited) if lines else None,
        widened_text="" if cited == exact else twins.text_of(cited),
        **files.layout_of(path).location_of(place.first),
        next=None,
        go_on=go_on | ({"end": place.last} if place.last else {}) if go_on else None,
    )


def _shrink_context(before: list[str], after: list[str], room: int) -> bool:
    """Make the context fit: first clip its long lines, then drop the furthest ones."""

    def too_big() -> bool:
        return sum(len(line.encode()) + 1 for line in before + after) > max(room, 0)

    if not too_big():
        return False
    for lines in (before, after):
        lines[:] = [shortened(line, limits.HIT_CHARACTERS) for line in lines]
    while too_big():
        if len(before) > len(after):
            del before[0]
        else:
            del after[-1]
    return True


def _read_section(collection: Collection, path: bytes, reader: LineReader, place: Place) -> Reading:
    """A section runs from the nearest heading to the next one that is not beneath it.

    Front matter, and a heading with nothing under it, stay with the section that follows. They do
    in a passage too, so the section at the first line of a hit holds that hit.
    """
    above: list[Heading] = []
    markup, line, last, text_at = markup_of(paths.comparable(path)), place.first, 0, 0
    markup = Markup.NONE if markup is Markup.HTML else markup
    reach = _LINES_WITHOUT_HEADING if markup in (Markup.NONE, Markup.PAGES) else _LINES_OF_A_SECTION
    reader.seek(line - reach)
    top = reader.number
    texts = list(islice(reader.rest(limits.HIT_CHARACTERS), line + reach - top + 1))
    structure = structure_of(texts, markup, paths.comparable(path))
    headings = map({h.line: h for h in structure.headings}.get, range(1, len(texts) + 1))
    judged = enumerate(zip(texts, structure.cuts, headings, strict=True), top)
    for last, (_, cut, heading) in islice(judged, line - top + 1):
        above += [heading._replace(line=last)] if heading else []
        text_at = last if Cut.BLOCK <= cut <= Cut.LINE else text_at
    if last < line:
        raise past_the_end("line", reader)
    first = max(line - _LINES_WITHOUT_HEADING, 1)
    if above:
        first = 1 if above[-1].is_front_matter else above[-1].line
    is_empty = text_at < (above[-1].line if above else 1)
    # The line of a title is what `outer_line` names, so it stands for all that is beneath it.
    in_front_matter = all(h.is_front_matter and h.line != line for h in above)
    for number, (text, cut, heading) in judged:
        ends = heading and (not above or heading.level <= above[-1].level)
        if heading and is_empty and (ends or in_front_matter):
            above.append(heading._replace(line=number))
        elif ends or (not above and number > line + _LINES_WITHOUT_HEADING and text.strip()):
            goes_on = not ends
            break
        is_empty = is_empty and not Cut.BLOCK <= cut <= Cut.LINE
        last = number if text.strip() else last
    else:
        goes_on = not reader.at_end()
    whole = Place(start=first, end=last, max_bytes=place.max_bytes)
    reading = read_from(collection, path, reader, whole)
    if goes_on:
        # Its end was not found, so the next read is given none.
        rest = reading.go_on or {"start": last + 1}
        reading.go_on = {name: at for name, at in rest.items() if name != "end"}
    # The heading of the section that holds this one, whose warnings may apply here too.
    outer = next((h.line for h in reversed(above) if h.level < above[-1].level), None)
    return replace(reading, heading=next(heading_paths(above, [last])), outer_line=outer)
