"""What an engine has to do: keep versions of documents, and find them by their terms."""

import string
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from searchapp.runtime import limits

Field = Literal["grams", "words", "spellings", "labels"]
# A path has NUL between its folders here, which sorts it folder by folder.
Place = tuple[str, bytes]

# Lucene's `prefix_length`: a second edit is only looked for after this many letters.
FIXED_LETTERS = 2
_FREQUENCIES_REMEMBERED = 2_000
_SCOPES_REMEMBERED = 20


class IndexFault(Exception):
    """The index cannot answer now, so the caller does without it."""


class EngineUnavailable(IndexFault):
    """The service that holds the index has failed. The message is fit for any caller."""


class IndexNotWritten(RuntimeError):
    """The message is for an operator."""


def key_of(place: Place) -> bytes:
    return place[0].encode() + b"\0" + place[1]


def place_of(key: bytes) -> Place:
    collection, _, path = key.partition(b"\0")
    return collection.decode(), path


@dataclass(frozen=True, eq=False)
class Document:
    """One version. The terms of each field are separated by spaces.

    `words` lists them by impact: a whole number that says how much a word matters here.
    """

    place: Place
    version: int
    length: int
    grams: str
    words: dict[int, str]
    spellings: str
    labels: str
    stored: bytes

    @property
    def tie(self) -> int:
        return zlib.crc32(self.place[1])

    def load(self) -> tuple[Place, bytes]:
        return self.place, self.stored

    @cached_property
    def impacts(self) -> dict[str, int]:
        return {word: impact for impact, words in self.words.items() for word in words.split()}


class Has(NamedTuple):
    field: Field
    term: str


@dataclass(frozen=True)
class AllOf:
    """With no members, every document passes."""

    members: Sequence["Condition"] = ()


@dataclass(frozen=True)
class AnyOf:
    members: Sequence["Condition"]


@dataclass(frozen=True)
class Not:
    member: "Condition"


Condition = Has | AllOf | AnyOf | Not
EVERYTHING = AllOf()


class Points(NamedTuple):
    """What a document earns by a condition. For a single word, this is times its impact."""

    condition: Condition
    points: int


# A document earns the most that any member of a clause gives it, summed over the clauses. Whole
# numbers and no statistics, so the sum depends on the document alone, in any engine.
Clauses = Sequence[Sequence[Points]]


class Match(NamedTuple):
    """Sorts best first. `tie` is a hash of the path, which orders equals whatever their history."""

    minus_points: int
    tie: int
    version: int
    load: Callable[[], tuple[Place, bytes]]


class Searcher(ABC):
    """Some documents, which do not change. Any method may raise IndexFault."""

    def __init__(self) -> None:
        self._frequencies: dict[Condition, int] = {}

    @abstractmethod
    def totals(self) -> tuple[int, int]:
        """Count the documents, and add up their lengths."""

    @abstractmethod
    def count(self, condition: Condition) -> int: ...

    def counts(self, conditions: Sequence[Condition]) -> list[int]:
        """An engine on another host does this in one request."""
        return [self.count(condition) for condition in conditions]

    def frequency(self, term: Condition) -> int:
        """Count the documents that have a term, and remember it. Members must be tuples."""
        count = self._frequencies.get(term)
        return self.frequencies([term])[0] if count is None else count

    def frequencies(self, terms: Sequence[Condition]) -> list[int]:
        if len(self._frequencies) >= _FREQUENCIES_REMEMBERED:
            self._frequencies = {}
        known = self._frequencies
        if new := [term for term in dict.fromkeys(terms) if term not in known]:
            known.update(zip(new, self.counts(new), strict=True))
        return [known[term] for term in terms]

    @abstractmethod
    def in_order(
        self, condition: Condition, start: Place | None = None, stop: Place | None = None
    ) -> Iterator[Place]:
        """Give lazily the documents that pass, from `start` on and before `stop`."""

    def places(self, condition: Condition) -> Iterator[Place]:
        """Give lazily all the documents that pass, in whichever order is cheapest."""
        return self.in_order(condition)

    @abstractmethod
    def best(self, condition: Condition, clauses: Clauses, *, scoring: bool) -> Iterator[Match]:
        """Give lazily the documents that pass. With `scoring`, only those that earn points."""

    @abstractmethod
    def starting_with(self, field: Field, prefix: str) -> dict[str, int]:
        """Count the documents that have each term with a prefix, in any field but `words`."""

    def near(self, word: str, edits: int) -> dict[str, tuple[int, int]]:
        """Give the spellings within some edits of a word, each with its distance and count."""
        known = self.perhaps_near(word, edits)
        close = process.extract(
            word, list(known), scorer=OSA.distance, score_cutoff=edits, limit=None
        )
        return {spelling: (distance, known[spelling]) for spelling, distance, _ in close}

    def perhaps_near(self, word: str, edits: int) -> dict[str, int]:
        """Count at least the spellings that are near. The count of any other may be too low."""
        known = self.starting_with("spellings", word[:FIXED_LETTERS])
        for edited in edited_at_the_start(word):
            if edited not in known and (count := self.count(Has("spellings", edited))):
                known[edited] = count
        return known


def edited_at_the_start(word: str) -> Iterator[str]:
    for at in range(FIXED_LETTERS):
        head, tail = word[:at], word[at:]
        yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
        for letter in sorted({*string.ascii_lowercase, *word}):
            yield from (head + letter + tail, head + letter + tail[1:])


class View(ABC):
    """The index as one commit left it."""

    collections: Collection[str]
    # Whether dropped versions take up so much room that all should be written anew.
    is_bloated: bool

    def __init__(self) -> None:
        self._searchers: dict[object, Searcher] = {}

    @abstractmethod
    def versions(self, collection: str) -> set[int]: ...

    def is_untidy(self, collection: str) -> bool:
        """Tell whether searches would gain by a write to a collection, even of nothing."""
        return False

    def searcher(self, collections: Collection[str], without: Collection[int] = ()) -> Searcher:
        """Nothing outside the collections, or among the versions left out, shows in any way."""
        key = frozenset(collections), frozenset(without)
        if not (searcher := self._searchers.get(key)):
            if len(self._searchers) >= _SCOPES_REMEMBERED:
                self._searchers.clear()
            searcher = self._searchers[key] = self._within(*key)
        return searcher

    @abstractmethod
    def _within(self, collections: Collection[str], without: Collection[int]) -> Searcher: ...


class Writer(ABC):
    @abstractmethod
    def add(self, document: Document) -> None: ...

    @abstractmethod
    def drop(self, collection: str, versions: Iterable[int]) -> None:
        """Drop what was added before this call."""

    @abstractmethod
    def start_anew(self, collection: str) -> None:
        """Drop all of a collection, and whatever damage it has."""

    @abstractmethod
    def commit(self) -> None:
        """Show all that was done to later views, each collection at once."""


class Engine(ABC):
    # Of an index that other hosts write too: its name among them, and why some of it is missing.
    shared_name: str | None = None
    trouble: str | None = None
    # Whether what is missing has been away for too long to wait for it.
    has_lost_shards = False

    @abstractmethod
    def view(self) -> View:
        """Give the same object until there is a new commit. This may raise IndexFault."""

    def refresh(self) -> None:  # noqa: B027
        """Have the next view show what other processes have committed by now."""

    @abstractmethod
    def writer(self) -> AbstractContextManager[tuple[View, Writer]]:
        """Replace an index that is missing or damaged by an empty one, and commit at the end.

        The caller holds the write lock. This may raise IndexNotWritten.
        """

    @abstractmethod
    def size(self) -> int:
        """Give the bytes that the index takes up."""


@dataclass
class TimeBudget:
    """How long one search may wait for an engine on another host, over all its requests."""

    # The rest of a search's time is for a scan. That only adds to the load on a busy host, so an
    # engine that keeps answering gets most of the time.
    seconds: float = field(default_factory=lambda: limits.SEARCH_SECONDS * 3 / 4)
    # Once a request has failed, the search does without the engine, so that its parts agree.
    failure: str | None = None


_current: ContextVar[TimeBudget] = ContextVar("time_budget")


@contextmanager
def one_search() -> Iterator[None]:
    token = _current.set(TimeBudget())
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def waiting() -> Iterator[TimeBudget]:
    """Outside a search, each request has the budget of a whole one."""
    budget, started = _current.get(TimeBudget()), time.monotonic()
    try:
        yield budget
    finally:
        budget.seconds -= time.monotonic() - started
