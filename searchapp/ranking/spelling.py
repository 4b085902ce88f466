"""Did you mean: mending the words of a Query that match nothing."""

from collections.abc import Callable, Iterable, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from searchapp.core.text import fold
from searchapp.ranking.question import Question, Term
from searchapp.ranking.words import is_spellable, key_of

_WORDS_MENDED = 5
_LETTERS_FOR_ONE_EDIT = 4
_LETTERS_FOR_TWO_EDITS = 7


def did_you_mean(
    question: Question,
    missing: Sequence[Term],
    spellings: Callable[[range], Iterable[str]],
    holders: Callable[[str], int],
) -> str | None:
    """`spellings` lists known words by length. `holders` counts the documents that have a key."""
    text = question.text
    misspelt = [term for term in missing if term.is_word and is_spellable(fold(term.typed))]
    for term in reversed(misspelt[:_WORDS_MENDED]):
        word = fold(term.typed)
        edits = (len(word) >= _LETTERS_FOR_ONE_EDIT) + (len(word) >= _LETTERS_FOR_TWO_EDITS)
        known = set(spellings(range(len(word) - edits, len(word) + edits + 1))) if edits else ()
        close = process.extract(
            word, list(known), scorer=OSA.distance, score_cutoff=edits, limit=None
        )
        # The nearest, and of those the commonest. A word of a deleted file has no holders.
        choices = [
            (distance, -count, choice)
            for choice, distance, _ in close
            if (count := holders(key_of(choice) or ""))
        ]
        if choices:
            start, end = term.place
            text = text[:start] + min(choices)[2] + text[end:]
    return text if text != question.text else None
