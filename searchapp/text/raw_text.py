"""A whole text as it was saved, in which phrases are sought and from which hits are cut."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, pairwise

import numpy as np

from searchapp.runtime.limits import TWINS_FILE_BYTES
from searchapp.text.citation import Twins
from searchapp.text.decoding import decode, normalised
from searchapp.text.matching import LoosePhrase, Phrase

# Enough to choose a document's best passages from, without reading a common word to the end.
_LINES_SOUGHT = 500
_NUMBER = re.compile(rb"[0-9]+")
# The Kelvin sign and the long s, which are other cases of k and s.
_FOLD_TO_ASCII = ("\u212a".encode(), "\u017f".encode())


class RawText:
    """Lines of UTF-8 or Windows-1252, numbered from 1. Only those that are needed are decoded."""

    def __init__(self, data: bytes) -> None:
        self._data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
        self._saved, self.size = data, len(data)

    def twins(self) -> Twins:
        return Twins(self._saved if self.size <= TWINS_FILE_BYTES else None)

    @classmethod
    def of_file(cls, data: bytes) -> "RawText":
        return cls(normalised(io.BytesIO(data)).read())

    @classmethod
    def of(cls, lines: Iterable[str]) -> "RawText":
        return cls(
            "".join(line.replace("\n", " ") + "\n" for line in lines).encode(errors="replace")
        )

    def lines(self, first: int, last: int) -> list[str]:
        lines = list(islice(io.BytesIO(self._data), first - 1, last))
        return decode(b"".join(lines)).removesuffix("\n").split("\n") if lines else []

    def lines_holding(self, phrase: Phrase | LoosePhrase, most: int = _LINES_SOUGHT) -> list[int]:
        if isinstance(phrase, LoosePhrase):
            return self.lines_holding(phrase.exact, most) or self.loose_lines(phrase, most)
        starts = [0, *islice(self.starts_of_lines_holding(phrase), most)]
        lines_between = (self._data.count(b"\n", *between) for between in pairwise(starts))
        return [1 + before for before in accumulate(lines_between)]

    def loose_lines(self, phrase: LoosePhrase, most: int) -> list[int]:
        if self._lacks_a_number_of(phrase.text):
            return []
        return list(islice(phrase.lines_in(decode(self._data)), most))

    def _lacks_a_number_of(self, text: str) -> bool:
        """Digits have neither case nor typography, so a code is soon ruled out."""
        return any(number not in self._data for number in _NUMBER.findall(text.encode()))

    def starts_of_lines_holding(self, phrase: Phrase) -> Iterator[int]:
        data, end = self._data, 0
        # Looking for one byte is far quicker than looking for several.
        if not phrase.text.isascii() or any(c[-1] in data and c in data for c in _FOLD_TO_ASCII):
            if not self._lacks_a_number_of(phrase.text) and phrase.occurs_in(text := decode(data)):
                for raw, line in zip(data.split(b"\n"), text.split("\n"), strict=True):
                    if phrase.occurs_in(line):
                        yield end
                    end += len(raw) + 1
            return
        lowered, needle = _roughly_lowered(data), _roughly_lowered(phrase.text.encode())
        while (at := lowered.find(needle, end)) >= 0:
            start = data.rfind(b"\n", 0, at) + 1
            end = data.find(b"\n", at) + 1 or len(data)
            if phrase.occurs_in(decode(data[start:end].removesuffix(b"\n"))):
                yield start


def _roughly_lowered(data: bytes) -> bytes:
    """Six times as quick as `lower`, but it also makes some signs alike, such as [ and {."""
    return (np.frombuffer(data, np.uint8) | 0x20).tobytes()
