"""Numbered lines as the templates show them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from searchapp.sources.results import SourceHit
from searchapp.text import Span, lines_with_spans


@dataclass(frozen=True)
class Row:
    number: int
    text: str
    spans: Iterable[Span] = ()
    url: str | None = None
    citation: str | None = None
    cut_before: bool = False
    cut_after: bool = False
    rest_url: str | None = None
    after_gap: bool = False

    @property
    def html(self) -> SafeString:
        parts, position = [], 0
        for start, end in self.spans:
            parts += [
                escape(self.text[position:start]),
                f"<mark>{escape(self.text[start:end])}</mark>",
            ]
            position = end
        return mark_safe("".join([*parts, escape(self.text[position:])]))


@dataclass(frozen=True)
class SourceGroup:
    collection: str
    source_path: str
    url: str
    rows: list[Row]


def rows_of(first: int, text: str, spans: Sequence[Span]) -> Iterator[Row]:
    for number, (line, own) in enumerate(lines_with_spans(text, spans), first):
        yield Row(number, line, own)


def group_by_source(hits: Iterable[SourceHit]) -> list[SourceGroup]:
    """Merge the hits of each Source with their context, so that no line is shown twice."""
    by_source: dict[tuple[str, str], list[SourceHit]] = {}
    for hit in hits:
        by_source.setdefault((hit.collection, hit.source_path), []).append(hit)
    groups = []
    for source, in_source in by_source.items():
        rows: dict[int, Row] = {}
        for hit in in_source:
            for number, text in _with_context(hit):
                rows.setdefault(number, Row(number, text))
            for row in rows_of(hit.line_number, hit.text, hit.spans):
                rows[row.number] = replace(
                    row,
                    url=hit.url,
                    citation=hit.citation,
                    cut_before=hit.column > 1,
                    cut_after=hit.clipped,
                )
        shown = [
            replace(rows[number], after_gap=number > min(rows) and number - 1 not in rows)
            for number in sorted(rows)
        ]
        groups.append(SourceGroup(*source, in_source[0].url, shown))
    return groups


def _with_context(hit: SourceHit) -> Iterable[tuple[int, str]]:
    """Number a hit's lines, less the blank ones at the outer edges."""
    before = list(dropwhile(_is_blank, hit.before))
    after = list(dropwhile(_is_blank, reversed(hit.after)))
    return enumerate(
        [*before, *hit.text.split("\n"), *reversed(after)], hit.line_number - len(before)
    )


def _is_blank(line: str) -> bool:
    return not line.strip()
