"""What people have learned about an alert or a runbook: the notes that belong to it."""

from collections.abc import Iterable
from contextlib import suppress

from searchapp.access.context import Context
from searchapp.citations.cited_by import cited_by, tagged
from searchapp.query.answers import CitingNote, Coverage
from searchapp.query.reading import Place
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput, NotFound
from searchapp.sources.read import read_source
from searchapp.sources.results import SourceHit

_RUNBOOKS = 8


def notes_for(ctx: Context, coverage: Coverage, hits: list[SourceHit]) -> list[CitingNote]:
    """Give those of a ranked answer's alert and its runbooks, or else of its first hit."""
    alert = coverage.alert
    runbooks = alert.runbooks if alert else ()
    # The nearest page to an alert with no runbook is about something else.
    if not runbooks and hits and hits[0].citing_notes and (coverage.fit == "likely" or not alert):
        runbooks = [(hits[0].collection, hits[0].source_path, None)]
    return notes_on(ctx, alert.name if alert else None, runbooks)


def notes_on(
    ctx: Context, alert: str | None, runbooks: Iterable[tuple[str, str, int | None]]
) -> list[CitingNote]:
    """Give each once, the newest first. Of a runbook that is one section, only that counts."""
    notes = tagged(ctx, alert) if alert else []
    for name, source_path, line in list(runbooks)[:_RUNBOOKS]:
        with suppress(NotFound, InvalidInput):
            collection, lines = ctx.collection(name), range(0)
            cited = cited_by(ctx, collection, source_path, lines).notes
            if line and cited:
                section = read_source(collection, source_path, Place(line, unit="section"))
                lines = range(section.line_number, section.end_line_number + 1)
                if len(cited) >= limits.CITATIONS:  # Some of this section's may be left out.
                    cited = cited_by(ctx, collection, source_path, lines).notes
            for note in cited:
                # One whose lines are lost may have been about any section.
                if not (line and note.line_number) or note.meets(lines):
                    notes.append(note)
    once = {note.id: note for note in reversed(notes)}
    # Times are given in seconds. Within one, a later note has the higher number.
    return sorted(once.values(), key=lambda n: (n.written_at or "", f"{n.id:>20}"), reverse=True)
