"""The notes that cite a Source or link to it, each at the place where its lines stand now."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from django.db.models import Q
from django.db.models.functions import Left

from searchapp.access.context import Context
from searchapp.catalog.entry import Entry
from searchapp.citations.renames import inherited
from searchapp.citations.results import Verdict
from searchapp.citations.targets import still_in_place
from searchapp.citations.verdicts import verify_all
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.lines import shortened
from searchapp.collections.git.repository import as_date
from searchapp.engine.interface import IndexFault
from searchapp.models import Reference
from searchapp.models.note import KEY_FIELDS
from searchapp.models.reference import (
    ALERT,
    LINK,
    ReferenceQuerySet,
    alert_place,
    link_place,
    place_of,
)
from searchapp.query.answers import CitingNote
from searchapp.query.paging import check_time
from searchapp.runtime import limits
from searchapp.runtime.errors import OutOfTime
from searchapp.sources.entries import entries_of, resolver_of
from searchapp.sources.read import open_source
from searchapp.sources.results import Evidence, Reading, SourceHit
from searchapp.text.citation import Citation, digest_of

_SECONDS = 1.5
_SECONDS_TO_CHOOSE = 0.75
_SUBJECT_CHARACTERS = 200
_URLS_FOLLOWED = 100
_NOTE_FIELDS = (*KEY_FIELDS, "status", "date_created", "date_updated")


class CitedBy(NamedTuple):
    """`total` counts notes, also those past the limit. A note is listed for each Citation."""

    notes: list[CitingNote]
    total: int


def count_citing_notes(
    ctx: Context, collections: Iterable[Collection], found: Sequence[Evidence]
) -> None:
    """Give hits or readings their `citing_notes`."""
    places, moved, linking = dict[tuple[str, str], str](), dict[Citation, str](), set[str]()
    for collection in collections:
        if names := {hit.source_path for hit in found if hit.collection == collection.name}:
            files = {name: paths.from_source_path(collection.root, name) for name in names}
            for name, path in files.items():
                places[collection.name, name] = place_of(collection.name, path)
            for citation, path in inherited(collection, [*files.values()]).items():
                moved[citation] = place_of(collection.name, path)
            linking.update(map(link_place, names))
            # Looking up every hit's `slug` would slow each search.
            if found[0].collection == collection.name:
                linking.update(map(link_place, _addresses_of(collection, found[0])))
    if not places:
        return
    former = {place_of(citation.collection or "", citation.path) for citation in moved}
    now_at = {str(citation): place for citation, place in moved.items()}
    sought = {*places.values(), *former, *linking}
    counts = ctx.clearance.count_notes_citing(sought, now_at)
    linking &= counts.keys()
    if linking and (linked := _links(ctx, linking)):
        now_at |= {url: place for url, (place, _) in linked.items()}
        counts = ctx.clearance.count_notes_citing(sought, now_at)
    for hit in found:
        hit.citing_notes = counts.get(places[hit.collection, hit.source_path])


def cited_by(ctx: Context, collection: Collection, source_path: str, near: range) -> CitedBy:
    """The caller may read the Source. Notes on the lines `near` come first, and else the newest."""
    path = paths.from_source_path(collection.root, source_path)
    source_path = paths.to_source_path(path)
    here, heirs = place_of(collection.name, path), inherited(collection, [path])
    places = {here, *(place_of(collection.name, citation.path) for citation in heirs)}
    cites = Q(collection=collection.name, place__in=places)
    cites &= Q(place=here) | Q(citation__in=[*map(str, heirs)])
    addresses = entries_of([(collection, source_path)])[0].front_matter.addresses
    may_link = Q(collection=LINK, place__in=set(map(link_place, [source_path, *addresses])))
    # A note may quote the same lines twice.
    by_note: dict[tuple[int, str], Reference] = {}
    for ref in _with_notes(ctx).filter(cites | may_link):
        by_note.setdefault((ref.note_id, ref.citation), ref)
    chosen = [ref for ref in by_note.values() if ref.collection != LINK]
    citing = {ref.note_id for ref in chosen}
    links = [ref for ref in by_note.values() if ref.note_id not in citing]
    led_to = _resolved(ctx, [ref.citation for ref in links])
    links = [ref for ref in links if ref.citation in led_to and led_to[ref.citation][0] == here]
    if len(chosen) > limits.CITATIONS:
        chosen = _most_wanted(ctx, collection, source_path, chosen, near)
    verdicts, _ = verify_all(ctx, [ref.claim for ref in chosen], time.monotonic() + _SECONDS)
    notes = [_citing_note(ref, verdicts[ref.claim], source_path) for ref in chosen]
    notes += [_note(ref, "linked", led_to[ref.citation][1]) for ref in links[: limits.CITATIONS]]
    notes.sort(key=lambda note: not note.meets(near))
    return CitedBy(notes, len(citing.union(ref.note_id for ref in links)))


def tagged(ctx: Context, name: str, kind: str = ALERT) -> list[CitingNote]:
    """Give the newest notes whose tag names an alert."""
    references = _with_notes(ctx).filter(collection=kind, place=alert_place(name, kind))
    return [_note(reference, "tagged") for reference in references[: limits.CITATIONS]]


def _with_notes(ctx: Context) -> ReferenceQuerySet:
    return (
        ctx.clearance.references()
        .select_related("note")
        .only("collection", "citation", "quote", "remark", *(f"note__{n}" for n in _NOTE_FIELDS))
        .annotate(subject=Left("note__subject", _SUBJECT_CHARACTERS + 1))
        .order_by("-note__date_created", "-note_id", "id")
    )


def _addresses_of(collection: Collection, found: Evidence) -> Sequence[str]:
    """A ranked hit has its entry at hand. An exact one is not worth asking the Catalog for."""
    if not isinstance(found, SourceHit):
        return entries_of([(collection, found.source_path)])[0].front_matter.addresses
    return Entry.for_a_result(found.entry).front_matter.addresses if found.entry else ()


def _links(ctx: Context, places: set[str]) -> dict[str, tuple[str, int | None]]:
    links = ctx.clearance.references().filter(collection=LINK, place__in=places).order_by("-id")
    return _resolved(ctx, [*links.values_list("citation", flat=True)[:_URLS_FOLLOWED]])


def _resolved(ctx: Context, urls: list[str]) -> dict[str, tuple[str, int | None]]:
    """Give the place and line that each URL leads to, of those that lead to a Source."""
    led_to: dict[str, tuple[str, int | None]] = {}
    with suppress(IndexFault):
        resolver = resolver_of(ctx.searchable)
        for url in islice(dict.fromkeys(urls), _URLS_FOLLOWED):
            if place := (found := resolver.resolve(url)).place:
                led_to[url] = place_of(place[0], paths.from_order(place[1])), found.line
    return led_to


def _most_wanted(
    ctx: Context, collection: Collection, source_path: str, every: list[Reference], near: range
) -> list[Reference]:
    """Choose by where the lines are now. Each Citation gets a note before any gets a second."""
    deadline = time.monotonic() + _SECONDS_TO_CHOOSE
    cited = {text: Citation.parse(text) for text in {ref.citation for ref in every}}
    unmoved = still_in_place(ctx, cited.values(), deadline)
    is_near = {text: _meets(near, c.first, c.last) for text, c in cited.items() if c in unmoved}
    lengths = {c.length for c in cited.values() if c not in unmoved}
    runs = _runs_around(collection, source_path, near, lengths, deadline)
    is_near = {text: runs[c.digest] for text, c in cited.items() if c.digest in runs} | is_near
    # Following lines is slow, so those that were cited closest go first.
    lost = {ref.citation: ref.claim for ref in every if ref.citation not in is_near}
    closest = sorted(lost.values(), key=lambda c: abs(cited[c.citation].first - near.start))
    for claim, verdict in verify_all(ctx, closest[: limits.CITATIONS], deadline)[0].items():
        now = verdict.current if verdict.holds or verdict.is_followed else None
        is_near[claim.citation] = bool(now and _meets(near, now.line_number, now.end_line_number))
    turns, order = Counter[str](), {}
    for ref in every:
        turns[ref.citation] += 1
        order[ref] = not is_near.get(ref.citation), turns[ref.citation]
    return sorted(every, key=order.__getitem__)[: limits.CITATIONS]


def _meets(lines: range, first: int, last: int) -> bool:
    return first < lines.stop and lines.start <= last


def _runs_around(
    collection: Collection, source_path: str, near: range, lengths: set[int], deadline: float
) -> dict[str, bool]:
    """Give the digest of each run of so many lines, and whether one with it meets `near`."""
    runs, top = dict[str, bool](), max(near.start - limits.CITED_LINES, 1)
    with suppress(OutOfTime), open_source(collection, source_path) as (_, reader):
        reader.skip_to(top)
        lines = list(islice(reader.rest(limits.READ_BYTES), near.stop + limits.CITED_LINES - top))
        for length in sorted(lengths):
            for at in range(len(lines) - length + 1):
                check_time(deadline)
                digest = digest_of(lines[at : at + length])
                runs[digest] = runs.get(digest) or _meets(near, top + at, top + at + length - 1)
    return runs


def _citing_note(reference: Reference, verdict: Verdict, source_path: str) -> CitingNote:
    now, first, last = verdict.current, None, None
    is_here = isinstance(now, Reading) and now.source_path == source_path
    if now and is_here and (verdict.state != "changed" or verdict.is_followed):
        first, cited = now.line_number, Citation.parse(reference.citation)
        last = now.end_line_number if verdict.is_followed else cited.at(first).last
    note = _note(reference, verdict.state, first)
    return replace(
        note, citation=reference.citation, end_line_number=last, may_be_twin=verdict.may_be_twin
    )


def _note(reference: Reference, state: str, line: int | None = None) -> CitingNote:
    note, subject = reference.note, vars(reference)["subject"]
    written = note.date_updated or note.date_created
    return CitingNote(
        id=note.key,
        subject=subject and shortened(subject, _SUBJECT_CHARACTERS),
        status=note.status,
        excerpt=reference.remark,
        written_at=as_date(written.timestamp()) if written else None,
        url=note.get_absolute_url(),
        citation=None,
        state=state,
        line_number=line,
        end_line_number=line,
    )
