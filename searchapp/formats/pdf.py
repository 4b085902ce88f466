"""The lines of a PDF. A blank line ends each page but the last, and no other line is blank."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import BinaryIO

import pypdfium2
from pypdfium2 import raw

from searchapp.formats.registry import NotExtracted, Outcome
from searchapp.formats.typography import plain

# PDFium joins a word that a hyphen breaks at a line's end, and puts this in the hyphen's place.
_BREAK = "\ufffe"
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*){_BREAK}(\w*)")


def lines_of(file: BinaryIO) -> Iterator[str]:
    try:
        document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise NotExtracted(Outcome.ENCRYPTED if is_locked else Outcome.DAMAGED) from None
    pages = []
    for page in document:
        with closing(page), closing(page.get_textpage()) as text:
            pages.append([plain(line) for line in text.get_text_range().split("\n")])
    mend = _mender("\n".join(line for lines in pages for line in lines).lower())
    for number, lines in enumerate(pages):
        yield from [""] if number else []
        yield from (_BROKEN_WORD.sub(mend, line) for line in lines if line)


def _mender(text: str) -> Callable[[re.Match[str]], str]:
    """Only the rest of the document can tell the hyphen of `kube-system` from that of `con-fig`."""
    words = set(re.findall(r"\w+", text))
    hyphenated = set(re.findall(r"(?<!\w)(?=(\w+-\w+))", text))
    broken = _BROKEN_WORD.findall(text)
    joined = sum(first + second in words for first, second in broken)
    breaks_words = joined > sum(f"{first}-{second}" in hyphenated for first, second in broken)

    def mend(found: re.Match[str]) -> str:
        first, second = found[1].lower(), found[2].lower()
        is_one_word = first + second in words or (breaks_words and found[2][:1].islower())
        keeps_hyphen = f"{first}-{second}" in hyphenated or not is_one_word
        return found[1] + "-" * keeps_hyphen + found[2]

    return mend
