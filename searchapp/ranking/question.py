"""Reading a ranked Query: its terms, its quoted words, and their synonyms."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from searchapp.core import limits
from searchapp.core.errors import InvalidInput
from searchapp.core.text import Phrase, Span, compose, fold
from searchapp.query.query import Query
from searchapp.ranking.words import Token, pieces_of, tokens

_QUOTED = re.compile(r'["“„]([^"“”„]*)["”“]')
# These are as likely to be prose as a name, so their words count too.
_PROSE_COMPOUND = re.compile(
    r"[^\W\d_]+([-\u2010\u2011]+[^\W\d_]+)+|[^\W\d_]+(/[^\W\d_]+)+|\d+[-./:]\d+"
)
_ABBREVIATION = re.compile(r"[a-z](\.[a-z])+")
_LEAST_IDENTIFIER_WEIGHT = 2


class Form(NamedTuple):
    """Keys that must follow one another: all of them words, or all joints."""

    keys: tuple[str, ...]
    of_joints: bool = False

    def pieces(self) -> list[str]:
        """List texts that stand wherever this form does, the longest first."""
        pieces = {piece for key in self.keys for piece in pieces_of(key, is_joint=self.of_joints)}
        return sorted(pieces, key=lambda piece: (-len(piece), piece))


Forms = tuple[Form, ...]


@dataclass(frozen=True)
class Term:
    """`typed` is how the Query wrote it. The first form is its own, and others are synonyms."""

    typed: str
    place: Span
    forms: Forms
    is_identifier: bool = False

    @property
    def is_word(self) -> bool:
        return not self.forms[0].of_joints


@dataclass(frozen=True)
class Question:
    """`terms` are in the Query's order, repeats included."""

    text: str
    whole: Phrase
    required: list[Phrase]
    terms: list[Term]
    synonyms: dict[str, list[str]]

    def unquoted(self) -> str:
        return _QUOTED.sub(r"\1", self.text)

    def weights(self) -> Counter[Forms]:
        return Counter(term.forms for term in self.terms)

    def identifiers(self) -> dict[Forms, int]:
        """Weigh the mere presence of each identifier: as much as all the plain words together."""
        words = sum(term.is_word for term in self.terms)
        weight = max(_LEAST_IDENTIFIER_WEIGHT, words)
        return {term.forms: weight for term in self.terms if term.is_identifier}


def read_question(query: Query, synonym_groups: Sequence[tuple[str, ...]] = ()) -> Question:
    text = compose(query.text)
    quoted = list(dict.fromkeys(part for part in _QUOTED.findall(text) if part.strip()))
    if len(quoted) > limits.QUOTED_PHRASES:
        message = f"A ranked Query may quote at most {limits.QUOTED_PHRASES} phrases."
        raise InvalidInput("q", f"{message} With `mode=exact`, quotes are ordinary characters.")
    required = [replace(query.phrase, text=part) for part in quoted]
    is_one_quote = quoted and _QUOTED.fullmatch(text.strip())
    terms, synonyms = _with_synonyms(text, list(_terms(text)), synonym_groups)
    return Question(text, required[0] if is_one_quote else query.phrase, required, terms, synonyms)


def _terms(text: str) -> Iterator[Term]:
    folded = fold(text)
    for compound in _compounds(folded):
        joints = tuple(token.joint for token in compound if token.joint)
        start = compound[0].joint_start if compound[0].joint else compound[0].start
        end = compound[-1].end
        if _ABBREVIATION.fullmatch(folded, start, end):
            continue
        is_prose = not joints or _PROSE_COMPOUND.fullmatch(folded, start, end)
        for token in compound if is_prose else ():
            if token.key:
                place = token.start, token.end
                yield Term(text[token.start : token.end], place, (Form((token.key,)),))
        if joints and not (is_prose and not any(token.key for token in compound)):
            yield Term(text[start:end], (start, end), (Form(joints, True),), not is_prose)


def _compounds(folded: str) -> list[list[Token]]:
    compounds: list[list[Token]] = []
    for token in tokens(folded):
        if compounds and token.goes_on(compounds[-1][-1]):
            compounds[-1].append(token)
        else:
            compounds.append([token])
    return compounds


def _with_synonyms(
    text: str, terms: list[Term], groups: Sequence[tuple[str, ...]]
) -> tuple[list[Term], dict[str, list[str]]]:
    """Let each term of a group's member also match the group's other members."""
    applied: dict[str, list[str]] = {}
    for group in groups:
        members = {member: form for member in group if (form := _form_of(member))}
        for own in dict.fromkeys(members.values()):
            others = {member: form for member, form in members.items() if form != own}
            for indexes in _places_of(own, terms) if others else ():
                typed = text[terms[indexes[0]].place[0] : terms[indexes[-1]].place[1]]
                applied[typed] = list(dict.fromkeys([*applied.get(typed, []), *others]))
                for index in indexes:
                    forms = tuple(dict.fromkeys([*terms[index].forms, *others.values()]))
                    terms[index] = replace(terms[index], forms=forms)
    return terms, applied


def _places_of(form: Form, terms: list[Term]) -> list[list[int]]:
    if form.of_joints:
        return [[index] for index, term in enumerate(terms) if term.forms[0] == form]
    words = [index for index, term in enumerate(terms) if term.is_word]
    runs = (words[start : start + len(form.keys)] for start in range(len(words)))
    return [run for run in runs if tuple(terms[i].forms[0].keys[0] for i in run) == form.keys]


@lru_cache(maxsize=10_000)
def _form_of(member: str) -> Form | None:
    terms = list(_terms(compose(member)))
    found = list(tokens(fold(member)))
    keys = tuple(token.key for token in found if token.key)
    if terms and not terms[-1].is_word and (len(terms) == 1 or len(keys) < 2):
        return terms[-1].forms[0]
    # Without its stop word, "log in" would stand for every log.
    return Form(keys) if len(keys) >= min(max(len(found), 1), 2) else None


def can_be_sought(member: str) -> bool:
    """Tell whether enough of a synonym is left without its stop words and punctuation."""
    return _form_of(member) is not None
