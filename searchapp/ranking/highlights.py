"""Marking in a passage what made it a hit."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from searchapp.core import limits
from searchapp.core.text import Excerpt, Span, compose, excerpt, spans_as_written
from searchapp.ranking.question import Question
from searchapp.ranking.terms import Form
from searchapp.ranking.words import AS_SPACES, Remembered, Token, compounds, piece_of

# Bounds on the work in a huge line.
_PLACES_OF_A_PIECE = 200
_AROUND = 150
_MOST_SPANS = limits.HIT_CHARACTERS
_NOT_ASCII = re.compile(r"[^\0-\x7f][^ ]{0,100}")
_CHUNK = re.compile(r"[^ ]+")
_TOKENS: Remembered[str, list[Token]] = Remembered(
    lambda chunk: [token for compound in compounds(chunk) for token in compound.tokens()], 20_000
)


class Highlighter:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._by_first_key: dict[str, set[Form]] = {}
        for term in question.terms:
            for form in term.forms:
                self._by_first_key.setdefault(form.keys[0], set()).add(form)
        self._pieces = {piece_of(key) for key in self._by_first_key if key.isascii()}
        self._in_chunk = Remembered(self._forms_in, 1_000)

    def shown(self, lines: Sequence[str], *, is_exact: bool) -> Excerpt:
        """Join a passage's lines. One that is too long stands alone, and is clipped."""
        text = "\n".join(lines)
        phrases = [self._question.whole] if is_exact else self._question.required
        found = [span for phrase in phrases for span in islice(phrase.spans(text), _MOST_SPANS)]
        spans = _merged(found) if found else []
        width = limits.HIT_CHARACTERS if len(lines) == 1 else limits.PASSAGE_CHARACTERS
        if not is_exact:
            words = _merged(self._word_spans(composed := compose(text)))
            words = words if composed == text else list(spans_as_written(text, words))
            start = 0 if len(text) <= width else spans[0][0] if spans else _densest(words, width)
            spans = _merged([*spans, *words]) if spans else words
            spans = [span for span in spans if span[1] > start] if start else spans
        return excerpt(text, spans, width)

    def _word_spans(self, text: str) -> list[Span]:
        """Cutting text into tokens is slow, so it is done only where a term may stand."""
        encoded = text.encode(errors="replace").translate(AS_SPACES)
        spaced, spans = encoded.decode(), []
        for at in self._places(spaced, encoded.lower().decode()):
            start = _start_near(spaced, at)
            chunk = spaced[start : start + 2 * _AROUND].partition(" ")[0]
            for index, form, first, last in self._in_chunk[chunk]:
                if not form.ties:
                    spans.append((start + first, start + last))
                elif end := _end_of(form, islice(_tokens_from(spaced, start), index + 1, None)):
                    spans.append((start + first, end))
        return spans

    def _forms_in(self, chunk: str) -> list[tuple[int, Form, int, int]]:
        return [
            (index, form, token.start, token.end)
            for index, token in enumerate(_TOKENS[chunk])
            for form in self._by_first_key.get(token.key, ())
        ]

    def _places(self, spaced: str, lowered: str) -> list[int]:
        places: list[int] = []
        for piece in self._pieces:
            place, most = lowered.find(piece), len(places) + _PLACES_OF_A_PIECE
            while place >= 0 and len(places) < most:
                places.append(place)
                place = lowered.find(piece, place + 1)
        if not spaced.isascii():
            found = islice(_NOT_ASCII.finditer(spaced), _PLACES_OF_A_PIECE)
            places += [match.start() for match in found]
        return places


def _start_near(spaced: str, at: int) -> int:
    earliest = at - _AROUND if at > _AROUND else 0
    return spaced.rfind(" ", earliest, at) + 1 or earliest


def _tokens_from(spaced: str, start: int) -> Iterator[tuple[Token, int]]:
    for chunk in _CHUNK.finditer(spaced, start, start + 4 * _AROUND):
        yield from ((token, chunk.start() + token.end) for token in _TOKENS[chunk[0]])


def _end_of(form: Form, following: Iterator[tuple[Token, int]]) -> int | None:
    end = None
    for key, ties in zip(form.keys[1:], form.ties, strict=True):
        token, end = next(following, (None, None))
        if not token or token.key != key or not ties >> token.tie & 1:
            return None
    return end


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _densest(spans: Sequence[Span], width: int) -> int:
    """Find where the stretch with the most marks starts."""
    best = most = end = 0
    for index, (start, _) in enumerate(spans):
        while end < len(spans) and spans[end][1] <= start + width // 2:
            end += 1
        if end - index > most:
            best, most = start, end - index
    return best
