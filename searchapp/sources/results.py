"""What the Sources layer answers with, and the order in which it does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import quote

from searchapp.core import cursors
from searchapp.core.answers import JSON
from searchapp.core.citation import line_anchor
from searchapp.core.text import Span
from searchapp.ranking.results import Rank
from searchapp.sources.files import paths
from searchapp.sources.files.skips import Skip

# The viewer shows this many lines a page, and a fragment never reaches the server.
VIEWER_PAGE_LINES = 2_000


@lru_cache(maxsize=256)
def viewer_url(collection: str, source_path: str) -> str:
    return f"/sources/{quote(collection)}/{quote(source_path)}"


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Lines of a Source as written. `column` is where `text` starts in its first line."""

    collection: str
    source_path: str
    line_number: int
    end_line_number: int
    text: str
    clipped: bool
    citation: str | None
    column: int = 1
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    page: int | None = None

    @property
    def url(self) -> str:
        place = ""
        if self.column > 1:
            place = f"?line={self.line_number}&column={self.column}"
        elif self.line_number > VIEWER_PAGE_LINES:
            place = f"?line={self.line_number}"
        anchor = line_anchor(self.line_number, self.end_line_number) if self.citation else ""
        return viewer_url(self.collection, self.source_path) + place + anchor

    @property
    def original_url(self) -> str | None:
        if not self.page and not self.source_path.lower().endswith(".docx"):
            return None
        page = f"#page={self.page}" if self.page else ""
        return f"{viewer_url(self.collection, self.source_path)}?view=original{page}"

    def as_json(self) -> JSON:
        return {
            "collection": self.collection,
            "source_path": self.source_path,
            "line_number": self.line_number,
            "end_line_number": self.end_line_number,
            "text": self.text,
            "clipped": self.clipped,
            **({"column": self.column} if self.clipped else {}),
            "before": self.before,
            "after": self.after,
            "citation": self.citation,
            "url": self.url,
            **({"page": self.page} if self.page else {}),
            **({"original_url": self.original_url} if self.original_url else {}),
        }


@dataclass(frozen=True, kw_only=True)
class SourceHit(Evidence):
    spans: list[Span]
    rank: Rank | None = None
    # For the visible text of an HTML page, the raw line on which each of its lines starts.
    raw_lines: list[int] | None = None

    @property
    def numbers(self) -> Sequence[int]:
        return self.raw_lines or range(self.line_number, self.end_line_number + 1)

    def as_json(self) -> JSON:
        rank = self.rank.as_json() if self.rank else {"match": "exact"}
        visible = {"visible_text": True} if self.raw_lines else {}
        return super().as_json() | {"spans": self.spans} | rank | visible


@dataclass(frozen=True, kw_only=True)
class Reading(Evidence):
    """`go_on` holds the parameters of the read that continues one which reached a limit."""

    go_on: dict[str, int] | None = None
    heading: str | None = None
    outer_line: int | None = None

    def as_json(self) -> JSON:
        section = {"heading": self.heading, "outer_line": self.outer_line}
        return super().as_json() | ({} if self.heading is None else section)

    def numbered_lines(self) -> list[str]:
        """Give the text and its context as "14: text", ending a clipped line with an ellipsis."""
        text = self.text + ("…" if self.go_on and "column" in self.go_on else "")
        lines = [*self.before, *text.split("\n"), *self.after]
        return [f"{n}: {line}" for n, line in enumerate(lines, self.line_number - len(self.before))]


@dataclass(frozen=True)
class ListedFile:
    collection: str
    source_path: str
    skip: Skip | None = None
    is_folder: bool = False

    @property
    def name(self) -> str:
        return self.source_path.rpartition("/")[2] + "/" * self.is_folder

    @property
    def url(self) -> str:
        return viewer_url(self.collection, self.source_path) + "/" * self.is_folder

    def as_json(self) -> JSON:
        listed = {"collection": self.collection, "source_path": self.source_path}
        if self.skip is None:
            return listed
        kind = "folder" if self.is_folder else "file"
        return listed | {"kind": kind, "reason": self.skip.value, "detail": self.skip.detail}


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
