"""Marking in a passage what made it a hit."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from searchapp.ranking.question import Question
from searchapp.ranking.terms import Form
from searchapp.ranking.words import AS_SPACES, Token, compounds, piece_of
from searchapp.runtime import limits
from searchapp.text.matching import (
    Excerpt,
    LoosePhrase,
    Phrase,
    Span,
    compose,
    excerpt,
    merged_spans,
    spans_as_written,
)

# Bounds on the work in a huge line.
_PLACES_OF_A_PIECE = 200
_AROUND = 150
_MOST_SPANS = limits.HIT_CHARACTERS
_NOT_ASCII = re.compile(r"[^\0-\x7f][^ ]{0,100}")
_CHUNK = re.compile(r"[^ ]+")


class Highlighter:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._by_first_key: dict[str, set[Form]] = {}
        # What a text must hold to have a form that starts with a piece, beside that piece.
        self._pieces: dict[str, set[str]] = {}
        for form in {form for term in question.terms for form in term.forms}:
            self._by_first_key.setdefault(form.keys[0], set()).add(form)
            if form.keys[0].isascii():
                last = piece_of(form.keys[-1]) if form.ties and form.keys[-1].isascii() else ""
                self._pieces.setdefault(piece_of(form.keys[0]), set()).add(last)
        self._required = [phrase for group in question.required for phrase in group]

    def shown(self, lines: Sequence[str], is_exact: bool) -> Excerpt:
        """Join a passage's lines. One that is too long stands alone, and is clipped."""
        text = "\n".join(lines)
        whole = self._question.whole
        phrases: Sequence[Phrase | LoosePhrase] = [whole] if is_exact and whole else self._required
        found = [span for phrase in phrases for span in islice(phrase.spans(text), _MOST_SPANS)]
        spans = merged_spans(found) if found else []
        width = limits.HIT_CHARACTERS if len(lines) == 1 else limits.PASSAGE_CHARACTERS
        if not is_exact:
            words = merged_spans(self._word_spans(composed := compose(text)))
            words = words if composed == text else list(spans_as_written(text, words))
            start = 0 if len(text) <= width else spans[0][0] if spans else _densest(words, width)
            spans = merged_spans([*spans, *words]) if spans else words
            spans = [span for span in spans if span[1] > start] if start else spans
        return excerpt(text, spans, width)

    def _word_spans(self, text: str) -> list[Span]:
        """Cutting text into tokens is slow, so it is done only where a term may stand."""
        encoded = text.encode(errors="replace").translate(AS_SPACES)
        spaced, spans, forms = encoded.decode(), [], self._by_first_key
        for start in self._starts(spaced, encoded.lower().decode()):
            chunk = spaced[start : start + 2 * _AROUND].partition(" ")[0]
            for following, token in enumerate(_tokens(chunk), 1):
                for form in forms.get(token.key, ()):
                    if not form.ties:
                        spans.append((start + token.start, start + token.end))
                    elif end := _end_of(form, islice(_tokens_from(spaced, start), following, None)):
                        spans.append((start + token.start, end))
        return spans

    def _starts(self, spaced: str, lowered: str) -> set[int]:
        starts: set[int] = set()
        for piece, others in self._pieces.items():
            at = lowered.find(piece)
            if at >= 0 and ("" in others or any(other in lowered for other in others)):
                for _ in range(_PLACES_OF_A_PIECE):
                    if not at or (before := spaced[at - 1]) == " ":
                        starts.add(at)
                    # No token starts between two small letters.
                    elif not (before.islower() and spaced[at].islower()):
                        starts.add(_start_of_chunk(spaced, at))
                    if (at := lowered.find(piece, at + 1)) < 0:
                        break
        if not spaced.isascii():
            found = islice(_NOT_ASCII.finditer(spaced), _PLACES_OF_A_PIECE)
            starts.update(_start_of_chunk(spaced, match.start()) for match in found)
        return starts


def _start_of_chunk(spaced: str, at: int) -> int:
    earliest = max(at - _AROUND, 0)
    return spaced.rfind(" ", earliest, at) + 1 or earliest


@lru_cache(maxsize=4_000)
def _tokens(chunk: str) -> list[Token]:
    """What stands between two spaces repeats so often that caching it saves most of the work."""
    return [token for compound in compounds(chunk) for token in compound.tokens()]


def _tokens_from(spaced: str, start: int) -> Iterator[tuple[Token, int]]:
    for chunk in _CHUNK.finditer(spaced, start, start + 4 * _AROUND):
        yield from ((token, chunk.start() + token.end) for token in _tokens(chunk[0]))


def _end_of(form: Form, following: Iterator[tuple[Token, int]]) -> int | None:
    end = None
    for key, ties in zip(form.keys[1:], form.ties, strict=True):
        token, end = next(following, (None, None))
        if not token or token.key != key or not ties >> token.tie & 1:
            return None
    return end


def _densest(spans: Sequence[Span], width: int) -> int:
    """Find where the stretch with the most marks starts."""
    best = most = end = 0
    for index, (start, _) in enumerate(spans):
        while end < len(spans) and spans[end][1] <= start + width // 2:
            end += 1
        if end - index > most:
            best, most = start, end - index
    return best
