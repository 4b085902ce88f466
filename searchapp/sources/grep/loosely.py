"""Telling whether a text that exact search did not find stands with other typography."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from searchapp.core.answers import Coverage
from searchapp.core.errors import OutOfTime
from searchapp.core.loose import LoosePhrase
from searchapp.core.raw_text import RawText
from searchapp.sources.candidates import candidates_in
from searchapp.sources.files.source_files import NotASource
from searchapp.sources.scope import Scope

# It is only a hint, so it gets little of the time.
_SECONDS = 1.5
_BYTES_OF_A_FILE = 2_000_000
_CHARACTERS_SCANNED_FOR = 40
_BETWEEN = r"[^0-9a-z]*"


class _Sought(NamedTuple):
    literals: list[str]
    arguments: list[str]


def has_loosely(scopes: Sequence[Scope], deadline: float, phrase: LoosePhrase) -> bool:
    letters = [c for c in "".join(phrase.pieces).lower() if c.isalnum()][:_CHARACTERS_SCANNED_FOR]
    if not letters:
        return False
    # For a scan: its letters and digits, where any byte past ASCII may be an accented one.
    pattern = _BETWEEN.join(rf"[{c * c.isascii()}\x80-\xFF]" for c in letters)
    sought = _Sought([phrase.text], ["--multiline", "-e", f"(?i-u){pattern}"])
    # What was not searched has been said already.
    quiet = [Scope(s.collection, s.globs, Coverage(None), s.snapshot) for s in scopes]
    with suppress(OutOfTime):
        for found in candidates_in(quiet, sought, None, min(deadline, time.monotonic() + _SECONDS)):
            for scope, path in found:
                with suppress(NotASource):
                    text = RawText(scope.files.read(path, _BYTES_OF_A_FILE, is_a_source=True))
                    if text.loose_lines(phrase, 1):
                        return True
    return False
