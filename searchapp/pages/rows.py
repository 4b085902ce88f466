"""Numbered lines as the templates show them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import dropwhile, groupby

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from searchapp.sources.results import SourceHit
from searchapp.text import Span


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


def group_by_source(hits: Iterable[SourceHit]) -> list[SourceGroup]:
    """Merge the hits of each Source with their context, so that no line is shown twice."""
    groups = []
    for source, grouped in groupby(hits, lambda hit: (hit.collection, hit.source_path)):
        in_source = list(grouped)
        rows: dict[int, Row] = {}
        for hit in in_source:
            for number, text in _with_context(hit):
                rows.setdefault(number, Row(number, text))
            rows[hit.line_number] = Row(
                hit.line_number,
                hit.text,
                hit.spans,
                hit.url,
                hit.citation,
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
    return enumerate([*before, hit.text, *reversed(after)], hit.line_number - len(before))


def _is_blank(line: str) -> bool:
    return not line.strip()
