"""Where a page stands among all the hits of a layer, and the ways on and back."""

from typing import Any, NamedTuple

from searchapp.core.answers import Answer
from searchapp.pages.form import Form
from searchapp.query.query import Paging


class Pager(NamedTuple):
    """`first` and `last` number its hits. They are None after a bare cursor, as the API gives."""

    first: int | None
    last: int | None
    hits: int | None
    documents: int | None
    first_url: str | None
    previous_url: str | None
    next_url: str | None

    @property
    def is_whole(self) -> bool:
        return not (self.first_url or self.next_url)


def pager_of(form: Form, layer: str, answer: Answer[Any], paging: Paging) -> Pager:
    """A cursor goes on where a page ended, whatever has changed since. The way back is by count."""
    is_placed = bool(paging.skip) or not paging.cursor
    last, back = paging.skip + len(answer.results), paging.skip - paging.limit
    first_url = form.url() if paging.skip or paging.cursor else None
    previous_url = form.url(more=layer, skip=back) if back > 0 else first_url
    onward = {"cursor": answer.cursor, "more": layer, "skip": last if is_placed else None}
    return Pager(
        first=paging.skip + 1 if is_placed else None,
        last=last if is_placed else None,
        hits=answer.tally.total() if answer.tally else None,
        documents=len(answer.tally) if answer.tally else None,
        first_url=first_url,
        previous_url=previous_url if paging.skip else None,
        next_url=form.url(**onward) if answer.cursor else None,
    )
