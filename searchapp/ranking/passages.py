"""Cutting a document into passages that follow its shape."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from searchapp.markup.outline import Cut
from searchapp.runtime import limits

# About a hundred words. A passage ends at the first good place after that.
_ENOUGH_CHARACTERS = 650
# A stray last sentence would outscore the passage that it only rounds off.
_LEAST_REMAINDER_CHARACTERS = 250
# Counting a short line as this long bounds the lines of a passage too.
_LEAST_OF_A_LINE = 25
_SECTION_OR_PAGE = re.compile(b"[%c%c]" % (Cut.PAGE, Cut.SECTION))
_TEXT = re.compile(b"[%c-%c]" % (Cut.BLOCK, Cut.LINE))

Range = tuple[int, int]


def passages_of(lines: Sequence[str], cuts: Sequence[Cut]) -> Iterator[Range]:
    """Give the first and last line of each passage, counted from 1, less blank ones at its ends."""
    for start, end in _ranges(bytes(cuts), [0, *accumulate(_sizes(lines))]):
        while start < end and not lines[start].strip():
            start += 1
        while start < end and not lines[end - 1].strip():
            end -= 1
        if start < end:
            yield start + 1, end


def _ranges(cuts: bytes, offsets: list[int]) -> Iterator[Range]:
    def piece_ends(first: int, last: int, worst: int) -> Iterator[int]:
        inside = [index for index in range(first + 1, last) if cuts[index] <= worst]
        for start, end in pairwise([first, *inside, last]):
            fits = offsets[end] - offsets[start] <= limits.PASSAGE_CHARACTERS
            if fits or worst == Cut.INSIDE_CODE:
                yield end
            else:
                yield from piece_ends(start, end, worst + 1)

    for start, last in _sections(cuts):
        for end, next_end in pairwise([start, *piece_ends(start, last, Cut.BLOCK)]):
            is_enough = offsets[end] - offsets[start] >= _ENOUGH_CHARACTERS
            is_full = is_enough and offsets[last] - offsets[end] >= _LEAST_REMAINDER_CHARACTERS
            if is_full or offsets[next_end] - offsets[start] > limits.PASSAGE_CHARACTERS:
                yield start, end
                start = end
        yield start, last


def _sections(cuts: bytes) -> Iterator[Range]:
    """A heading with nothing under it stays with the section that follows."""
    start = 0
    for index in (found.start() for found in _SECTION_OR_PAGE.finditer(cuts)):
        if cuts[index] == Cut.PAGE or _TEXT.search(cuts, start, index):
            yield start, index
            start = index
    yield start, len(cuts)


def _sizes(lines: Sequence[str]) -> list[int]:
    # A line that a hit has to clip fits in no passage with others.
    least, most, too_much = _LEAST_OF_A_LINE, limits.HIT_CHARACTERS, limits.PASSAGE_CHARACTERS + 1
    return [least if n < least else too_much if n > most else n + 1 for n in map(len, lines)]
