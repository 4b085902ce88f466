"""A Query for Sources and notes, checked once before any layer sees it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from searchapp.query.answers import Suggestion
from searchapp.query.syntax import QUOTED
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.text.matching import LoosePhrase, Phrase

Mode = Literal["ranked", "exact", "regex"]
Freshness = Literal["day", "week", "month", "year"]
SafeSearch = Literal["off", "moderate", "strict"]
# Parsed parameters, by name.
Values = dict[str, Any]

LAYERS = ("sources", "notes", "web")


@dataclass(frozen=True)
class Query:
    text: str
    mode: Mode = "exact"
    ignore_case: bool = True
    whole_word: bool = False

    def __post_init__(self) -> None:
        if not self.text:
            raise InvalidInput("q", "The Query is empty.")
        is_ranked = self.mode == "ranked"
        most = limits.RANKED_QUERY_CHARACTERS if is_ranked else limits.QUERY_CHARACTERS
        if len(self.text) > most:
            message = f"A Query may have at most {most:,} characters with `mode={self.mode}`."
            raise InvalidInput("q", message)
        if not is_ranked and ("\n" in self.text or "\r" in self.text):
            message = "The Query holds a line break, but matches are single lines. Search for one."
            raise InvalidInput("q", message)
        require_text("q", self.text)

    @cached_property
    def phrase(self) -> Phrase:
        return Phrase(re.sub(r"[\r\n]+", " ", self.text), self.ignore_case, self.whole_word)

    def suggestion_when_empty(
        self, is_there_loosely: Callable[[LoosePhrase], bool]
    ) -> Suggestion | None:
        if self.mode == "exact" and is_there_loosely(LoosePhrase(self.phrase)):
            detail = (
                "No line holds this just as typed, but it stands with other accents, quotes, "
                "spacing or line breaks. `mode=ranked` finds it."
            )
            is_quotable = not QUOTED.search(self.text) and '"' not in self.text
            return Suggestion("ranked", detail, f'"{self.text}"' if is_quotable else self.text)
        if self.mode != "exact" or len(self.text.split()) < 2:
            return None
        detail = "No line holds these words just as typed. `mode=ranked` finds them apart."
        return Suggestion("ranked", detail)


@dataclass(frozen=True)
class Paging:
    """`skip` stands in for a cursor, to go back by.

    `tally_seconds` is how long a tally may take. Unlike a `count`, it is given up quietly.
    """

    limit: int = limits.DEFAULT_RESULTS
    cursor: str | None = None
    count: bool = False
    explain: bool = False
    # The margin is for the envelope: coverage, `next` and the Query.
    max_bytes: int = limits.ANSWER_BYTES - 200_000
    skip: int = 0
    tally_seconds: float | None = None


def paging_of(values: Values) -> Paging:
    names = ("limit", "cursor", "count", "explain", "max_bytes")
    return Paging(**{name: values[name] for name in names if name in values})


def require_text(parameter: str, value: str) -> None:
    """Refuse what neither a command line nor a database can carry."""
    if "\0" in value:
        raise InvalidInput(parameter, "A NUL character is not allowed.")
    if re.search("[\ud800-\udfff]", value):
        raise InvalidInput(parameter, "This is not valid Unicode text.")
