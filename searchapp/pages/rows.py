"""Numbered lines as the templates show them."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from searchapp.core.text import Span


@dataclass(frozen=True)
class Row:
    """A row with no `url` is context. `coloured` is its text with syntax colour, if it has any."""

    number: int
    text: str
    spans: Iterable[Span] = ()
    url: str | None = None
    cut_before: bool = False
    cut_after: bool = False
    rest_url: str | None = None
    coloured: SafeString | None = None
    # The part of a document that starts at this line.
    location: str = ""
    page: int | None = None
    # The notes that cite the lines from here on.
    notes: SafeString | None = None

    @property
    def html(self) -> SafeString:
        if self.coloured:
            return self.coloured
        parts, position = [], 0
        for start, end in self.spans:
            parts += [
                escape(self.text[position:start]),
                f"<mark>{escape(self.text[start:end])}</mark>",
            ]
            position = end
        return mark_safe("".join([*parts, escape(self.text[position:])]))
