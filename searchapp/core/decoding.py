"""Turning bytes into text. Every file is read line by line, so one stray byte spoils no other."""

import codecs
import io
from typing import IO, Any

from bs4.dammit import EncodingDetector, UnicodeDammit

# Python's own Windows-1252 refuses five unassigned bytes, which Windows reads as C1 controls.
WINDOWS_1252 = "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(256))
_CODEC = codecs.CodecInfo(
    codecs.getencoder("cp1252"),
    lambda data, errors="strict": codecs.charmap_decode(data, errors, WINDOWS_1252),
)
codecs.register({"whole1252": _CODEC}.get)
_CHUNK = 256 * 1024


def decode(line: bytes) -> str:
    """Read a line or a file's name as UTF-8, or else as Windows-1252."""
    if line.isascii():
        return line.decode()
    # The space keeps the start of a line from being taken for a byte order mark.
    return str(UnicodeDammit(b" " + line, ["utf-8", "whole1252"]).unicode_markup)[1:]


def without_mark(file: IO[bytes]) -> IO[bytes]:
    """Give a file as ripgrep searches it: with no byte order mark, and UTF-16 as UTF-8."""
    rest, encoding = EncodingDetector.strip_byte_order_mark(file.read(4).ljust(4))
    file.seek(4 - len(rest))
    return file if encoding in (None, "utf-8") else io.BufferedReader(_AsUtf8(file, str(encoding)))


def decode_lines(data: bytes) -> str:
    """Give what decoding each line would. Only UTF-8 gets shorter, and then every line is UTF-8."""
    text = decode(data)
    is_whole = data.isascii() or len(text) < len(data)
    return text if is_whole else "".join(map(decode, io.BytesIO(data)))


def decode_file(data: bytes) -> str:
    """Read a whole file that is in memory already."""
    return decode_lines(without_mark(io.BytesIO(data)).read())


class _AsUtf8(io.RawIOBase):
    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self._texts = codecs.iterdecode(iter(lambda: file.read(_CHUNK), b""), encoding, "replace")
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or memoryview(next(self._texts, "").encode())
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size
