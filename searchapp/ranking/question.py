"""Reading a ranked Query: its terms, its quoted words, and their synonyms."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from searchapp.core import limits
from searchapp.core.errors import InvalidInput
from searchapp.core.text import Phrase, compose
from searchapp.query.query import Query
from searchapp.ranking.terms import ANY_TIE, TIED, Form, Term
from searchapp.ranking.words import Tie, compounds, key_of, names_in

_QUOTED = re.compile(r'["“„]([^"“”„]*)["”“]')
# These are as likely to be prose as a name, so their words count too.
_PROSE_COMPOUND = re.compile(
    r"[^\W\d_]+([-\u2010\u2011]+[^\W\d_]+)+|[^\W\d_]+(/[^\W\d_]+)+|\d+[-./:]\d+"
)
_ABBREVIATION = re.compile(r"[a-z](\.[a-z])+")
# A synonym counts for less than the word that was typed.
_SYNONYM = 0.7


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
    for name in names_in(text):
        parts, wholes = [part for compound in name for part in compound.parts], name[0].wholes
        start, end = min(token.start for token in (*parts, *wholes)), parts[-1].end
        typed = text[start:end]
        if _ABBREVIATION.fullmatch(typed.lower()):
            continue
        if parts[-1].tie is Tie.UNSPACED:
            for first, second in pairwise(parts):
                place, form = (first.start, second.end), Form((first.key, second.key), (TIED,))
                yield Term(text[slice(*place)], place, (form,), is_word=False)
            continue
        flag = next((whole for whole in wholes if not whole.word), None)
        is_prose = not flag and (len(parts) == 1 or _PROSE_COMPOUND.fullmatch(typed))
        for part in parts if is_prose else ():
            if not part.is_stop_word:
                yield Term(
                    text[part.start : part.end], (part.start, part.end), (Form((part.key,)),)
                )
        if flag and len(parts) == 1:
            yield Term(typed, (start, end), (Form((flag.key,)),), 1, False, Form((flag.key,)))
        elif len(parts) > 1 and not all(part.is_stop_word for part in parts):
            tokens = [token for compound in name[:-1] for token in compound.tokens()]
            tokens += name[-1].parts if len(name[-1].parts) > 1 else name[-1].tokens()
            written = Form(tuple(t.key for t in tokens), tuple(1 << t.tie for t in tokens[1:]))
            forms = written, Form((key_of("".join(part.word for part in parts)),))
            yield Term(typed, (start, end), forms, 1, False, None if is_prose else written)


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
    words = [index for index, term in enumerate(terms) if term.is_word]
    runs = (words[start : start + len(form.keys)] for start in range(len(words)))
    return [run for run in runs if tuple(terms[i].forms[0].keys[0] for i in run) == form.keys] + [
        [n] for n, term in enumerate(terms) if not term.is_word and term.forms[0].keys == form.keys
    ]


@lru_cache(maxsize=10_000)
def _form_of(member: str) -> Form | None:
    parts = [part for compound in compounds(compose(member)) for part in compound.parts]
    kept = [part for part in parts if not part.is_stop_word or any(p.tie for p in parts)]
    ties = tuple(TIED if part.tie else ANY_TIE for part in kept[1:])
    # Without its stop word, "log in" would stand for every log.
    is_enough = len(kept) >= min(max(len(parts), 1), 2)
    return Form(tuple(part.key for part in kept), ties, _SYNONYM) if is_enough else None


def can_be_sought(member: str) -> bool:
    """Tell whether enough of a synonym is left without its stop words and punctuation."""
    return _form_of(member) is not None
