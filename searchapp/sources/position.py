"""A place in the order of collection, path and line, and the cursor that names it."""

from bisect import bisect_left
from typing import NamedTuple, Self

from searchapp import cursors
from searchapp.sources import paths


class Position(NamedTuple):
    collection: str
    ordered_path: bytes
    line_number: int

    @classmethod
    def of(cls, collection: str, path: bytes, line_number: int = 0) -> Self:
        return cls(collection, paths.order(path), line_number)

    @classmethod
    def from_cursor(cls, kind: str, cursor: str | None) -> Self | None:
        if cursor is None:
            return None
        collection, path, line_number = cursors.decode(cursor, kind, str, str, int)
        try:
            return cls.of(collection, path.encode(errors="surrogateescape"), line_number)
        except UnicodeEncodeError:
            raise cursors.invalid() from None

    def cursor(self, kind: str) -> str:
        path = self.ordered_path.replace(b"\0", b"/").decode(errors="surrogateescape")
        return cursors.encode(kind, self.collection, path, self.line_number)

    def rest_of(self, collection: str, ordered: list[bytes]) -> list[bytes]:
        """Drop the paths of a collection that come before this place."""
        if collection != self.collection:
            return ordered
        return ordered[bisect_left(ordered, self.ordered_path, key=paths.order) :]
