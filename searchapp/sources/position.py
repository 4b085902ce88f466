"""A place in the order of collection, path and line, and the cursor that names it."""

from typing import NamedTuple, Self

from searchapp.core import cursors
from searchapp.sources.files import paths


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


def start_in(collection: str, after: Position | None) -> bytes | None:
    """Give the ordered path at which to go on in a collection, or None if it has been passed."""
    if after is None or collection > after.collection:
        return b""
    return after.ordered_path if collection == after.collection else None
