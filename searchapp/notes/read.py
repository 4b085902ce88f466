"""A note's lines as hits and readings. Line 0 is its subject."""

from dataclasses import dataclass, field
from typing import Any, Self

from searchapp.models import FleetNote
from searchapp.query.answers import INTERNAL, Rank, Record
from searchapp.query.reading import HeldLines, Place, past_the_end, take_lines
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.text.citation import Citation, Digest, Twins, digest_of, line_anchor
from searchapp.text.matching import Excerpt, Span


@dataclass(kw_only=True)
class NoteLines(Record):
    id: int | str
    subject: str | None
    tags: list[str] | None
    status: str | None
    line_number: int
    end_line_number: int
    text: str
    clipped: bool
    citation: str
    url: str
    # What the Citation covers, if that is more than `text`.
    widened_text: str = field(default="", metadata=INTERNAL)

    @classmethod
    def at(cls, note: FleetNote, first: int, last: int, digest: Digest | str, **rest: Any) -> Self:
        twins = Twins(note.lines())
        exact = Citation(None, str(note.key).encode(), first, last, str(digest))
        cited = twins.widened(exact, rest["text"])
        return cls(
            id=note.key,
            subject=note.subject,
            tags=note.tags,
            status=note.status,
            line_number=first,
            end_line_number=last,
            citation=str(cited),
            widened_text="" if cited == exact else twins.text_of(cited),
            url=note.get_absolute_url() + line_anchor(first, last),
            **rest,
        )


@dataclass(kw_only=True)
class NoteHit(Rank, NoteLines):
    spans: list[Span]
    row_id: int = field(default=0, metadata=INTERNAL)

    @classmethod
    def of(cls, note: FleetNote, first: int, lines: list[str], shown: Excerpt, **rank: Any) -> Self:
        last = first + len(lines) - 1
        excerpt = {"text": shown.text, "spans": shown.spans, "clipped": shown.clipped}
        return cls.at(note, first, last, digest_of(lines), row_id=note.id, **excerpt, **rank)


@dataclass(kw_only=True)
class NoteReading(NoteLines):
    next: str | None
    go_on: dict[str, int] | None = None
    warning: str | None = None


def read_note(
    note: FleetNote,
    start: int | None = None,
    end: int | None = None,
    column: int = 1,
    max_bytes: int = limits.READ_BYTES,
) -> NoteReading:
    """Without `start`, read the body from its top, or the subject if there is no body."""
    lines = note.lines()
    default_start = 1 if len(lines) > 1 and end != 0 else 0
    first = default_start if start is None else start
    if end is not None and end < first:
        raise InvalidInput("end", "`end` must not come before `start`.")
    reader = HeldLines(lines[: None if end is None else end + 1])
    reader.skip_to(first)
    if reader.at_end():
        raise past_the_end("start", reader, "note")
    taken, digest, go_on = take_lines(reader, Place(column=column, max_bytes=max_bytes))
    if go_on and end is not None:
        go_on["end"] = end
    last, text = first + len(taken) - 1, "\n".join(taken)
    clipped = column > 1 or "column" in (go_on or {})
    return NoteReading.at(
        note, first, last, digest, text=text, clipped=clipped, next=None, go_on=go_on or None
    )
