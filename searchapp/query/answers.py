"""The one shape in which every search and list answers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import cache
from typing import Any, Generic, Literal, TypeVar, get_args

Status = Literal["complete", "partial", "unavailable"]
Fit = Literal["sure", "likely", "none"]
Why = Literal["claimed", "linked", "named", "titled", "exact", "mentioned", "words", "rule"]
LinkState = Literal["ok", "dead", "dead_anchor", "outside"]
JSON = dict[str, Any]

OVERLOADED = "overloaded"

_PROBLEMS_NAMED = 20


class _Absent(Enum):
    ABSENT = "absent"

    def __bool__(self) -> Literal[False]:
        return False


Absent = Literal[_Absent.ABSENT]
ABSENT: Absent = _Absent.ABSENT
# The metadata of a field that is not for callers. pydantic reads it too.
INTERNAL = {"exclude": True}


class Record:
    """A dataclass whose fields are its JSON, and give its schema too.

    A field whose default is None is left out while it is None. One that can be either left out
    or null has the default ABSENT.
    """

    def as_json(self) -> JSON:
        optional, internal, nested = _layout(type(self))  # type: ignore[arg-type]
        data = vars(self).copy()
        for name in nested:
            data[name] = _plain(data[name])
        for name, default in optional:
            if data[name] is default:
                del data[name]
        for name in internal:
            data.pop(name, None)
        return data


@cache
def _layout(record: Any) -> tuple[list[tuple[str, Any]], list[str], list[str]]:
    return (
        [(f.name, f.default) for f in fields(record) if f.default in (None, ABSENT)],
        [f.name for f in fields(record) if f.metadata == INTERNAL],
        [f.name for f in fields(record) if _holds_records(f.type)],
    )


def _holds_records(hint: Any) -> bool:
    is_record = isinstance(hint, TypeVar) or hasattr(hint, "as_json")
    return is_record or any(map(_holds_records, get_args(hint)))


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [record.as_json() for record in value]
    return value and value.as_json()


R = TypeVar("R", bound=Record)
R_co = TypeVar("R_co", bound=Record, covariant=True)


@dataclass(kw_only=True)
class Rank(Record):
    """Why a hit stands where it does. Only a ranked one has a score."""

    match: Literal["exact", "words"] = "exact"
    score: float | None = None
    heading: str | None = None
    why: Why | None = None
    explain: dict[str, float] | None = None

    @property
    def is_ranked(self) -> bool:
        return self.score is not None


@dataclass(frozen=True)
class Problem(Record):
    reason: str
    detail: str
    collection: str | None = None
    source_path: str | None = None
    provider: str | None = None
    url: str | None = None


@dataclass(frozen=True)
class Suggestion(Record):
    """`query` is given where the text stands with other typography, and finds it."""

    mode: str
    detail: str
    query: str | None = None


@dataclass
class ReadAs(Record):
    """How a ranked Query was read. `detail` tells a person what was not taken as typed."""

    detail: str
    paste: bool
    terms: list[str]
    required: list[str] | None = None
    either: list[list[str]] | None = None
    excluded: list[str] | None = None
    filters: list[str] | None = None
    ignored: list[str] | None = None
    corrected: dict[str, str] | None = None
    completed: dict[str, list[str]] | None = None


@dataclass(frozen=True)
class Link(Record):
    collection: str
    source_path: str
    line_number: int
    url: str


@dataclass
class AlertReport(Record):
    """`rule` is where it is defined, and `link` what that or the paste gives as its runbook."""

    name: str | None
    rule: Link | None
    link: str | None
    link_state: LinkState | None
    # The collection and path of each runbook, and the line of its section if it is only that.
    runbooks: Sequence[tuple[str, str, int | None]] = field(default=(), metadata=INTERNAL)
    is_linked_by_rule: bool = field(default=False, metadata=INTERNAL)


@dataclass(frozen=True, kw_only=True)
class CitingNote(Record):
    """One Citation in a note. The lines are where it points now, or null if that is not known.

    A note that only has a link or an alert's tag has no `citation`, and is `linked` or `tagged`.
    """

    id: int | str
    subject: str | None
    status: str | None
    excerpt: str
    written_at: str | None
    url: str
    citation: str | None
    state: str
    line_number: int | None
    end_line_number: int | None
    may_be_twin: bool | None = None
    body: str | None = None

    def meets(self, lines: range) -> bool:
        first, last = self.line_number, self.end_line_number
        return bool(first and last and first < lines.stop and lines.start <= last)

    @property
    def lines(self) -> str:
        first, last = self.line_number, self.end_line_number
        return f"line {first}" if first == last else f"lines {first}-{last}"


@dataclass
class Coverage(Record):
    """What was and was not searched, which is what makes an empty answer trustworthy."""

    strategy: str | None
    status: Status = "complete"
    problems: list[Problem] = field(default_factory=list)
    synced_at: str | Absent | None = ABSENT
    indexed_at: str | None = None
    # Null where nothing that was searched fits, but something was not searched.
    fit: Fit | Absent | None = ABSENT
    fit_sentences: list[str] | None = None
    alert: AlertReport | None = None
    # The newest notes that belong to the alert, or else to the first hit.
    notes: list[CitingNote] | None = None
    exact_match: bool | None = None
    missing_terms: list[str] | None = None
    outside_filter: list[str] | None = None
    read_as: ReadAs | None = None
    synonyms: dict[str, list[str]] | None = None
    did_you_mean: str | Absent | None = ABSENT
    skipped: dict[str, int] | Absent | None = ABSENT
    suggestion: Suggestion | None = None
    corrected_query: str | None = None
    sent_query: str | None = None

    def missed(self, problem: Problem) -> None:
        """Record that something in scope was not searched."""
        self.status = "partial"
        if self.fit == "none":
            self.fit = None
        self.problems.append(problem)

    def missed_too(self, other: "Coverage") -> None:
        for problem in other.problems:
            if problem not in self.problems:
                self.missed(problem)

    def missed_deadline(self, detail: str, collection: str | None = None) -> None:
        if not self.has("deadline"):
            self.missed(Problem("deadline", detail, collection))

    def has(self, reason: str) -> bool:
        return any(problem.reason == reason for problem in self.problems)

    def named_problems(self) -> list[Problem]:
        unnamed = len(self.problems) - _PROBLEMS_NAMED
        if unnamed <= 1:
            return self.problems
        # The last problem is the one that ended the search, so it is always named.
        rest = Problem("more", f"{unnamed} more problems are not listed.")
        return [*self.problems[: _PROBLEMS_NAMED - 1], rest, self.problems[-1]]

    def as_json(self) -> JSON:
        named = replace(self, problems=self.named_problems()) if self.problems else self
        return {"status": self.status} | Record.as_json(named)


@dataclass(frozen=True)
class Answer(Generic[R_co]):
    """`tally` counts the hits of all pages by document: a Source's place, or a note's row.

    `cursor_after` gives the cursor of a page that ends after so many of the results.
    """

    results: list[R_co]
    coverage: Coverage
    cursor: str | None = None
    count: int | None = None
    tally: Counter[Any] | None = field(default=None, compare=False)
    cursor_after: Callable[[int], str] | None = field(default=None, compare=False)


def unavailable(reason: str, detail: str) -> Answer[Any]:
    return Answer([], Coverage(None, "unavailable", [Problem(reason, detail)]))
