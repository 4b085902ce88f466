"""Restricted collections whose files another collection holds too. The restriction wins."""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from django.db.models.expressions import RawSQL

from searchapp.access.callers import collections_with_access
from searchapp.collections.collection import Collection, real_folder
from searchapp.collections.files.rule import SourceRule, folders_above
from searchapp.collections.git.checkouts import RepositoryFolder, marks_of, marks_of_checkout
from searchapp.collections.git.remotes import address_of
from searchapp.collections.git.repository import locate
from searchapp.collections.pulls import clone_of, root_commit_of
from searchapp.models import Reference, SourceCollection
from searchapp.models.reference import place_of

# A place without the name of its file.
_FOLDER = RawSQL("rtrim(place, replace(place, '/', ''))", [])


class Nested(NamedTuple):
    """`folder` is where `inner` stands in `outer`. It is empty if that is all of `outer`."""

    outer: SourceCollection
    inner: SourceCollection
    folder: bytes


class _Copy(NamedTuple):
    """`place` is the URL or the checkout through which a collection has its repository."""

    place: Hashable
    folder: RepositoryFolder


_Rows = Sequence[SourceCollection]
_Copies = dict[SourceCollection, _Copy | None]


class Nesting:
    """Where restricted collections stand inside `outers`.

    Make one for each request, since a symlink in a root can be flipped at any moment.
    """

    def __init__(self, outers: _Rows, every: _Rows | None = None) -> None:
        self.outers, every = outers, collections_with_access() if every is None else every
        self._copies = {stored: _copy_of(stored) for stored in every if stored.is_restricted}
        self._repositories = frozenset(copy.folder for copy in self._copies.values() if copy)
        self.nested: dict[SourceCollection, list[Nested]] = {}
        for nested in (*_by_place(outers, self._copies), *_by_repository(outers, self._copies)):
            # Two groups may each be given the same files.
            if nested.folder or nested.outer not in self._copies:
                self.nested.setdefault(nested.outer, []).append(nested)

    def withheld(
        self, outer: SourceCollection, allowed: Container[SourceCollection]
    ) -> tuple[frozenset[bytes], frozenset[RepositoryFolder]]:
        """Give folders, and repositories for the deeper checkouts that only a walk comes across."""
        inside = self.nested.get(outer, ())
        folders = frozenset(nested.folder for nested in inside if nested.inner not in allowed)
        copies = (self._copies[nested.inner] for nested in inside if nested.inner in allowed)
        deeper = self._repositories - {copy.folder for copy in copies if copy}
        return folders, frozenset() if outer.url else deeper


def _by_place(outers: _Rows, restricted: _Copies) -> Iterator[Nested]:
    """Within one folder or URL, naming a folder inside or another branch opens that on purpose."""
    identity, standing_at = cache(_identity), defaultdict(list)
    for outer in outers if restricted else ():
        standing_at[next(_folders_around(outer, identity))[0]].append(outer)
    standing_at.pop(None, None)
    for inner in restricted:
        for around, folder in _folders_around(inner, identity):
            for outer in standing_at.get(around, ()):
                if folder or _may_share_a_branch(outer, inner):
                    yield Nested(outer, inner, folder)


def _by_repository(outers: _Rows, restricted: _Copies) -> Iterator[Nested]:
    """Whoever adds another copy may not know what it is, so no part or branch of it opens."""
    copies = {inner: copy for inner, copy in restricted.items() if copy}
    for outer in outers if copies else ():
        if outer_copy := _copy_of(outer):
            for inner, copy in copies.items():
                folder = copy.folder.within(outer_copy.folder)
                if folder is not None and copy.place != outer_copy.place:
                    yield Nested(outer, inner, folder)


def _copy_of(stored: SourceCollection) -> _Copy | None:
    if address := address_of(stored.url):
        marks = marks_of(stored.root_commit or root_commit_of(clone_of(stored)), stored.url)
        folder = os.fsencode(stored.folder and f"{stored.folder}/")
        return _Copy(address.repository, RepositoryFolder(marks, folder))
    if checkout := locate(Collection(stored.name, Path(stored.root))):
        marks = marks_of_checkout(checkout.git_folder)
        return _Copy(_identity(str(checkout.git_folder)), RepositoryFolder(marks, checkout.inner))
    return None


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
    branches = {stored.branch or clone_of(stored).state().branch for stored in (one, other)}
    return len(branches) == 1 or "" in branches


def _identity(folder: str) -> tuple[int, int] | None:
    """Unlike a path, this also knows a folder that is mounted twice."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def closed_places(outers: Sequence[Collection], unsaved: Iterable[str] = ()) -> set[str]:
    """Give what each starts with. Only cited paths are tried for symlinks and deeper checkouts."""
    closed, rules = set(), {}
    for outer in outers:
        closed |= {place_of(outer.name, folder and folder + b"/") for folder in outer.withheld}
        if outer.withheld_repositories or (outer.withheld and outer.follow_symlinks):
            rules[outer.name] = SourceRule(replace(outer, follow_symlinks=False))
    if not rules:
        return closed
    has_links = any(outer.follow_symlinks for outer in outers if outer.name in rules)
    cited = Reference.objects.filter(collection__in=rules)
    stored = cited.values_list("place" if has_links else _FOLDER, flat=True).distinct()
    for name, _, rest in (place.partition("/") for place in {*stored, *unsaved}):
        path = unquote_to_bytes(rest)
        if name in rules and b"\0" not in path and b".." not in path.split(b"/"):
            starts = [*(folder + b"/" for folder in folders_above(path)), path]
            rule = rules[name]
            is_closed = partial(_leads_to_withheld, rule) if has_links else rule.is_withheld
            if start := next(filter(is_closed, starts), None):
                closed.add(place_of(name, start))
    return closed


def _leads_to_withheld(rule: SourceRule, path: bytes) -> bool:
    real = os.path.realpath(rule.collection.full_path(path))
    root = real_folder(rule.collection.root)
    return rule.is_withheld(real.removeprefix(root) if real.startswith(root) else path)
