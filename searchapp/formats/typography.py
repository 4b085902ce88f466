"""Undoing what layout does to text, so that a word can be found as it is typed."""

import unicodedata

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_SPACES = dict.fromkeys([*range(0x09, 0x0E), 0x85, 0xA0, *range(0x2000, 0x200B), 0x202F], " ")
_INVISIBLE = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xAD, 0x200B, 0x2060, 0xFEFF], "")
_PLAIN = _INVISIBLE | _SPACES | _LIGATURES | {0x2010: "-", 0x2011: "-"}


def plain(line: str) -> str:
    return line.translate(_PLAIN).rstrip()
