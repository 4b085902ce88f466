"""Finding where the lines with a Citation's digest stand in a text."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from searchapp.core import limits
from searchapp.core.citation import Citation, Digest, digest_of
from searchapp.core.paging import check_time
from searchapp.core.reading import Lines


class Standing(NamedTuple):
    """Where the cited lines are now, and what they say."""

    citation: Citation
    text: str


def in_place(citation: Citation, reader: Lines) -> Standing | None:
    reader.seek(citation.first)
    digest = Digest()
    lines: list[str] = []
    while len(lines) < citation.length and not reader.at_end():
        digest.update("\n" if lines else "")
        lines.append(reader.take(limits.SEARCHED_LINE_BYTES, 0, digest)[0])
    if len(lines) == citation.length and str(digest) == citation.digest:
        return Standing(citation, "\n".join(lines))
    return None


def anywhere(citation: Citation, reader: Lines, deadline: float) -> Iterator[Standing]:
    """Only a digest is known, so every run of as many lines has to be hashed."""
    reader.seek(0)
    window: deque[str] = deque(maxlen=citation.length)
    clipped_at = -citation.length - 1
    while not reader.at_end():
        check_time(deadline)
        text, length = reader.take(limits.SEARCHED_LINE_BYTES)
        window.append(text)
        clipped_at = reader.number - 1 if length > len(text) else clipped_at
        first = reader.number - citation.length
        is_whole = len(window) == citation.length and clipped_at < first
        if is_whole and digest_of(window) == citation.digest:
            yield Standing(citation.at(first), "\n".join(window))
