"""What all parts of one request share. A door builds it, and everything below takes it."""

from collections.abc import Sequence
from typing import Any

from django.utils.functional import cached_property

from searchapp.access.callers import Caller, collections_query
from searchapp.access.collections import as_collections, named_among
from searchapp.access.nesting import Nesting, closed_places
from searchapp.collections.collection import Collection
from searchapp.models import SourceCollection
from searchapp.models.note import NoteQuerySet
from searchapp.models.prepared import Prepared, rows_together
from searchapp.models.synonyms import members_of, synonyms_query
from searchapp.notes.clearance import Clearance
from searchapp.notes.coverage import Mirror, mirror_query
from searchapp.query.paging import search_deadline
from searchapp.runtime.errors import InvalidInput, NotFound


class Context:
    """Each fact is loaded when it is first used, and kept. Never reuse one for another request."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.deadline = search_deadline()
        self._loaded: dict[Prepared[Any], list[Any]] = {}

    def load_for_a_search(self) -> None:
        """Get in one statement what a search of all layers is sure to ask for."""
        queries: list[Prepared[Any]] = [collections_query(), synonyms_query(), mirror_query()]
        rows = rows_together(queries, user=self.caller.user_id)
        self._loaded = dict(zip(queries, rows, strict=True))

    @cached_property
    def stored_collections(self) -> list[SourceCollection]:
        """The rows of the collections that the caller may read."""
        return [stored for stored in self._all_collections if self.caller.may_see(stored)]

    @cached_property
    def searchable(self) -> list[Collection]:
        """Each leaves out the restricted collections inside it, so a search is the same for all."""
        return as_collections(self._nesting)

    @cached_property
    def readable(self) -> list[Collection]:
        """Each keeps what the caller may read inside it, so a Citation works for all who may."""
        if not self._nesting.nested:
            return self.searchable
        return as_collections(self._nesting, allowed=set(self.stored_collections))

    def collections(self, names: Sequence[str] = ()) -> list[Collection]:
        """For searching: those named, or else all."""
        return named_among(self.searchable, names)

    def collection(self, name: str) -> Collection:
        """For reading."""
        try:
            return named_among(self.readable, [name])[0]
        except InvalidInput as error:
            raise NotFound(str(error)) from None

    @cached_property
    def clearance(self) -> Clearance:
        caller = self.caller
        if caller.sees_everything:
            return Clearance(sees_drafts=True)
        every = self._all_collections
        if every and not any(c.is_restricted or c.any_restriction_removed for c in every):
            return Clearance(sees_drafts=caller.is_known)
        return Clearance(
            sees_drafts=caller.is_known,
            user=caller.user_id,
            collections=[collection.name for collection in self.readable],
            closed_places=closed_places(self.readable),
        )

    def notes(self) -> NoteQuerySet:
        return self.clearance.notes()

    @cached_property
    def synonyms(self) -> list[tuple[str, ...]]:
        return [members_of(words) for (words,) in self._rows(synonyms_query())]

    @cached_property
    def mirror(self) -> Mirror:
        return Mirror.of(self._rows(mirror_query()))

    def _rows(self, query: Prepared[Any]) -> list[Any]:
        return self._loaded[query] if self._loaded else query.rows(user=self.caller.user_id)

    @cached_property
    def _all_collections(self) -> list[SourceCollection]:
        return self._rows(collections_query())

    @cached_property
    def _nesting(self) -> Nesting:
        return Nesting(self.stored_collections, self._all_collections)
