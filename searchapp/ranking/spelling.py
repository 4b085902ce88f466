"""Did you mean: mending the words of a Query that match nothing."""

from collections.abc import Sequence

from searchapp.core.text import loosen
from searchapp.engine.interface import Searcher
from searchapp.ranking.question import Question
from searchapp.ranking.terms import Term
from searchapp.ranking.words import is_spellable

_WORDS_MENDED = 5
_LETTERS_FOR_ONE_EDIT = 4
_LETTERS_FOR_TWO_EDITS = 7


def did_you_mean(question: Question, missing: Sequence[Term], searcher: Searcher) -> str | None:
    text = question.text
    misspelt = [term for term in missing if term.is_word and is_spellable(loosen(term.typed))]
    for term in reversed(misspelt[:_WORDS_MENDED]):
        word = loosen(term.typed)
        edits = (len(word) >= _LETTERS_FOR_ONE_EDIT) + (len(word) >= _LETTERS_FOR_TWO_EDITS)
        near = searcher.near(word, edits) if edits else {}
        # The nearest, and of those the commonest.
        if choices := [(edits, -count, w) for w, (edits, count) in near.items() if edits]:
            start, end = term.place
            text = text[:start] + min(choices)[2] + text[end:]
    return text if text != question.text else None
