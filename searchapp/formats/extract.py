"""What reading a document gives: its lines, where each stands in it, and what was not read."""

import io
import json
import os
import re
import unicodedata
import zipfile
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import IO, Literal

from searchapp.formats.registry import Format, format_of

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_SPACES = dict.fromkeys([*range(0x09, 0x0E), 0x85, 0xA0, *range(0x2000, 0x200B), 0x202F], " ")
_INVISIBLE = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xAD, 0x200B, 0x2060, 0xFEFF], "")
_PLAIN = _INVISIBLE | _SPACES | _LIGATURES | {0x2010: "-", 0x2011: "-"}
# A noncharacter, which no document has. It stands on both sides of struck text.
_STRIKE = "\ufdd0"
_BETWEEN_STRUCK_RUNS = re.compile(rf"{_STRIKE}(\s*){_STRIKE}")

# Why a document, or a part of it, is not read. The worst comes first.
Reason = Literal[
    "encrypted", "damaged", "no_text", "too_large", "too_slow", "unread_part", "pictures"
]
# With `later`, a document that needs it is not read now.
Ocr = Literal["now", "later", "never"]

# Office keeps an encrypted file in its old container, under this name.
_ENCRYPTED_PACKAGE = "EncryptedPackage\0".encode("utf-16-le")
# OpenDocument says here that it is encrypted.
_MANIFEST = "META-INF/manifest.xml"
# Smaller ones are icons.
_PICTURE_BYTES = 2_000
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".emf", ".wmf", ".svg")
# Otherwise a long text over many rows would outgrow its file by far.
_REPEATED_CHARACTERS = 200


def plain(line: str) -> str:
    """Undo what layout does to text, so that a word can be found as it is typed."""
    return with_strikes(line).translate(_PLAIN).rstrip()


def struck(text: str, is_struck: bool = True) -> str:
    """Note that a run is struck through. `plain` marks it, as one with the runs beside it."""
    if not is_struck:
        return text
    return re.sub(r"\S(?:.*\S)?", rf"{_STRIKE}\g<0>{_STRIKE}", text.replace(_STRIKE, ""))


def with_strikes(line: str) -> str:
    return _BETWEEN_STRUCK_RUNS.sub(r"\1", line).replace(_STRIKE, "~~") if _STRIKE in line else line


class NotExtracted(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class NeedsOcr(Exception):
    def __init__(self, pages: int) -> None:
        self.pages = pages


class Extract:
    """`locations` hold from a line's number on. A `row` in one counts on with the lines."""

    def __init__(self, unpacked_bytes: int, seconds: int, *, ocr: Ocr = "never") -> None:
        self.lines: list[str] = []
        self.locations: list[tuple[int, dict[str, object]]] = []
        self.unread: list[tuple[Reason, str]] = []
        self.unpacked_bytes, self.seconds, self.ocr = unpacked_bytes, seconds, ocr

    def read(self, kind: Format, file: IO[bytes]) -> None:
        if (start := file.read(2)) == b"PK":
            self._look_into(file)
        elif start == b"\xd0\xcf" and _ENCRYPTED_PACKAGE in file.read():
            raise NotExtracted("encrypted")
        file.seek(0)
        import_module(f"searchapp.formats.{kind.name}").read(file, self)

    def attached(self, name: str, data: bytes) -> list[str] | None:
        """Give its lines, if it is a document. Its pages are not those of the whole."""
        if not (kind := format_of(name.encode(errors="replace"), data[:1024])):
            return None
        inner = Extract(self.unpacked_bytes, self.seconds)
        try:
            inner.read(kind, io.BytesIO(data))
        except Exception:
            inner.skip("unread_part", "It could not be read.")
        for reason, detail in inner.unread:
            self.skip(reason, f"{name}: {detail}")
        return inner.lines

    def at(self, **location: object) -> None:
        """Say where the next lines stand."""
        self.locations.append((len(self.lines) + 1, location))

    def add_block(self, lines: Iterable[str], **location: object) -> None:
        """Set them apart by a blank line, and keep those among them."""
        block = "\n".join(plain(piece) for line in lines for piece in line.split("\n")).strip("\n")
        if block:
            if self.lines:
                self.lines.append("")
            if location:
                self.at(**location)
            self.lines += block.split("\n")

    def skip(self, reason: Reason, detail: str) -> None:
        """Name a part that a reader can see, and that was not read."""
        if (reason, detail) not in self.unread:
            self.unread.append((reason, detail))

    def skip_pictures(self, sizes: Iterable[float]) -> None:
        if any(size >= _PICTURE_BYTES for size in sizes):
            self.skip("pictures", "Any text in its pictures is not searched.")

    def _look_into(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file) as archive:
            sizes = {member.filename.lower(): member.file_size for member in archive.infolist()}
            # Reading stops at each member's stated size, so these cannot be understated.
            if sum(member.file_size for member in archive.infolist()) > self.unpacked_bytes:
                raise NotExtracted("too_large")
            if _MANIFEST in archive.namelist() and b"encryption-data" in archive.read(_MANIFEST):
                raise NotExtracted("encrypted")
        shown = (name for name in sizes if name.endswith(_PICTURES) and "thumbnail" not in name)
        self.skip_pictures(map(sizes.__getitem__, shown))
        if any("/embeddings/" in name or name.startswith("object ") for name in sizes):
            self.skip("unread_part", "The files that are embedded in it are not searched.")


def extract_to(target: Path, source: int, kind: Format, extract: Extract) -> None:
    """Run in a sandbox, on a file descriptor. Write the text, and some JSON about it beside it."""
    try:
        with open(source, "rb") as document:
            extract.read(kind, document)
        text = "".join(f"{line}\n" for line in extract.lines).encode(errors="replace")
    except (NotExtracted, NeedsOcr, ImportError, KeyboardInterrupt):
        raise
    # A panic in a library's Rust is no Exception.
    except BaseException as error:
        raise NotExtracted("too_large" if isinstance(error, MemoryError) else "damaged") from None
    if len(text) > extract.unpacked_bytes:
        raise NotExtracted("too_large")
    if not any(extract.lines):
        raise NotExtracted("damaged" if "damaged" in dict(extract.unread) else "no_text")
    about = json.dumps({"locations": extract.locations, "unread": extract.unread})
    for path, data in ((target.with_suffix(".json"), about.encode()), (target, text)):
        # The next try at this document takes over a draft that is left.
        (draft := target.with_suffix(".draft")).write_bytes(data)
        with draft.open("rb") as written:
            os.fsync(written)
        draft.replace(path)


class Rows:
    """The rows of a table as lines. A merged cell is in each of its rows."""

    def __init__(self) -> None:
        self._above: dict[int, str] = {}

    def line(self, cells: Iterable[tuple[int, str | None]]) -> list[str]:
        """Take each cell's column and text, which is None where the cell above goes on."""
        texts = {at: text and " ".join(plain(text).split()) for at, text in cells}
        self._above = {
            at: repeated(self._above.get(at, "")) if text is None else text
            for at, text in texts.items()
        }
        return [f"| {' | '.join(self._above.values())} |"] if any(texts.values()) else []


def repeated(text: str) -> str:
    if len(text) <= _REPEATED_CHARACTERS:
        return text
    start = text[: _REPEATED_CHARACTERS - 3].rstrip("~")
    return f"{start}…~~" if start.count("~~") % 2 else f"{start}…"
