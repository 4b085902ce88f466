"""The notes whose cited lines are no longer as they were."""

import time
from collections import defaultdict
from collections.abc import Iterator

from searchapp.access.context import Context
from searchapp.citations.claims import Quote
from searchapp.citations.results import ChangedNote, Verdict
from searchapp.citations.targets import still_in_place
from searchapp.citations.verdicts import verify_all
from searchapp.models.reference import MENTIONS, ReferenceQuerySet
from searchapp.notes.search import row_id_in
from searchapp.query.answers import Answer, Coverage
from searchapp.query.paging import encode_cursor, search_deadline
from searchapp.query.parameters import Choice, Parameters, Text
from searchapp.runtime.batching import batched
from searchapp.text.citation import Citation
from searchapp.text.claims import Claim

_CURSOR = "changed notes"
_NOTES_OF_A_PAGE = 50
_NOTES_OF_A_BATCH = 25
# No new batch is begun after this.
_SECONDS_OF_A_PAGE = 2.0
# Only thousands of lines that moved take so long to pass over, and a proxy would give up.
_SECONDS_OF_AN_EMPTY_PAGE = 20.0
_NOTES_SIFTED = 2_000


class ChangedNotesParameters(Parameters):
    notes = Choice(
        ["changed", "moved"], help_text="`moved` also lists notes whose lines only moved."
    )
    cursor = Text(required=False, help_text="The `cursor` of the last answer.")


def changed_notes(ctx: Context, notes: str, cursor: str | None = None) -> Answer[ChangedNote]:
    """A page ends when it is full, or has some notes and its time is up."""
    started, clearance = time.monotonic(), ctx.clearance
    references = clearance.references().exclude(collection__in=MENTIONS)
    if cursor:
        references = references.filter(note__lt=row_id_in(cursor, _CURSOR))
    # To the others, a collection that is restricted is the same as one that was removed.
    if not ctx.caller.sees_everything:
        references = references.filter(collection__in=["", *(c.name for c in ctx.readable)])
    unlisted = ["unchanged"] if notes == "moved" else ["unchanged", "moved"]
    coverage, listed, verdicts = Coverage(None), [], dict[Claim, Verdict]()
    for batch, has_more in _batches(ctx, references):
        new = [claim for claims in batch.values() for claim in claims if claim not in verdicts]
        judged, missed = verify_all(ctx, new, search_deadline())
        verdicts |= judged
        coverage.missed_too(missed)
        doubts = {
            row: doubtful
            for row, claims in batch.items()
            if (doubtful := [verdicts[c] for c in claims if verdicts[c].state not in unlisted])
        }
        for note in clearance.notes().filter(id__in=doubts).without_derived().order_by("-id"):
            url = note.get_absolute_url()
            listed.append(ChangedNote(note.key, note.subject, note.status, url, doubts[note.id]))
        allowed = _SECONDS_OF_A_PAGE if listed else _SECONDS_OF_AN_EMPTY_PAGE
        if has_more and (len(listed) >= _NOTES_OF_A_PAGE or time.monotonic() > started + allowed):
            return Answer(listed, coverage, encode_cursor(_CURSOR, min(batch)))
    return Answer(listed, coverage, count=None if cursor else len(listed))


def _batches(
    ctx: Context, references: ReferenceQuerySet
) -> Iterator[tuple[dict[int, list[Claim]], bool]]:
    """Give the claims that need a verdict by note, newest first, and whether more notes follow."""
    rows = list(references.order_by("-note_id").values_list("note", flat=True).distinct())
    for sifted in batched(rows, _NOTES_SIFTED):
        in_range = references.filter(note__lte=sifted[0], note__gte=sifted[-1])
        values = in_range.order_by("-note_id", "id").values_list("note", "citation", "quote")
        claims = [(row, Claim(text, quote), Citation.parse(text)) for row, text, quote in values]
        unmoved = still_in_place(ctx, (cited for _, _, cited in claims), search_deadline())
        suspects = defaultdict(list)
        for row, claim, cited in claims:
            if cited not in unmoved or (claim.quote and not Quote.of(claim.quote, cited).is_proven):
                suspects[row].append(claim)
        # The last note is always given, for the cursor.
        suspects.setdefault(sifted[-1], [])
        for batch in map(dict, batched(suspects.items(), _NOTES_OF_A_BATCH)):
            yield batch, min(batch) > rows[-1]
