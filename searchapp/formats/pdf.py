"""The lines of a PDF. A blank line ends each page, and no other line is blank.

Scanned pages, form fields and annotations follow the last page. So the lines before them, and
Citations into those, are the same whatever else can be read.
"""

import ctypes
import math
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import product
from typing import IO, Any

import pypdfium2
from pypdfium2 import raw

from searchapp.formats import ocr
from searchapp.formats.extract import Extract, NeedsOcr, NotExtracted, Reason, plain
from searchapp.text.english import uses_in_english

# PDFium joins a word that a hyphen breaks at a line's end, and puts this in the hyphen's place.
BREAK = "\ufffe"
# These stand for a glyph with no letters of its own: one as wide as `ffi`, and a narrower one.
WIDE_GLYPH, GLYPH = "\ufdd0", "\ufdd1"

_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*){BREAK}(\w*)")
# TeX's fonts keep their ligatures among the control characters.
_UNKNOWN = rf"{WIDE_GLYPH}{GLYPH}\x0b\x0c\x0e\x0f\x1b-\x1f\ufffd"
_WITH_A_GLYPH = re.compile(rf"(?<![^\W\d_])[^\W\d_]*+(?:[{_UNKNOWN}][^\W\d_]*+)+")
_USUAL_LIGATURES = ("fi", "ff", "fl", "ffi", "ffl")
_LIGATURES = (*_USUAL_LIGATURES, "ti", "tt", "ft", "tf")
_MOST_GLYPHS = 2

# A page with less text, such as a stamp, is a scan if pictures cover this much of it.
_STAMP_CHARACTERS, _SHARE_OF_A_SCAN = 200, 0.6
_SHARE_OF_A_PICTURE = 0.05
_WIDE_GLYPH_OF_ITS_HEIGHT = 0.7
_THIN = 3
_DPI, _MAX_PIXELS = 300, 20_000_000
_SCANNED_PAGES = 500
_PAGES_NAMED = 20
_WITHOUT_OCR = {
    "now": "OCR could not read",
    "later": "needs OCR by Tesseract",
    "never": "is not read in an attachment",
}
_STRUCK = "struck through in places, which is not marked"
_STAMPED = "stamped with something that is not searched"
# A popup only repeats the annotation that it belongs to.
_WITHOUT_OWN_TEXT = (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK)
_DRAWN = (raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_FREETEXT)
_TYPED_FIELDS = (
    raw.FPDF_FORMFIELD_TEXTFIELD,
    raw.FPDF_FORMFIELD_COMBOBOX,
    raw.FPDF_FORMFIELD_LISTBOX,
)


class Mender:
    """Mends the words that a hyphen breaks, or whose ligature has no letters.

    Only the rest of the document can tell the hyphen of `kube-system` from that of `con-fig`.
    Where it does not, a list of English words does.
    """

    def __init__(self, text: str) -> None:
        text = text.lower()
        self._words = set(re.findall(r"\w+", text))
        self._hyphenated = set(re.findall(r"(?<!\w)(?=(\w+-\w+))", text))
        broken = _BROKEN_WORD.findall(text)
        joined = sum(first + second in self._words for first, second in broken)
        kept = sum(f"{first}-{second}" in self._hyphenated for first, second in broken)
        self._breaks_words = joined > kept

    def mended(self, line: str) -> str:
        spelt_out = _WITH_A_GLYPH.sub(self._spelt_out, line)
        return _BROKEN_WORD.sub(self._joined, spelt_out).replace(BREAK, "-")

    def _joined(self, found: re.Match[str]) -> str:
        first, second = found[1].lower(), found[2].lower()
        is_one_word = first + second in self._words or (
            found[2][:1].islower() and (self._breaks_words or _is_one_word(first, second))
        )
        keeps_hyphen = f"{first}-{second}" in self._hyphenated or not is_one_word
        return f"{found[1]}-{found[2]}" if keeps_hyphen else found[1] + found[2]

    def _spelt_out(self, found: re.Match[str]) -> str:
        pieces = re.split(f"[{_UNKNOWN}]", found[0])
        if not any(pieces) or len(pieces) > _MOST_GLYPHS + 1:
            # By itself, it is a bullet or the like.
            return found[0].replace(WIDE_GLYPH, "-").replace(GLYPH, "-")
        for ligatures in (_USUAL_LIGATURES, _LIGATURES):
            fillings = product(ligatures, repeat=len(pieces) - 1)
            words = ["".join(map(str.__add__, pieces, [*filling, ""])) for filling in fillings]
            best = max(words, key=lambda word: (word.lower() in self._words, uses_in_english(word)))
            if best.lower() in self._words or uses_in_english(best):
                return best
        is_inside = all(piece[-1:].islower() for piece in pieces)
        wide, narrow = ("ffi", "fi") if is_inside else ("-", "-")
        return found[0].replace(WIDE_GLYPH, wide).replace(GLYPH, narrow)


def _is_one_word(first: str, second: str) -> bool:
    return bool(uses_in_english(first + second)) and not all(map(uses_in_english, (first, second)))


@dataclass
class _Page:
    number: int
    text: str = ""
    notes: list[str] = field(default_factory=list)
    is_a_scan: bool = False
    # Why a part of it is not read, each with the words that follow "Page 2 is".
    unread: set[tuple[Reason, str]] = field(default_factory=set)


def read(file: IO[bytes], extract: Extract) -> None:
    try:
        document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise NotExtracted("encrypted" if is_locked else "damaged") from None
    document.init_forms()
    pages = [_page(document, number, extract) for number in range(1, len(document) + 1)]
    scans = [page for page in pages if page.is_a_scan]
    if scans and ocr.languages() and extract.ocr == "later":
        raise NeedsOcr(len(scans))
    mender = Mender("\n".join(page.text for page in pages))
    for page in pages if any(page.text.strip() for page in pages) else ():
        if page.number > 1:
            extract.lines.append("")
        extract.at(page=page.number)
        extract.lines += filter(None, map(plain, mender.mended(page.text).split("\n")))
    for count, page in enumerate(scans):
        if count >= _SCANNED_PAGES or not (extract.ocr == "now" and _ocr(document, page, extract)):
            page.unread.add(("no_text", f"a scan, which {_WITHOUT_OCR[extract.ocr]}"))
    for page in pages:
        notes = "\n".join(n for n in dict.fromkeys(page.notes) if n and n not in page.text)
        extract.add_block(filter(str.strip, notes.splitlines()), page=page.number)
    _name_the_unread(pages, extract)
    if document.count_attachments():
        extract.skip("unread_part", "The files that are attached to it are not searched.")


def _name_the_unread(pages: list[_Page], extract: Extract) -> None:
    for reason, what in sorted({part for page in pages for part in page.unread}):
        numbers = [str(page.number) for page in pages if (reason, what) in page.unread]
        named = ", ".join(numbers[:_PAGES_NAMED])
        if len(numbers) > _PAGES_NAMED:
            named += f" and {len(numbers) - _PAGES_NAMED:,} more"
        subject = f"Pages {named} are" if len(numbers) > 1 else f"Page {named} is"
        extract.skip(reason, f"{subject} {what}.")


def _page(document: Any, number: int, extract: Extract) -> _Page:
    try:
        with closing(document[number - 1]) as page, closing(page.get_textpage()) as characters:
            found = _Page(number, _text(characters))
            is_blank = not found.text.strip()
            kinds = [raw.FPDF_PAGEOBJ_IMAGE, *([raw.FPDF_PAGEOBJ_PATH] if is_blank else [])]
            boxes = [part.get_bounds() for part in page.get_objects(kinds)]
            area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
            share = area / max(math.prod(page.get_size()), 1)
            found.is_a_scan = len(found.text) < _STAMP_CHARACTERS and share >= _SHARE_OF_A_SCAN
            if is_blank and boxes and not found.is_a_scan:
                # A blank page often has a white background drawn on it.
                found.is_a_scan = len(set(_grey(page, 0.25)[2])) > 1
            elif not is_blank and not found.is_a_scan and share >= _SHARE_OF_A_PICTURE:
                extract.skip_pictures([math.inf])
            found.notes += _notes(page, document.formenv, found)
            if not is_blank and _has_struck_text(page, characters):
                found.unread.add(("unread_part", _STRUCK))
            return found
    except pypdfium2.PdfiumError:
        return _Page(number, unread={("damaged", "damaged")})


def _has_struck_text(page: Any, characters: Any) -> bool:
    """A PDF only draws a line, so one that starts in the middle of a letter's height counts."""
    for drawn in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, bottom, right, top = drawn.get_bounds()
        if top - bottom <= _THIN < right - left:
            middle = (bottom + top) / 2
            index = raw.FPDFText_GetCharIndexAtPos(characters, left + _THIN, middle, 2 * _THIN, 0)
            if index >= 0:
                _, low, _, high = characters.get_charbox(index, loose=True)
                if abs(middle - (low + high) / 2) < (high - low) / 5:
                    return True
    return False


def _text(characters: Any) -> str:
    """PDFium gives one mark both for a hyphen and for a glyph whose letters it does not know."""
    text, *pieces = characters.get_text_range().split(BREAK)
    parts, at = [text], len(text.encode("utf-16-le", "replace")) // 2
    for piece in pieces:
        index, mark = raw.FPDFText_GetCharIndexFromTextIndex(characters, at), BREAK
        if index >= 0 and raw.FPDFText_IsHyphen(characters, index) == 0:
            left, bottom, right, top = characters.get_charbox(index, loose=True)
            is_wide = right - left > _WIDE_GLYPH_OF_ITS_HEIGHT * (top - bottom)
            mark = WIDE_GLYPH if is_wide else GLYPH
        parts += [mark, piece]
        at += 1 + len(piece.encode("utf-16-le", "replace")) // 2
    return "".join(parts)


def _notes(page: Any, form: Any, found: _Page) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        is_hidden = raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN
        if is_hidden or kind in _WITHOUT_OWN_TEXT:
            pass
        elif kind != raw.FPDF_ANNOT_WIDGET:
            yield (text := _string(raw.FPDFAnnot_GetStringValue, note, b"Contents"))
            if (is_struck := kind == raw.FPDF_ANNOT_STRIKEOUT) or (kind in _DRAWN and not text):
                found.unread.add(("unread_part", _STRUCK if is_struck else _STAMPED))
        elif not form:
            yield _string(raw.FPDFAnnot_GetStringValue, note, b"V")
        elif raw.FPDFAnnot_GetFormFieldType(form, note) in _TYPED_FIELDS:
            flags = raw.FPDFAnnot_GetFormFieldFlags(form, note)
            if not flags & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
                yield _string(raw.FPDFAnnot_GetFormFieldValue, form, note)
            for option in range(raw.FPDFAnnot_GetOptionCount(form, note)):
                if raw.FPDFAnnot_IsOptionSelected(form, note, option):
                    yield _string(raw.FPDFAnnot_GetOptionLabel, form, note, option)
        raw.FPDFPage_CloseAnnot(note)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _ocr(document: Any, scan: _Page, extract: Extract) -> bool:
    # Each page gets the time of a whole document.
    signal.alarm(2 * extract.seconds)
    with closing(document[scan.number - 1]) as page:
        scale = min(_DPI / 72, math.sqrt(_MAX_PIXELS / max(math.prod(page.get_size()), 1)))
        width, height, pixels = _grey(page, scale)
    picture = b"P5 %d %d 255\n%s" % (width, height, pixels)
    text = ocr.text_in(picture, round(scale * 72), extract.seconds)
    lines = [line for line in text.split("\n") if line.strip() and line not in scan.text]
    extract.add_block(lines, page=scan.number, ocr=True)
    return bool(text.strip())


def _grey(page: Any, scale: float) -> tuple[int, int, bytes]:
    with closing(page.render(scale=scale, grayscale=True, draw_annots=False)) as bitmap:
        return bitmap.width, bitmap.height, bytes(bitmap.buffer)
