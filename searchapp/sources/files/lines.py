"""Reading a Source line by line in bounded memory, decoded and numbered as ripgrep does it."""

import codecs
import io
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from searchapp.core.citation import Digest
from searchapp.core.text import UTF_16_MARKS, decode, decode_windows_1252

_CHUNK = 256 * 1024


def without_line_end(line: bytes) -> bytes:
    return line[:-2] if line.endswith(b"\r\n") else line.removesuffix(b"\n")


class LineReader:
    """Moves forward only. `number` is that of the line which `take` gives next."""

    def __init__(self, file: BinaryIO) -> None:
        mark = file.read(3)
        file.seek(3 if mark == codecs.BOM_UTF8 else 0)
        self._transcoded = mark.startswith(UTF_16_MARKS)
        raw: Any = _Utf16AsUtf8(file) if self._transcoded else file
        self._stream = io.BufferedReader(raw, _CHUNK)
        self.number = 1

    def at_end(self) -> bool:
        return not self._stream.peek(1)

    def skip_to(self, number: int) -> None:
        """Go to a line, or to just past the last one, without decoding what lies between."""
        inside_line = False
        while self.number < number and (chunk := self._stream.peek(_CHUNK)):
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

    def take_context(self, width: int) -> str:
        """Give the next line, with an ellipsis in place of what goes past `width`."""
        text, length = self.take(width)
        return text if length <= width else text[:-1] + "…"

    def take_contexts(self, count: int, width: int) -> list[str]:
        lines: list[str] = []
        while len(lines) < count and not self.at_end():
            lines.append(self.take_context(width))
        return lines

    def take_whole(self, count: int) -> list[str]:
        """Give some lines unclipped, which the caller knows to be small enough to hold."""
        return list(islice(self.rest(sys.maxsize), max(count, 0)))

    def rest(self, width: int) -> Iterator[str]:
        """Give the start of each line from here on."""
        while not self.at_end():
            yield self.take(width)[0]

    def _pieces(self) -> Iterator[str]:
        first = self._stream.readline(_CHUNK)
        if len(first) < _CHUNK or first.endswith(b"\n"):
            yield decode(without_line_end(first))
        elif self._transcoded or self._is_utf_8(first):
            yield from codecs.iterdecode(self._chunks(first), "utf-8")
        else:
            yield from map(decode_windows_1252, self._chunks(first))

    def _chunks(self, chunk: bytes) -> Iterator[bytes]:
        while chunk:
            if chunk.endswith(b"\r") and self._stream.peek(1).startswith(b"\n"):
                chunk += self._stream.read(1)
            yield without_line_end(chunk)
            chunk = b"" if chunk.endswith(b"\n") else self._stream.readline(_CHUNK)

    def _is_utf_8(self, first: bytes) -> bool:
        """Look ahead through a long line, since one bad byte decides for all of it."""
        position = self._stream.tell()
        try:
            for _ in codecs.iterdecode(self._chunks(first), "utf-8"):
                pass
        except UnicodeDecodeError:
            return False
        finally:
            self._stream.seek(position)
        return True


class _Utf16AsUtf8(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self._texts = codecs.iterdecode(iter(lambda: file.read(_CHUNK), b""), "utf-16", "replace")
        self._ready = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or next(self._texts, "").encode()
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size
