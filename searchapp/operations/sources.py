"""Listing the collections and Sources that a caller may see, and reading what they name."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic_core import to_json

from searchapp.access.context import Context
from searchapp.citations.cited_by import cited_by, count_citing_notes
from searchapp.citations.verdicts import verify
from searchapp.collections.collection import Collection
from searchapp.collections.files.globs import Globs
from searchapp.collections.git.clones import CloneState
from searchapp.collections.git.repository import as_date
from searchapp.models import SourceCollection
from searchapp.notes.read import NoteReading, read_note
from searchapp.notes.store import find_note
from searchapp.query.answers import Answer, Coverage, Record
from searchapp.query.paging import fit
from searchapp.query.query import Values, paging_of
from searchapp.query.reading import Place
from searchapp.runtime.errors import InvalidInput, NotFound
from searchapp.sources.about import about_source
from searchapp.sources.listing import list_files
from searchapp.sources.read import is_source, read_source
from searchapp.sources.results import ListedFile, Reading
from searchapp.text.claims import Claim

# However long the text is, the notes get this much of an answer.
_LEAST_BYTES_OF_NOTES = 2_000
_END_OF_A_CITATION = re.compile(r"#L[\dL-]+@\w+\s*$|\?cited=\d")
_WITH_A_LINE = re.compile(r"(.+?)(?<!^note):(\d{1,9})(?::.*)?")


@dataclass(frozen=True)
class ListedCollection(Record):
    """The root is left out: where a folder lives is no business of those who search it."""

    name: str
    description: str
    available: bool
    # These are null for a folder, and tell of this host's clone.
    revision: str | None
    pulled_at: str | None
    pull_error: str | None


def list_collections(ctx: Context) -> Answer[ListedCollection]:
    listed = [*map(listed_collection, ctx.stored_collections, ctx.searchable)]
    return Answer(listed, Coverage(None), count=len(listed))


def listed_collection(stored: SourceCollection, collection: Collection) -> ListedCollection:
    state = collection.clone.state() if collection.clone else CloneState()
    return ListedCollection(
        stored.name,
        stored.description,
        available=not collection.root_fault(),
        revision=state.revision or None,
        pulled_at=as_date(state.pulled_at) if state.pulled_at else None,
        pull_error=state.error or None,
    )


def files_for(ctx: Context, values: Values) -> Answer[ListedFile]:
    globs, paging = Globs(values["glob"]), paging_of(values)
    collections = ctx.collections(values["collection"])
    return list_files(collections, globs, paging, skipped=values["skipped"])


def read_for(
    ctx: Context, collection: str, path: str, *, about: bool = False, **where: Any
) -> Reading:
    place, holder = Place(**where), ctx.collection(collection)
    reading = read_source(holder, path, place)
    if not about:
        count_citing_notes(ctx, [holder], [reading])
        return reading
    reading = replace(reading, **vars(about_source(holder, path)))
    lines = range(reading.line_number, reading.end_line_number + 1)
    notes, total = cited_by(ctx, holder, path, lines)
    room = max(place.max_bytes - len(to_json(reading.as_json())), _LEAST_BYTES_OF_NOTES)
    return replace(reading, cited_by=fit(notes, room, Coverage(None)), citing_notes=total or None)


def read_named(ctx: Context, path: str, **values: Any) -> Reading | NoteReading:
    """Lines that `values` name overrule those of `path`."""
    has_lines = values.keys() & {"line", "start", "end"}
    if numbered := _WITH_A_LINE.fullmatch(path):
        # A name may really end so.
        with suppress(NotFound, InvalidInput):
            return _read(ctx, path, **values)
        path = numbered[1]
        if not has_lines and int(numbered[2]):
            values["line"] = int(numbered[2])
    elif _END_OF_A_CITATION.search(path):
        verdict = verify(ctx, [Claim(path)]).results[0]
        if not (now := verdict.current):
            raise NotFound(" ".join([verdict.detail, *(verdict.candidates or ())]))
        if not has_lines and values.keys() & {"unit", "context"}:
            values["line"] = max(now.line_number, 1)
        elif not has_lines:
            values |= {"start": now.line_number, "end": now.end_line_number}
        if isinstance(now, Reading):
            path, values["relative_first"] = f"{now.collection}/{now.source_path}", False
        else:
            path = f"note:{now.id}"
        reading = _read(ctx, path, **values)
        warning = f"The Citation is `{verdict.state}`. {verdict.detail}"
        return reading if verdict.state == "unchanged" else replace(reading, warning=warning)
    return _read(ctx, path, **values)


def _read(
    ctx: Context, path: str, *, about: bool, relative_first: bool = False, **where: Any
) -> Reading | NoteReading:
    if not path.startswith("note:"):
        return read_for(ctx, *_source_named(ctx, path, relative_first), about=about, **where)
    # Line 0, the subject, is no line of a Place.
    place = Place(**{name: value for name, value in where.items() if value or name == "context"})
    start, end = where.get("start"), where.get("end")
    if place.line and place.unit == "line":
        start, end = max(place.line - place.context_lines, 0), place.line + place.context_lines
    note = find_note(ctx.notes(), path.removeprefix("note:"))
    return read_note(note, start, end, place.column, place.max_bytes)


def _source_named(ctx: Context, path: str, relative_first: bool) -> tuple[str, str]:
    """Find the one collection that holds a path, which may start with the collection's name."""
    start, _, rest = path.partition("/")
    relative = [(collection, path) for collection in ctx.searchable]
    printed = [(c, rest) for c in ctx.readable if c.name == start and rest]
    for places in (relative, printed) if relative_first else (printed, relative):
        if found := [(c.name, inside) for c, inside in places if is_source(c, inside)]:
            if len(found) == 1:
                return found[0]
            names = ", ".join(name for name, _ in found)
            raise InvalidInput("collection", f"Several hold this path. Name one: {names}.")
    if len(only := printed or relative) != 1:
        raise NotFound(f"No collection has a Source {path}.")
    # Reading the path says why it is not a Source.
    return only[0][0].name, only[0][1]
