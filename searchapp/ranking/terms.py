"""The terms of a ranked Query, each with the forms in which a document may have it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from searchapp.core.text import Span
from searchapp.engine.interface import AllOf, AnyOf, Condition, Has
from searchapp.engine.substrings import holding
from searchapp.ranking.stop_words import STOP_WORDS
from searchapp.ranking.words import Tie, joint

# Sets of ties, a bit for each.
ANY_TIE = 0xFF
TIED = ANY_TIE ^ 1 << Tie.NONE


class Form(NamedTuple):
    """Keys that follow one another. `ties` has a set for each gap between them.

    `share` is how much of its term's worth it earns. `text` is how a phrase is spelt.
    """

    keys: tuple[str, ...]
    ties: tuple[int, ...] = ()
    share: float = 1
    text: str = ""

    def condition(self) -> Condition:
        """Every document with this form passes. Only its order of words can tell for sure."""
        keys = [
            joint(*pair) if ties & TIED == ties else pair[1]
            for pair, ties in zip(pairwise(("", *self.keys)), (ANY_TIE, *self.ties), strict=True)
        ]
        # A joint says all that its first part would.
        keys = keys[1:] if self.ties and self.ties[0] & TIED == self.ties[0] else keys
        keys = [key for key in keys if key not in STOP_WORDS]
        members: list[Condition] = [Has("words", key) for key in dict.fromkeys(keys)]
        if len(keys) == 1 < len(self.keys) and self.text:
            # "log in" has one word in the index, which by itself would stand for every log.
            members.append(holding(self.text))
        return members[0] if len(members) == 1 else AllOf(members)


@dataclass(frozen=True)
class Term:
    """`place` is where the Query has it. An identifier's presence counts `as_written`."""

    typed: str
    place: Span
    forms: tuple[Form, ...]
    weight: float = 1
    # Whether it makes a pair with the words beside it.
    is_word: bool = True
    as_written: Form | None = None

    @cached_property
    def condition(self) -> Condition:
        members = [form.condition() for form in self.forms]
        return members[0] if len(members) == 1 else AnyOf(members)
