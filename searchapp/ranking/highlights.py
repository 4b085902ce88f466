"""Marking in a passage what made it a hit."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from searchapp.core import limits
from searchapp.core.text import Excerpt, Span, excerpt, fold, spans_as_written
from searchapp.ranking.question import Form, Question
from searchapp.ranking.words import TOKENS_OF_CHUNK, spaced

_READ_WHOLE_CHARACTERS = 20_000
_PIECES_SOUGHT = 10
_PLACES_OF_A_PIECE = 5
_AROUND = 1_000


class Highlighter:
    def __init__(self, question: Question) -> None:
        self._question = question
        # Those of words and those of joints, by their first key.
        self._forms: list[dict[str, set[Form]]] = [{}, {}]
        for term in question.terms:
            for form in term.forms:
                self._forms[form.of_joints].setdefault(form.keys[0], set()).add(form)

    def shown(self, lines: Sequence[str], *, is_exact: bool) -> Excerpt:
        """Join a passage's lines. One that is too long stands alone, and is clipped."""
        text = "\n".join(lines)
        phrases = [self._question.whole] if is_exact else self._question.required
        spans = _merged(
            span for phrase in phrases for span in islice(phrase.spans(text), limits.HIT_CHARACTERS)
        )
        width = limits.HIT_CHARACTERS if len(lines) == 1 else limits.PASSAGE_CHARACTERS
        if not is_exact:
            words = _merged(spans_as_written(text, _merged(self._some_word_spans(fold(text)))))
            start = spans[0][0] if spans else _densest(words, width)
            spans = _merged([*spans, *words])
            if len(text) > width:
                spans = [span for span in spans if span[1] > start]
        return excerpt(text, spans, width)

    def _some_word_spans(self, folded: str) -> Iterator[Span]:
        """In a huge line, read only around the first few places where each term may stand."""
        if len(folded) <= _READ_WHOLE_CHARACTERS:
            yield from self._word_spans(folded)
            return
        forms = {form for term in self._question.terms for form in term.forms}
        for piece in sorted({form.pieces()[0] for form in forms})[:_PIECES_SOUGHT]:
            end = 0
            for _ in range(_PLACES_OF_A_PIECE):
                if (place := folded.find(piece, end)) < 0:
                    break
                start, end = max(place - _AROUND, 0), place + _AROUND
                for first, last in self._word_spans(folded[start:end]):
                    # A word at the edge may have been cut.
                    if (first or not start) and start + last < end:
                        yield start + first, start + last

    def _word_spans(self, folded: str) -> Iterator[Span]:
        words: list[tuple[str, int, int]] = []
        joints: list[tuple[str, int, int]] = []
        for chunk in re.finditer(r"\S+", spaced(folded)):
            at = chunk.start()
            for key, start, end, joint, joint_start in TOKENS_OF_CHUNK[chunk[0]]:
                if key:
                    words.append((key, at + start, at + end))
                if joint:
                    joints.append((joint, at + joint_start, at + end))
        for of_joints, stream in ((False, words), (True, joints)):
            forms = self._forms[of_joints]
            for index in [index for index, found in enumerate(stream) if found[0] in forms]:
                for form in forms[stream[index][0]]:
                    run = stream[index : index + len(form.keys)]
                    is_one = not of_joints or all(a[2] > b[1] for a, b in pairwise(run))
                    if is_one and tuple([key for key, _, _ in run]) == form.keys:
                        yield run[0][1], run[-1][2]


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
