"""What the trigram table holds of a Source, and what it is asked for a Query."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from unicodedata import category

from searchapp.core import trigrams
from searchapp.core.decoding import decode_file
from searchapp.core.text import loosen

# A match lies within one line, so its trigrams must all be in one row. Smaller rows leave fewer
# false candidates, but make a larger index.
_ROW_CHARACTERS = 8_000
_TRIGRAMS_OF_A_TEXT = 24


def required_for(literals: Iterable[str]) -> trigrams.Required:
    return trigrams.any_of(
        trigrams.all_of(
            trigrams.holding(loosen(run), _TRIGRAMS_OF_A_TEXT) for run in _known_runs(literal)
        )
        for literal in literals
    )


def rows_of(data: bytes, visible: Iterable[str] = ()) -> Iterator[str]:
    """Give at least one row, each of whole lines. Ranking seeks an HTML page's `visible` text."""
    # FTS5 stops at a NUL, which no Query can hold.
    lines = loosen("\n".join([decode_file(data), *visible])).replace("\0", "\n").split("\n")
    text = "\n".join(dict.fromkeys(lines)) + "\n"
    start = 0
    while start < len(text):
        end = text.find("\n", start + _ROW_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def _known_runs(text: str) -> list[str]:
    """Leave out characters newer than Python's tables, whose other case only ripgrep knows."""
    runs = groupby(text, lambda character: category(character) != "Cn")
    return ["".join(run) for known, run in runs if known]
