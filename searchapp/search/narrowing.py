"""Applying the filters in a Query, such as `in:runbooks`. They only ever narrow."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from searchapp.access.context import Context
from searchapp.collections.files.globs import Globs, escaped
from searchapp.models import FleetNote
from searchapp.notes.filters import NoteScope, has_tag
from searchapp.query.query import Paging
from searchapp.query.syntax import as_filter
from searchapp.query.tree import Filter
from searchapp.runtime.errors import InvalidInput
from searchapp.sources.listing import list_files

_LAYER_OF = {"in": "sources", "path": "sources", "tag": "notes", "status": "notes"}


@dataclass(frozen=True)
class Narrowing:
    """No `collections` means all. `left_out` are the layers in which nothing can pass."""

    collections: Sequence[str] = ()
    globs: Globs = field(default_factory=Globs)
    notes: NoteScope = field(default_factory=NoteScope)
    left_out: frozenset[str] = frozenset()


def names_something(ctx: Context, typed: Filter) -> bool:
    """Go by what the caller may see, so that anything else is the same as what does not exist."""
    if typed.name == "in":
        return any(stored.name == typed.value for stored in ctx.stored_collections)
    if typed.name == "tag":
        return ctx.notes().filter(has_tag(typed.value)).exists()
    if typed.name == "status":
        is_usual = typed.value in FleetNote.Status.values
        return is_usual or ctx.notes().filter(status=typed.value).exists()
    return matches_a_file(ctx, typed.value)


def with_offer(ctx: Context, typed: Filter) -> Filter:
    """Find the collection, tag or status that was meant, among those that the caller may see."""
    names = {"in": [c.name for c in ctx.stored_collections], "status": FleetNote.Status.values}
    if typed.name == "tag":
        lists = ctx.notes().order_by().values_list("tags_folded", flat=True).distinct()
        names["tag"] = list({tag for tags in lists for tag in (tags or "").split(",")})
    near = get_close_matches(typed.value.lower(), names.get(typed.name, []), cutoff=0.7)
    sign = "-" if typed.is_negated else ""
    return typed._replace(meant=sign + as_filter(typed.name, near[0]) if near else "")


def matches_a_file(ctx: Context, glob: str, collections: Sequence[str] = ()) -> bool:
    """Assume that it does if the files cannot be listed now."""
    try:
        globs = Globs([glob])
    except InvalidInput:
        return False
    listed = list_files(ctx.collections(collections), globs, Paging(1))
    return bool(listed.results) or listed.coverage.status == "unavailable"


def of_kinds(given: Narrowing, endings: Sequence[str]) -> Narrowing:
    """Keep to the Sources whose names have one of some endings."""
    if not endings:
        return given
    try:
        return replace(given, globs=Globs([f"*.{escaped(e)}" for e in endings], given.globs))
    except InvalidInput as error:
        raise InvalidInput("kind", str(error)) from None


def narrowed(ctx: Context, given: Narrowing, filters: Sequence[Filter]) -> Narrowing:
    """Several of one kind mean any of them, as parameters do. Tags mean all of them."""

    def values(name: str, *, negated: bool = False) -> list[str]:
        return [f.value for f in filters if (f.name, f.is_negated) == (name, negated)]

    # With only filters for Sources, notes are left out, and the other way round.
    named = {_LAYER_OF[f.name] for f in filters if not f.is_negated}
    left_out = {layer for layer in _LAYER_OF.values() if named and layer not in named}
    collections = given.collections
    if values("in") or values("in", negated=True):
        allowed = [collection.name for collection in ctx.collections(given.collections)]
        wanted = set(values("in") or allowed).difference(values("in", negated=True))
        collections = [name for name in allowed if name in wanted]
        if not collections:
            left_out.add("sources")
    typed, asked = values("status"), given.notes.statuses
    statuses = (
        [status for status in typed if status in asked] if typed and asked else typed or asked
    )
    if typed and not statuses:
        left_out.add("notes")
    patterns = [*values("path"), *(f"!{value}" for value in values("path", negated=True))]
    tags = [*given.notes.tags, *values("tag")]
    return Narrowing(
        collections=collections,
        globs=Globs(patterns, within=given.globs),
        notes=NoteScope(
            statuses, tags, values("status", negated=True), values("tag", negated=True)
        ),
        left_out=frozenset(left_out),
    )
