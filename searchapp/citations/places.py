"""Finding where the lines with a Citation's digest stand in a text, and under which heading."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from searchapp.markup.outline import Markup, heading_paths, markup_of
from searchapp.markup.structure import structure_of
from searchapp.query.paging import check_time
from searchapp.query.reading import Lines
from searchapp.runtime import limits
from searchapp.text.citation import Citation, Digest, digest_of
from searchapp.text.matching import compose

_LINES_UNDER_A_HEADING, _LINES_AFTER = 20_000, 500


class Found(NamedTuple):
    """Some lines and where they are. `share` is how much of a quote's words they have, in order."""

    place: Citation
    lines: Sequence[str]
    share: float = 0

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def meets(self, cited: Citation) -> bool:
        return self.place.first <= cited.last and cited.first <= self.place.last


@dataclass
class Target:
    """A Citation, and the open text that it points into."""

    cited: Citation
    reader: Lines
    deadline: float

    @property
    def top(self) -> int:
        """A note's subject is its line 0."""
        return 0 if self.cited.collection is None else 1

    def lines(self, first: int = 0, width: int = limits.READ_BYTES) -> Iterator[tuple[int, str]]:
        """Give each with its number, for as long as there is time."""
        for numbered in enumerate(self._from(first, width), max(first, self.top)):
            check_time(self.deadline)
            yield numbered

    def lines_at(self, first: int, count: int) -> Found:
        first = max(first, self.top)
        lines = list(islice(self._from(first, limits.READ_BYTES), max(count, 0)))
        return Found(replace(self.cited, first=first, last=first + len(lines) - 1), lines)

    def _from(self, first: int, width: int) -> Iterator[str]:
        self.reader.seek(first)
        while not self.reader.at_end():
            text, length = self.reader.take(width)
            # A clipped line must not pass for a whole one.
            yield f"{text}…" if length > len(text) else text

    def in_place(self) -> Found | None:
        self.reader.seek(self.cited.first)
        digest, lines = Digest(), list[str]()
        while len(lines) < self.cited.length and not self.reader.at_end():
            digest.update("\n" if lines else "")
            lines.append(self.reader.take(limits.SEARCHED_LINE_BYTES, 0, digest)[0])
        stands = len(lines) == self.cited.length and str(digest) == self.cited.digest
        return Found(self.cited, lines) if stands else None

    def anywhere(self, first_line: str = "", ending: Sequence[str] = ()) -> Iterator[Found]:
        """Find the runs of lines that have the digest, once `ending` is put after them.

        Unless their `first_line` is known, every run has to be hashed.
        """
        first_line, window = compose(first_line), deque[str](maxlen=self.cited.length - len(ending))
        for number, line in self.lines(width=limits.SEARCHED_LINE_BYTES):
            window.append(line)
            if len(window) != window.maxlen or (first_line and compose(window[0]) != first_line):
                continue
            if digest_of(lines := [*window, *ending]) == self.cited.digest:
                yield Found(self.cited.at(number + 1 - len(window)), lines)

    def heading(self) -> str:
        """Name the sections that hold its first line, as a hit does."""
        name = self.cited.path.decode(errors="replace")
        markup = Markup.MARKDOWN if self.cited.collection is None else markup_of(name)
        if markup in (Markup.NONE, Markup.PAGES):
            return ""
        top = max(self.cited.first - _LINES_UNDER_A_HEADING, 1)
        line = self.cited.first - top + 1
        # Some more, which may underline it, or end the comment or the code that holds it.
        lines = [text for _, text in islice(self.lines(top), line + _LINES_AFTER)]
        headings = structure_of(lines, markup, name if self.cited.collection else "").raw_headings
        return next(heading_paths(headings, [line]))
