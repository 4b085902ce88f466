"""Restricted collections that lie in the folder of another. The restriction wins."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from django.db.models import Q

from searchapp.core.text import split_lines
from searchapp.models import SourceCollection
from searchapp.models.prepared import Prepared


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
        standing_at[identity(outer.root)].append(outer)
    standing_at.pop(None, None)
    for inner in restricted.values():
        names = os.path.realpath(inner.root).rstrip("/").split("/")
        for depth in range(1, len(names) + 1):
            folder = os.fsencode("/".join(names[depth:]))
            for outer in standing_at.get(identity("/".join(names[:depth]) + "/"), ()):
                # Two groups may each be given the same folder.
                if folder or outer.pk not in restricted:
                    yield Nested(outer, inner, folder)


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
