"""Which Citations of Sources that are gone now belong to another Source."""

import os
import time
from collections.abc import Hashable
from contextlib import suppress
from urllib.parse import unquote_to_bytes

from searchapp.access.callers import OPERATOR
from searchapp.access.context import Context
from searchapp.citations.verdicts import verify_all
from searchapp.collections.collection import Collection
from searchapp.collections.files.paths import to_source_path
from searchapp.collections.files.rule import folders_above
from searchapp.collections.git.repository import locate
from searchapp.collections.git.running import GitError
from searchapp.collections.git.tracing import Tracers
from searchapp.models import Reference
from searchapp.runtime import limits
from searchapp.runtime.errors import NotFound, OutOfTime
from searchapp.sources.read import first_lines
from searchapp.sources.results import Reading
from searchapp.text.citation import Citation
from searchapp.text.claims import Claim

_SECONDS = 1.0
# For what leaves no mark on the new Source: a later note that cites the old path, for one.
_CACHE_SECONDS = 30
_CLUE_CHARACTERS = 200

_cache: dict[Hashable, "_Orphans"] = {}


def inherited(collection: Collection, paths: list[bytes]) -> dict[Citation, bytes]:
    """Give each such Citation with the one of the `paths` that now has its lines.

    A rename changes the file or a folder above it, so the record is read again only after that.
    """
    key = collection.name, collection.root, collection.withheld
    orphans, changed_at = _cache.get(key), _last_change(collection, paths)
    if not orphans or changed_at > orphans.changed_at or time.monotonic() > orphans.expires_at:
        orphans = _cache[key] = _Orphans(collection, changed_at, orphans)
    deadline = time.monotonic() + _SECONDS
    return {c: path for path in paths for c in orphans.now_in(collection, path, deadline)}


def _last_change(collection: Collection, paths: list[bytes]) -> int:
    above = {folder for path in paths for folder in folders_above(path)}
    watched, latest = [*map(collection.full_path, {b"", *above, *paths})], 0
    if not collection.clone and (checkout := locate(collection)):
        watched.append(os.fsencode(checkout.git_folder))
    for path in watched:
        with suppress(OSError):
            latest = max(latest, os.stat(path).st_ctime_ns)
    return latest


class _Orphans:
    """The Citations of one collection whose Source is gone. They are the same for all callers."""

    def __init__(self, collection: Collection, changed_at: int, earlier: "_Orphans | None") -> None:
        self.changed_at: int = max(changed_at, earlier.changed_at if earlier else 0)
        self.expires_at = time.monotonic() + _CACHE_SECONDS
        self._by_source: dict[bytes, list[Citation]] = {}
        self._claims = _orphaned(collection)
        # Where git says that each path went. One that it cannot follow stands for itself.
        self._renamed: dict[bytes, bytes] = dict(earlier._renamed) if earlier else {}
        if earlier and changed_at > earlier.changed_at:
            self._renamed = {
                old: new for old, new in self._renamed.items() if _exists(collection, new)
            }
        gone = {citation.path for citation in self._claims.values()}
        with suppress(GitError, OutOfTime), Tracers(time.monotonic() + _SECONDS) as tracers:
            for path in sorted(gone - self._renamed.keys()):
                fate = (tracer := tracers.of(collection, path)) and tracer.fate(path)
                self._renamed[path] = fate.path if fate else path

    def now_in(self, collection: Collection, path: bytes, deadline: float) -> list[Citation]:
        if path in self._by_source or not self._claims:
            return self._by_source.get(path, [])
        found, lost, name, text = [], [], to_source_path(path), ""
        for claim, cited in self._claims.items():
            if (renamed := self._renamed.get(cited.path, cited.path)) == cited.path:
                lost += [claim] if claim.quote else []
            elif renamed == path:
                found.append(cited)
        if lost:
            with suppress(NotFound):
                text = "\n".join(first_lines(collection, name, limits.HISTORY_FILE_BYTES))
        likely = [c for c in lost if (clue := _clue(c.quote)) and clue in text][: limits.CITATIONS]
        for claim, verdict in verify_all(Context(OPERATOR), likely, deadline)[0].items():
            if isinstance(verdict.current, Reading) and verdict.current.source_path == name:
                found.append(self._claims[claim])
        if time.monotonic() < deadline:
            self._by_source[path] = found
        return found


def _orphaned(collection: Collection) -> dict[Claim, Citation]:
    if collection.root_fault():
        return {}
    references = Reference.objects.filter(collection=collection.name)
    places = references.values_list("place", flat=True).distinct()
    paths = {place: unquote_to_bytes(place.partition("/")[2]) for place in places}
    gone = {place for place, path in paths.items() if not _exists(collection, path)}
    if not gone:
        return {}
    rows = references.in_force().values_list("place", "citation", "quote").iterator()
    return {Claim(c, quote): Citation.parse(c) for place, c, quote in rows if place in gone}


def _exists(collection: Collection, path: bytes) -> bool:
    return os.path.exists(collection.full_path(path))


def _clue(block: str) -> str:
    """Give the longest line that it quotes."""
    lines = (line.strip("> \t\r") for line in block.split("\n")[:-1])
    return max(lines, key=len, default="")[:_CLUE_CHARACTERS]
