"""Making terms of a Query's words, with every way in which the same name may be written."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, pairwise

from searchapp.engine.interface import Has
from searchapp.ranking.presence import stands_in
from searchapp.ranking.terms import APART, TIED, Form, Kind, Term
from searchapp.ranking.vocabulary import Vocabulary
from searchapp.ranking.weights import SHARES
from searchapp.ranking.words import PARTICLES, VAGUE_WORDS, Compound, Tie, Token, key_of, names_in
from searchapp.text.matching import Span

# These are as likely to be prose as a name.
_PROSE_COMPOUND = re.compile(
    r"[^\W\d_]+([-\u2010\u2011]+[^\W\d_]+)+|[^\W\d_]+(/[^\W\d_]+)+|\d+[-./:]\d+"
)
_ABBREVIATION = re.compile(r"[a-z](\.[a-z])+")
_LETTERS_THEN_DIGITS = re.compile(r"([a-z]+)(\d+)")
# A version and a code in hexadecimal are the same with and without these prefixes.
_PREFIXED = re.compile(r"v?(\d+(?:\.\d+){1,2})|(?:0x)?((?=[a-f]*\d)[\da-f]{8})")
# `nf_conntrack` is about conntrack, which counts as a name, and as both of its words.
_PREFIX_AND_WORD = re.compile(r"[a-z]{1,2}_[a-z]{6,}")
_NEXT_WORD = re.compile(r" +(\w+)")
_LAST_PARTICLE = re.compile(rf"(?<!\w)({'|'.join(sorted(PARTICLES))}) $", re.IGNORECASE)
# In a code such as DEP-1042, a word this short says no more than the digits do.
_LETTERS_OF_A_CODE = 4
_PARTS_OF_A_NAME = 24
_SHORT_HALVES = {"up", *PARTICLES}
_LONGEST_SPLIT = 16

# The first and the last token of a term.
_Found = tuple[Token, Token, Kind, tuple[Form, ...]]


def terms_in(text: str, place: Span, weight: float = 1) -> Iterator[Term]:
    """A name comes after its parts."""
    offset, piece = place[0], text[slice(*place)]
    for name in names_in(piece):
        for first, last, kind, forms in _of_a_name(piece, name):
            typed, span = piece[first.start : last.end], (offset + first.start, offset + last.end)
            if found := _PREFIXED.fullmatch(typed.lower()):
                bare, prefix = (found[1], "v") if found[1] else (found[2], "0x")
                keys = (prefix + bare if bare == found[0] else bare).split(".")
                forms += (Form(tuple(keys), (1 << Tie.DOT,) * (len(keys) - 1)),)
            share = SHARES["part"] if kind in (Kind.PART, Kind.COMPOUND) else 1
            share *= 2 if kind is Kind.WORD and first.tie is Tie.UNDERSCORE else 1
            share *= SHARES["vague"] if typed.lower() in VAGUE_WORDS else 1
            # A setting may well have another value in the runbook.
            yield Term(typed, span, forms, kind, weight * share, is_optional="=" in typed)


def _of_a_name(text: str, name: list[Compound]) -> Iterator[_Found]:
    first, last = name[0].parts[0], name[-1].parts[-1]
    typed = text[first.start : last.end]
    is_prose = text[first.start - 1 : first.start] != "/" and _PROSE_COMPOUND.fullmatch(typed)
    is_a_path = "/" in typed and not is_prose
    for compound in name:
        for *ends, kind, forms in _of_a_compound(text, compound):
            yield ends[0], ends[1], Kind.PART if is_a_path and kind is Kind.WORD else kind, forms
    if len(name) > 1 and (form := _as_a_path(name)):
        yield first, last, Kind.COMPOUND if is_prose else Kind.IDENTIFIER, (form,)


def _of_a_compound(text: str, compound: Compound) -> Iterator[_Found]:
    parts, wholes = compound
    first, last = parts[0], parts[-1]
    typed, flag = text[first.start : last.end], next((w for w in wholes if not w.word), None)
    if last.tie is Tie.UNSPACED:
        for a, b in pairwise(parts):
            yield a, b, Kind.COMPOUND, (Form((a.key, b.key), (TIED,)),)
    elif flag and len(parts) == 1:
        yield flag, flag, Kind.IDENTIFIER, (Form((flag.key,)),)
    elif _PREFIX_AND_WORD.fullmatch(typed):
        yield from ((last, last, k, (Form((last.key,)),)) for k in (Kind.IDENTIFIER, Kind.WORD))
        yield flag or first, last, Kind.IDENTIFIER, tuple(_spellings(parts))
    elif not _ABBREVIATION.fullmatch(typed.lower()):
        is_prose = not flag and (len(parts) == 1 or _PROSE_COMPOUND.fullmatch(typed))
        for part in parts if is_prose else _telling_parts(parts):
            if not part.is_stop_word:
                is_a_word = is_prose and (len(parts) == 1 or not part.word.isdecimal())
                yield part, part, Kind.WORD if is_a_word else Kind.PART, (Form((part.key,)),)
        if len(parts) > 1 and not all(part.is_stop_word for part in parts):
            kind = Kind.COMPOUND if is_prose else Kind.IDENTIFIER
            yield flag or first, last, kind, tuple(_spellings(parts))


def _telling_parts(parts: list[Token]) -> list[Token]:
    words = [part for part in parts if not part.word.isdecimal()]
    letters = [part for part in words if part.word.isalpha()]
    is_a_code = len(letters) < 2 and all(len(p.word) <= _LETTERS_OF_A_CODE for p in letters)
    return [] if is_a_code and len(letters) < len(parts) else words


def _spellings(parts: list[Token]) -> list[Form]:
    """Give it as it was written, then with any ties, and as one word."""
    keys = tuple(part.key for part in parts[:_PARTS_OF_A_NAME])
    written = Form(keys, tuple(1 << part.tie for part in parts[1:_PARTS_OF_A_NAME]))
    forms = [written, Form((key_of("".join(part.word for part in parts)),))]
    if not any(part.word[0].isalpha() for part in parts):
        return [written]
    forms.append(Form(keys, (TIED,) * (len(keys) - 1), SHARES["respelt"]))
    if len(parts) == 2 and parts[1].word.isdecimal():
        forms.append(_apart(parts[0].word, parts[1].word))
    return forms


def _as_a_path(name: list[Compound]) -> Form | None:
    tokens = [token for compound in name[:-1] for token in compound.tokens()]
    tokens += name[-1].parts if len(name[-1].parts) > 1 else name[-1].tokens()
    if len(tokens) < 2 or len(tokens) > _PARTS_OF_A_NAME or all(t.is_stop_word for t in tokens):
        return None
    return Form(tuple(t.key for t in tokens), tuple(1 << t.tie for t in tokens[1:]))


def _apart(first: str, second: str) -> Form:
    return Form((key_of(first), key_of(second)), (APART,), SHARES["respelt"], f"{first} {second}")


def with_other_spacing(text: str, terms: Sequence[Term], vocabulary: Vocabulary) -> list[Term]:
    """Let `rollback` find `roll back`, `sev2` find `SEV-2`, and the other way round."""
    words = [term for term in terms if term.kind is Kind.WORD and term.typed.isascii()]
    cuts = _into_two_words([term.typed.lower() for term in words], vocabulary)
    found: list[tuple[Term, Form, list[Span]]] = []
    for term in words:
        word, (start, end) = term.typed.lower(), term.place
        found += [(term, form, [term.place]) for form in _split(word, cuts)]
        if following := _NEXT_WORD.match(text, end):
            found.append((term, _joined(word, following[1]), [term.place, following.span(1)]))
        if particle := _LAST_PARTICLE.search(text, max(start - 4, 0), start):
            found.append((term, _joined(particle[1], word), [term.place]))
    vocabulary.expect(form.condition() for _, form, _ in found)
    added: dict[Span, list[Form]] = {}
    for term, form, places in found:
        is_there = vocabulary.count(form.condition()) > 0
        if is_there and not form.is_indexed and not vocabulary.count(term.condition):
            # Its halves may only happen to stand in one document, which would hide a typo.
            is_there = stands_in(vocabulary.searched, replace(term, forms=(form,)))
        for place in places if is_there else ():
            added.setdefault(place, []).append(form)
    return [term.with_forms(added[term.place]) if term.place in added else term for term in terms]


def _joined(first: str, second: str) -> Form:
    return Form((key_of(f"{first}{second}".lower()),), share=SHARES["respelt"])


def _into_two_words(words: list[str], vocabulary: Vocabulary) -> list[tuple[str, str]]:
    """Give each way to cut one of these into halves that some document has."""

    def is_a_word(half: str) -> bool:
        is_long = len(half) > 2
        return half in _SHORT_HALVES or (is_long and vocabulary.count(Has("spellings", half)) > 0)

    words = [w for w in dict.fromkeys(words) if w.isalpha() and len(w) <= _LONGEST_SPLIT]
    cuts = [(word[:at], word[at:]) for word in words for at in range(2, len(word) - 1)]
    # The longer half is seldom a word, which spares counting the other.
    for side in (-1, 0):
        halves = [sorted(cut, key=len)[side] for cut in cuts]
        vocabulary.expect(Has("spellings", half) for half in halves if len(half) > 2)
        cuts = list(compress(cuts, map(is_a_word, halves)))
    return cuts


def _split(word: str, cuts: list[tuple[str, str]]) -> Iterator[Form]:
    halves = [(first, second) for first, second in cuts if first + second == word]
    if code := _LETTERS_THEN_DIGITS.fullmatch(word):
        halves = [(code[1], code[2])]
    for first, second in halves:
        yield (apart := _apart(first, second))
        yield Form(apart.keys, (TIED,), apart.share)
