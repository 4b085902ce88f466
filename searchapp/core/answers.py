"""The one shape in which every search and list answers."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, TypeVar

Status = Literal["complete", "partial", "unavailable"]
JSON = dict[str, Any]

OVERLOADED = "overloaded"

_as_text = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode

_PROBLEMS_NAMED = 20
# Matching lines are held whole until they are clipped, so a page of huge ones ends early.
_HELD_CHARACTERS = 32_000_000


class Result(Protocol):
    def as_json(self) -> JSON: ...


R = TypeVar("R", bound=Result)
R_co = TypeVar("R_co", bound=Result, covariant=True)
T = TypeVar("T")


@dataclass(frozen=True)
class Problem:
    reason: str
    detail: str
    collection: str | None = None
    source_path: str | None = None
    provider: str | None = None

    def as_json(self) -> JSON:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass
class Coverage:
    """What was and was not searched, which is what makes an empty answer trustworthy."""

    strategy: str | None
    status: Status = "complete"
    problems: list[Problem] = field(default_factory=list)
    extras: JSON = field(default_factory=dict)

    def missed(self, problem: Problem) -> None:
        """Record that something in scope was not searched."""
        self.status = "partial"
        self.problems.append(problem)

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
        problems = [problem.as_json() for problem in self.named_problems()]
        return {
            "status": self.status,
            "strategy": self.strategy,
            "problems": problems,
        } | self.extras


@dataclass(frozen=True)
class Answer(Generic[R_co]):
    results: list[R_co]
    coverage: Coverage
    cursor: str | None = None
    count: int | None = None


def unavailable(reason: str, detail: str) -> Answer[Any]:
    return Answer([], Coverage(None, "unavailable", [Problem(reason, detail)]))


def fit(results: Iterable[R], max_bytes: int, coverage: Coverage) -> list[R]:
    """Take results while the answer stays under its size limit, and say so if it is reached."""
    taken: list[R] = []
    for result in results:
        max_bytes -= len(_as_text(result.as_json()).encode())
        if max_bytes < 0 and taken:
            detail = "This page stops early at the size limit of an answer. Its cursor goes on."
            coverage.problems.append(Problem("answer_size", detail))
            break
        taken.append(result)
    return taken


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    more: bool
    total: int | None


def take_page(
    items: Iterable[T],
    limit: int,
    *,
    count: bool,
    seen: Callable[[T], bool] | None,
    weigh: Callable[[T], int] = lambda _: 0,
) -> Page[T]:
    """Cut a page from ordered items. `seen` says whether an earlier page gave an item."""
    taken: list[T] = []
    total = held = 0
    more = False
    for item in items:
        total += 1
        if more or (seen and seen(item)):
            continue
        more = len(taken) == limit or held > _HELD_CHARACTERS
        if not more:
            taken.append(item)
            held += weigh(item)
        elif not count:
            break
    return Page(taken, more, total if count or not (more or seen) else None)
