"""Reading a Source line by line in bounded memory, decoded and numbered as ripgrep does it."""

import io
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, BinaryIO

from searchapp.runtime import limits
from searchapp.text.citation import Digest
from searchapp.text.decoding import decode, normalised

_CHUNK = 256 * 1024
_REST = re.compile(rb"[\x80-\xbf]{0,3}\n?")


def shortened(line: str, width: int) -> str:
    return line if len(line) <= width else line[: width - 1] + "…"


class LineReader:
    """`number` is that of the line which `take` gives next. Only `seek` moves back."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        # Offsets that have been passed, each after the number of the line that it lies in.
        self._landmarks: list[tuple[int, int]] = []
        self._start()

    def _start(self) -> None:
        raw: Any = normalised(self._file)
        self._stream = io.BufferedReader(raw, _CHUNK)
        self.number = 1

    def seek(self, number: int) -> None:
        """Go to any line, without counting again the lines that have been skipped before."""
        number, before = max(number, 1), bisect_left(self._landmarks, (number,))
        if before and not self._landmarks[before - 1][0] <= self.number <= number:
            self.number, offset = self._landmarks[before - 1]
            self._stream.seek(offset)
        elif number < self.number:
            self._stream.detach()
            self._file.seek(0)
            self._start()
        self.skip_to(number)

    def at_end(self) -> bool:
        return not self._stream.peek(1)

    def skip_to(self, number: int) -> None:
        """Go to a line, or to just past the last one, without decoding what lies between."""
        inside_line = False
        while self.number < number and (chunk := self._stream.peek(_CHUNK)):
            is_further = not self._landmarks or self.number > self._landmarks[-1][0]
            if is_further and self._stream.seekable():
                self._landmarks.append((self.number, self._stream.tell()))
            line_ends = chunk.count(b"\n")
            if self.number + line_ends < number:
                self._stream.read(len(chunk))
                self.number += line_ends
                inside_line = not chunk.endswith(b"\n")
            else:
                rest = chunk.split(b"\n", number - self.number)[-1]
                self._stream.read(len(chunk) - len(rest))
                self.number, inside_line = number, False
        self.number += inside_line

    def take(self, width: int, offset: int = 0, digest: Digest | None = None) -> tuple[str, int]:
        """Give `width` characters of the next line from `offset`, and its whole length."""
        text, length = "", 0
        for piece in self._pieces():
            if digest:
                digest.update(piece)
            text += piece[max(offset - length, 0) : max(offset + width - length, 0)]
            length += len(piece)
        self.number += 1
        return text, length

    def take_context(self, count: int, width: int) -> list[str]:
        """Give some lines, each with an ellipsis in place of what goes past `width`."""
        lines = zip(range(count), self.rest(width + 1), strict=False)
        return [shortened(line, width) for _, line in lines]

    def rest(self, width: int) -> Iterator[str]:
        """Give the start of each line from here on."""
        while piece := self._stream.readline(limits.SEARCHED_LINE_BYTES):
            text = self._decoded(piece)[:width]
            for more in () if self._ends_the_line else self._pieces():
                text += more[: width - len(text)]
            self.number += 1
            yield text

    def _pieces(self) -> Iterator[str]:
        """Only a line that is too long to be searched comes in several pieces."""
        while piece := self._stream.readline(limits.SEARCHED_LINE_BYTES):
            yield self._decoded(piece)
            if self._ends_the_line:
                return

    def _decoded(self, piece: bytes) -> str:
        if not piece.endswith(b"\n"):
            # A piece must not end inside a character, or between CR and LF.
            piece += self._stream.read(_REST.match(self._stream.peek(4)).end())  # type: ignore[union-attr]
        self._ends_the_line = piece.endswith(b"\n")
        return decode(piece[:-2] if piece.endswith(b"\r\n") else piece.removesuffix(b"\n"))
