"""Restricted collections that lie in the folder of another. The restriction wins."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from django.db.models import Q

from searchapp.core.text import split_lines
from searchapp.models import SourceCollection
from searchapp.models.prepared import Prepared
from searchapp.services.pulls import clone_of
from searchapp.sources.git.remotes import address_of


class Nested(NamedTuple):
    """`folder` is where `inner` stands in `outer`. It is empty if they share their root."""

    outer: SourceCollection
    inner: SourceCollection
    folder: bytes

    @property
    def is_withheld(self) -> bool:
        """Excluding more from the same root is a deliberate way to open a part of it."""
        own = set(split_lines(self.outer.exclude)) - set(split_lines(self.inner.exclude))
        return bool(self.folder) or not any(line.strip() and line[0] not in "#!" for line in own)


def restricted_inside(outers: Sequence[SourceCollection]) -> Iterator[Nested]:
    """Look at the disk each time, since a symlink in a root can be flipped at any moment."""
    restricted = {inner.pk: inner for inner in _restricted().rows()}
    identity, standing_at = cache(_identity), defaultdict(list)
    for outer in outers if restricted else ():
        standing_at[next(_folders_around(outer, identity))[0]].append(outer)
    standing_at.pop(None, None)
    for inner in restricted.values():
        for around, folder in _folders_around(inner, identity):
            for outer in standing_at.get(around, ()):
                # Two groups may each be given the same folder, or another branch of it.
                if folder or (outer.pk not in restricted and _may_share_a_branch(outer, inner)):
                    yield Nested(outer, inner, folder)


def _folders_around(
    stored: SourceCollection, identity: Callable[[str], Hashable]
) -> Iterator[tuple[Hashable, bytes]]:
    """Give a collection's own folder and then each above it, with the way down from there."""
    address = address_of(stored.url) if stored.url else None
    path = f"/{stored.folder}" if address else os.path.realpath(stored.root)
    names = path.rstrip("/").split("/")
    for depth in range(len(names), 0, -1):
        above = "/".join(names[:depth]) + "/"
        around = (address.repository, above) if address else identity(above)
        yield around, os.fsencode("/".join(names[depth:]))


def _may_share_a_branch(one: SourceCollection, other: SourceCollection) -> bool:
    if one.branch == other.branch:
        return True
    branches = {each.branch or clone_of(each).state().branch for each in (one, other)}
    return len(branches) == 1 or "" in branches


@cache
def _restricted() -> Prepared[SourceCollection]:
    restricted = Q(restricted=True) | Q(groups__isnull=False)
    return Prepared(SourceCollection.objects.filter(restricted).distinct())


def _identity(folder: str) -> tuple[int, int] | None:
    """Unlike a path, this also knows a folder that is mounted twice."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino
