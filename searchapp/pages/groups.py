"""Hits grouped by Source, in blocks of lines that each have their heading path."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from searchapp.core.text import Span, lines_with_spans
from searchapp.pages.rows import Row
from searchapp.sources.collection import Collection
from searchapp.sources.git.ages import last_changed_if_known
from searchapp.sources.read import headings_above
from searchapp.sources.results import Commit, SourceHit

_PASSAGE_ROWS = 10


@dataclass
class Block:
    """`hit` is the first in it."""

    hit: SourceHit
    heading: str
    by_number: dict[int, Row]

    @property
    def rows(self) -> list[Row]:
        return [self.by_number[number] for number in sorted(self.by_number)]


@dataclass(frozen=True)
class SourceGroup:
    collection: str
    source_path: str
    blocks: list[Block]
    last_changed: Commit | None


def group_by_source(
    hits: Iterable[SourceHit], collections: Sequence[Collection]
) -> list[SourceGroup]:
    by_source: dict[tuple[str, str], list[SourceHit]] = {}
    for hit in hits:
        by_source.setdefault((hit.collection, hit.source_path), []).append(hit)
    by_name = {collection.name: collection for collection in collections}
    return [
        SourceGroup(
            name,
            path,
            _passages(own) if own[0].is_ranked else _lines(by_name.get(name), own),
            last_changed_if_known(by_name[name], path) if name in by_name else None,
        )
        for (name, path), own in by_source.items()
    ]


def shown_rows(first: int, text: str, spans: Sequence[Span], most: int) -> list[Row]:
    """Give a hit's lines, or of a long passage the stretch that has the most marks."""
    rows = [Row(n, *line) for n, line in enumerate(lines_with_spans(text, spans), first)]
    filled = [index for index, row in enumerate(rows) if row.text.strip()] or [0]
    stretches = [filled[start : start + most] for start in range(max(len(filled) - most, 0) + 1)]
    marks = [len(list(row.spans)) for row in rows]
    # Of equals, the one that opens with a mark: what follows a match is usually the answer.
    best = max(stretches, key=lambda s: (sum(marks[index] for index in s), marks[s[0]] > 0))
    return rows[best[0] : best[-1] + 1]


def _passages(hits: list[SourceHit]) -> list[Block]:
    return [Block(hit, hit.heading or "", dict(enumerate(_rows(hit)))) for hit in hits]


def _lines(collection: Collection | None, hits: list[SourceHit]) -> list[Block]:
    """Merge neighbouring hits and their context, so that no line is shown twice."""
    numbers = [hit.line_number for hit in hits]
    headings = headings_above(collection, hits[0].source_path, numbers) if collection else {}
    blocks: list[Block] = []
    for hit in hits:
        context = _context(hit)
        is_apart = not blocks or min(context) > max(blocks[-1].by_number) + 1
        if is_apart or hit.location != blocks[-1].hit.location:
            blocks.append(Block(hit, headings.get(hit.line_number, ""), {}))
        own = {row.number: row for row in _rows(hit)}
        blocks[-1].by_number = context | blocks[-1].by_number | own
    return blocks


def _rows(hit: SourceHit) -> list[Row]:
    return [
        replace(
            row,
            number=hit.numbers[row.number],
            url=hit.url,
            cut_before=(hit.column or 1) > 1,
            cut_after=hit.clipped,
        )
        for row in shown_rows(0, hit.text, hit.spans, _PASSAGE_ROWS)
    ]


def _context(hit: SourceHit) -> dict[int, Row]:
    """Number a hit's line and those around it, less the blank ones at the outer edges."""
    before = list(dropwhile(_is_blank, hit.before))
    after = list(dropwhile(_is_blank, reversed(hit.after)))
    numbered = enumerate([*before, hit.text, *reversed(after)], hit.line_number - len(before))
    return {number: Row(number, text) for number, text in numbered}


def _is_blank(line: str) -> bool:
    return not line.strip()
