"""Reading a bounded part of a note. Line 0 is its subject."""

from dataclasses import dataclass

from searchapp.core import limits
from searchapp.core.answers import JSON
from searchapp.core.citation import cite_note, line_anchor
from searchapp.core.errors import InvalidInput
from searchapp.core.reading import HeldLines, Place, past_the_end, take_lines
from searchapp.models import FleetNote


@dataclass(frozen=True)
class NoteReading:
    note: FleetNote
    line_number: int
    end_line_number: int
    text: str
    clipped: bool
    citation: str
    go_on: dict[str, int] | None

    @property
    def url(self) -> str:
        return self.note.get_absolute_url() + line_anchor(self.line_number, self.end_line_number)

    def as_json(self) -> JSON:
        return {
            "id": self.note.key,
            "subject": self.note.subject,
            "tags": self.note.tags,
            "status": self.note.status,
            "line_number": self.line_number,
            "end_line_number": self.end_line_number,
            "text": self.text,
            "clipped": self.clipped,
            "citation": self.citation,
            "url": self.url,
        }


def read_note(
    note: FleetNote,
    start: int | None = None,
    end: int | None = None,
    column: int = 1,
    max_bytes: int = limits.READ_BYTES,
) -> NoteReading:
    """Without `start`, read the body from its top, or the subject if there is no body."""
    lines = note.lines()
    first = int(len(lines) > 1 and end != 0) if start is None else start
    if end is not None and end < first:
        raise InvalidInput("end", "`end` must not come before `start`.")
    reader = HeldLines(lines[: None if end is None else end + 1])
    reader.skip_to(first)
    if reader.at_end():
        raise past_the_end("start", reader, "note")
    taken, digest, go_on = take_lines(reader, Place(column=column, max_bytes=max_bytes))
    last = first + len(taken) - 1
    return NoteReading(
        note=note,
        line_number=first,
        end_line_number=last,
        text="\n".join(taken),
        clipped=column > 1 or "column" in (go_on or {}),
        citation=cite_note(note.key, first, last, digest),
        go_on=go_on | ({} if end is None else {"end": end}) if go_on else None,
    )
