"""Finding the section of a Source that holds a line."""

from itertools import tee
from typing import NamedTuple

from searchapp.core import limits
from searchapp.core.reading import past_the_end
from searchapp.formats.outline import Heading, heading_path, markup_of, outline
from searchapp.sources.files.lines import LineReader

# Where no heading bounds it, as in a script or a log, a section reaches this far from its line.
_LINES_WITHOUT_HEADING = 50


class Section(NamedTuple):
    first: int
    last: int
    heading: str
    # The heading of the section that holds this one, whose warnings may apply here too.
    outer_line: int | None


def section_around(line: int, reader: LineReader, name: str) -> Section:
    """A section runs from the nearest heading to the next one that is not beneath it."""
    above: list[Heading] = []
    last = 0
    texts, for_outline = tee(reader.rest(limits.HIT_CHARACTERS))
    judged = zip(texts, outline(for_outline, markup_of(name)), strict=True)
    for number, (text, (_, heading)) in enumerate(judged, 1):
        if number <= line:
            above += [heading] if heading else []
        elif (heading and (not above or heading.level <= above[-1].level)) or (
            not above and number > line + _LINES_WITHOUT_HEADING
        ):
            break
        if number <= line or text.strip():
            last = number
    if last < line:
        raise past_the_end("line", reader)
    first = above[-1].line if above else max(line - _LINES_WITHOUT_HEADING, 1)
    outer = next((h.line for h in reversed(above) if h.level < above[-1].level), None)
    return Section(first, last, heading_path(above, line), outer)
