"""What a search of notes answers with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from searchapp.core.answers import JSON
from searchapp.core.citation import cite_note, digest_of, line_anchor
from searchapp.core.text import Excerpt
from searchapp.models import FleetNote
from searchapp.ranking.results import Rank


@dataclass(frozen=True)
class NoteHit:
    row_id: int
    id: int | str
    subject: str | None
    tags: list[str] | None
    status: str | None
    line_number: int
    end_line_number: int
    shown: Excerpt
    citation: str
    url: str
    rank: Rank | None

    @classmethod
    def of(
        cls,
        note: FleetNote,
        first: int,
        lines: Sequence[str],
        shown: Excerpt,
        rank: Rank | None = None,
    ) -> Self:
        last = first + len(lines) - 1
        return cls(
            row_id=note.id,
            id=note.key,
            subject=note.subject,
            tags=note.tags,
            status=note.status,
            line_number=first,
            end_line_number=last,
            shown=shown,
            citation=cite_note(note.key, first, last, digest_of(lines)),
            url=note.get_absolute_url() + line_anchor(first, last),
            rank=rank,
        )

    def as_json(self) -> JSON:
        return {
            "id": self.id,
            "subject": self.subject,
            "tags": self.tags,
            "status": self.status,
            "line_number": self.line_number,
            "end_line_number": self.end_line_number,
            "text": self.shown.text,
            "spans": self.shown.spans,
            "clipped": self.shown.clipped,
            "citation": self.citation,
            "url": self.url,
        } | (self.rank.as_json() if self.rank else {"match": "exact"})
