"""How common each word is in English, by pyspellchecker's list."""

import gzip
import re
from bisect import bisect_left
from functools import cache
from importlib.resources import files

_ENTRY = re.compile(rb'\n"(.+)": (\d+)')


def uses_in_english(word: str) -> int:
    """One that is not English counts 0."""
    text, wanted = _word_list(), word.lower().encode(errors="replace")

    def entry_after(offset: int) -> tuple[bytes, int]:
        found = _ENTRY.search(text, offset)
        return (found[1], int(found[2])) if found else (b"\xff", 0)

    listed, uses = entry_after(bisect_left(range(len(text)), (wanted, 0), key=entry_after))
    return uses if listed == wanted else 0


@cache
def _word_list() -> bytes:
    """It is sorted, with a word on each line. Parsed, it would take ten times the memory."""
    return gzip.decompress(files("spellchecker").joinpath("resources/en.json.gz").read_bytes())
