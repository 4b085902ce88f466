"""The notes that are worth reading for a ranked Query, as a corpus."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from searchapp.core import limits
from searchapp.core.answers import Coverage, Problem
from searchapp.core.text import Phrase
from searchapp.formats.outline import Markup
from searchapp.models import FleetNote
from searchapp.models.note import NoteQuerySet
from searchapp.notes.candidates import NoteCandidates
from searchapp.ranking.corpus import Corpus, LinesHolding, lines_holding, postings_among
from searchapp.ranking.documents import Document, Shape, analyse
from searchapp.ranking.order import Ranked
from searchapp.ranking.question import Form, Question

# The subject and the tags stand before the body, as a heading and a line of its own.
_LINES_BEFORE_BODY = 2
_NOTES_REMEMBERED = 1_000
_REMEMBERED_CHARACTERS = 10_000


class NotePostings(Corpus):
    def __init__(self, notes: NoteQuerySet, question: Question, coverage: Coverage) -> None:
        deadline = time.monotonic() + limits.SEARCH_SECONDS / 2
        self._candidates = NoteCandidates(notes, question, deadline)
        self.is_whole = self._candidates.is_whole
        self.notes: list[FleetNote] = []
        self._documents: list[Document] = []
        for note in self._candidates.notes():
            self.notes.append(note)
            self._documents.append(_document(note))
            if time.monotonic() >= deadline + limits.SEARCH_SECONDS / 4:
                self._candidates.timed_out = True
                break
        if self._candidates.timed_out:
            self.is_whole = False
            coverage.missed(
                Problem("deadline", "The ranking of notes was stopped at its time limit.")
            )
        self.present = np.ones(len(self.notes), np.bool_)
        self.lengths = np.array([document.length for document in self._documents], int)
        self.title_lengths = np.array([document.title_length for document in self._documents], int)

    def numbered(self, ranked: Ranked) -> tuple[int, int]:
        """Give a passage's lines as Citations number them: its part of the body, or the subject."""
        if ranked.last <= _LINES_BEFORE_BODY:
            return 0, 0
        return max(ranked.first - _LINES_BEFORE_BODY, 1), ranked.last - _LINES_BEFORE_BODY

    def postings(self, key: str) -> NDArray[np.void]:
        return postings_among(enumerate(self._documents), key)

    def shapes(self, documents: Sequence[int]) -> list[Shape | None]:
        return [self._documents[document].shape for document in documents]

    def may_hold(self, phrases: Sequence[Phrase]) -> NDArray[np.bool_]:
        return self.present.copy()

    def holding(
        self, phrases: Sequence[Phrase], documents: Iterable[int], wanted: int
    ) -> Iterator[tuple[int, LinesHolding]]:
        for document in documents:
            note = self.notes[document]
            texts = [note.subject or "", ",".join(note.tags or ()), *note.lines()[1:]]
            if all(lines := lines_holding(phrases, texts)):
                yield document, lines

    def tie_break(self, document: int) -> int:
        return self.notes[document].id

    def share_holding(self, forms: tuple[Form, ...], found: int) -> tuple[int, int]:
        holding = found if self.is_whole else max(found, self._candidates.holders.get(forms, 0))
        return holding, self._candidates.total


def _document(note: FleetNote) -> Document:
    subject, *body = note.lines()
    tags = " ".join(note.tags or ())
    # The colon keeps a tag from being read as markup.
    lines = (f"# {' '.join(subject.split())}", f": {tags}" if tags else "", *body)
    is_short = len(note.body or "") <= _REMEMBERED_CHARACTERS
    return (_remembered if is_short else _analysed)(lines, tags)


def _analysed(lines: tuple[str, ...], tags: str) -> Document:
    return analyse(lines, Markup.MARKDOWN, tags)


_remembered = lru_cache(maxsize=_NOTES_REMEMBERED)(_analysed)
