"""What the Sources layer answers with, and the order in which it does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple, Self, cast

from searchapp.collections.documents.texts import Location, described
from searchapp.collections.files import paths
from searchapp.collections.git.repository import Commit
from searchapp.collections.urls import VIEWER_PAGE_LINES, original_url, viewer_url
from searchapp.formats.registry import may_be_document
from searchapp.markup.structure import Role
from searchapp.query.answers import ABSENT, INTERNAL, Absent, CitingNote, Link, Rank, Record
from searchapp.query.paging import decode_cursor, encode_cursor, invalid_cursor
from searchapp.text.citation import line_anchor
from searchapp.text.matching import Span


@dataclass(kw_only=True)
class Evidence(Record):
    """Lines of a Source as written. A clipped `text` starts at `column` of its first line."""

    collection: str
    source_path: str
    line_number: int
    end_line_number: int
    text: str
    clipped: bool
    column: int | None = None
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    citation: str | None
    url: str = ""
    page: int | None = None
    sheet: str | None = None
    row: int | None = None
    slide: int | None = None
    cell: int | None = None
    ocr: bool | None = None
    original_url: str | None = None
    # How many notes cite this Source, on any of its lines.
    citing_notes: int | None = None
    # What a reading's Citation covers, if that is more than `text`.
    widened_text: str = field(default="", metadata=INTERNAL)

    def __post_init__(self) -> None:
        if self.url:
            return
        viewer, place = viewer_url(self.collection, self.source_path), ""
        if self.column and self.column > 1:
            place = f"?line={self.line_number}&column={self.column}"
        elif self.line_number > VIEWER_PAGE_LINES:
            place = f"?line={self.line_number}"
        anchor = line_anchor(self.line_number, self.end_line_number) if self.citation else ""
        self.url = viewer + place + anchor
        if may_be_document(self.source_path.encode(errors="replace")):
            page = f"#page={self.page}" if self.page else ""
            self.original_url = original_url(self.collection, self.source_path) + page
        if not self.clipped:
            self.column = None

    @property
    def location(self) -> str:
        """Say where in a document it stands."""
        known = {name: getattr(self, name) for name in Location.__annotations__}
        return described(cast(Location, {name: at for name, at in known.items() if at}))


@dataclass(kw_only=True)
class SourceHit(Rank, Evidence):
    citation: str
    spans: list[Span]
    # Only of a ranked hit: the title of its Source, or else the file's name.
    title: str | None = None
    # The paths of its older or untranslated copies, the most current first.
    copies: list[str] | None = None
    visible_text: bool | None = None
    # For the visible text of an HTML page, the raw line on which each of its lines starts.
    raw_lines: list[int] | None = None
    # And what each is, which the raw lines do not tell.
    roles: Sequence[Role] = field(default=(), metadata=INTERNAL)
    # Its Source's entry in the Catalog, as stored, where ranking has loaded that anyway.
    entry: bytes = field(default=b"", metadata=INTERNAL)

    @property
    def numbers(self) -> Sequence[int]:
        return self.raw_lines or range(self.line_number, self.end_line_number + 1)


@dataclass(kw_only=True)
class About(Record):
    """Each is left out unless it was asked for, and null where it is not known."""

    last_changed: Commit | Absent | None = ABSENT
    edit_url: str | Absent | None = ABSENT
    owner: str | Absent | None = ABSENT
    review_by: str | Absent | None = ABSENT
    linked_from: list[Link] | Absent | None = ABSENT
    cited_by: list[CitingNote] | None = None

    @property
    def is_overdue(self) -> bool:
        return bool(self.review_by and self.review_by < datetime.now(UTC).date().isoformat())


@dataclass(kw_only=True)
class Reading(About, Evidence):
    """`go_on` holds the parameters of the read that continues one which reached a limit."""

    heading: str | None = None
    outer_line: int | Absent | None = ABSENT
    next: str | None
    go_on: dict[str, int] | None = None
    # Where a Citation was read whose lines have moved or changed.
    warning: str | None = None

    def numbered_lines(self) -> list[str]:
        """Give the text and its context as "14: text", ending a clipped line with an ellipsis."""
        text = self.text + ("…" if self.go_on and "column" in self.go_on else "")
        lines = [*self.before, *text.split("\n"), *self.after]
        return [f"{n}: {line}" for n, line in enumerate(lines, self.line_number - len(self.before))]


@dataclass(frozen=True)
class ListedFile(Record):
    """Only what is not a Source has a `reason`, and a `part` of one that was not read."""

    collection: str
    source_path: str
    kind: Literal["file", "folder", "part"] | None = None
    reason: str | None = None
    detail: str | None = None
    original_url: str | None = None

    @property
    def is_folder(self) -> bool:
        return self.kind == "folder"

    @property
    def name(self) -> str:
        return self.source_path.rpartition("/")[2] + ("/" if self.is_folder else "")

    @property
    def url(self) -> str:
        return viewer_url(self.collection, self.source_path) + ("/" if self.is_folder else "")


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
        collection, path, line_number = decode_cursor(cursor, kind, str, str, int)
        try:
            return cls.of(collection, path.encode(errors="surrogateescape"), line_number)
        except UnicodeEncodeError:
            raise invalid_cursor() from None

    def cursor(self, kind: str) -> str:
        path = paths.from_order(self.ordered_path).decode(errors="surrogateescape")
        return encode_cursor(kind, self.collection, path, self.line_number)
