"""Telling text from other content by a file's first bytes."""

import codecs
import re

from searchapp.core.text import UTF_16_MARKS
from searchapp.formats.registry import OLD_OFFICE_SIGNATURE
from searchapp.sources.files.skips import Skip

HEAD_BYTES = 8192

# Each is long enough, or odd enough, that no text file starts with it by chance.
_BINARY_SIGNATURE = re.compile(
    rb"""\x89PNG\r\n | \xff\xd8\xff | GIF8[79]a | II\*\0 | MM\0\* | RIFF....(WEBP|WAVE|AVI\ )
    | PK\x03\x04 | PK\x05\x06 | \x1f\x8b | BZh[1-9]1AY&SY | \xfd7zXZ\0 | \x28\xb5\x2f\xfd
    | 7z\xbc\xaf\x27\x1c | Rar!\x1a\x07 | !<arch>\n | \xed\xab\xee\xdb
    | \x7fELF | \xca\xfe\xba\xbe | [\xce\xcf]\xfa\xed\xfe | \0asm | MZ\x90\0
    | SQLite\ format\ 3\0 | OggS\0 | ID3[\x02-\x04]\0 | \0\0..ftyp | %PDF- | \xd0\xcf\x11\xe0""",
    re.VERBOSE | re.DOTALL,
)
_BY_SUFFIX = {
    b"doc": Skip.OLD_WORD,
    **dict.fromkeys(b"pdf docx".split(), Skip.DAMAGED),
    **dict.fromkeys(b"xls xlsx xlsm xlsb ods numbers".split(), Skip.SPREADSHEET),
    **dict.fromkeys(b"odt odp ppt pptx docm dotx pages epub".split(), Skip.UNSUPPORTED_DOCUMENT),
}
_TEXT_BYTES = bytes([*b"\t\n\v\f\r\x1b", *range(0x20, 0x7F), *range(0x80, 0x100)])


def why_not_text(name: bytes, head: bytes) -> Skip | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return Skip.UNSUPPORTED_ENCODING
    if head.startswith(UTF_16_MARKS):
        return None
    if _BINARY_SIGNATURE.match(head):
        return _why_binary(name, head)
    # The first NUL does not count, so that a stray one never hides even a short file.
    if b"\0" in head and (len(head.translate(None, _TEXT_BYTES)) - 1) * 100 > len(head):
        return Skip.UNSUPPORTED_ENCODING if _is_unmarked_utf_16(head) else _why_binary(name, head)
    return None


def _why_binary(name: bytes, head: bytes) -> Skip:
    suffix = name.rpartition(b".")[2].lower()
    # Word keeps an encrypted .docx in its old container.
    if suffix == b"docx" and head.startswith(OLD_OFFICE_SIGNATURE):
        return Skip.ENCRYPTED
    return _BY_SUFFIX.get(
        suffix, Skip.UNSUPPORTED_DOCUMENT if head[:5] == b"%PDF-" else Skip.BINARY
    )


def _is_unmarked_utf_16(head: bytes) -> bool:
    letters, zeros = sorted((head[0::2], head[1::2]), key=lambda half: half.count(0))
    return zeros.count(0) > 0.9 * len(zeros) and not letters.translate(None, _TEXT_BYTES)
