"""The lines of a workbook: one for each row, in which each value follows its column's heading."""

import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice, zip_longest
from typing import IO, Any

import python_calamine
import xlfmt

from searchapp.formats import opendocument
from searchapp.formats.blocks import add_document, document_of
from searchapp.formats.cells import PLAIN, Look, Looks, in_ods, in_xls, in_xlsx
from searchapp.formats.extract import Extract, plain, repeated, struck
from searchapp.formats.ooxml import Package, paragraph_text, parsed

_ROWS_ABOVE_THE_HEADINGS = 10
_HEADING_CHARACTERS = 60
_TINY = 1e-20
# Formatting more would use up the time of an extraction.
_FORMATTED_CELLS = 300_000
_NEVER_CALCULATED = re.compile(rb'(?<!t="str">)<f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_HEADER = re.compile(rb"<(?:odd|even|first)(?:Header|Footer)>([^<]*)")
_PROMPT = re.compile(rb'<dataValidation [^<>]*?\bprompt="([^"<]+)"')
_HEADER_CODES = re.compile(r'&(?:"[^"]*"|K\w{6}|\d+|[A-Za-z])')
# In an .xls file, the headers of the records for a comment's or a box's text, and for prompts.
_OLD_TEXT_BOX = re.compile(rb"[\xb6\xb2]\x01\x12\x00")

# By row and column.
_Looks = dict[int, dict[int, Look]]


def read(file: IO[bytes], extract: Extract) -> None:
    data = file.read()
    found, beside_the_cells = _beyond_the_values(data, extract)
    file.seek(0)
    try:
        workbook = python_calamine.CalamineWorkbook.from_filelike(file)
    except python_calamine.CalamineError:
        # It does not say why. anydoc tells an encrypted file from a damaged one, and may read it.
        add_document(document_of(data, extract, "xlsx"), extract)
        return
    looks = _looks(found, extract)
    for about in workbook.sheets_metadata:
        name = about.name
        # Unlike a hidden sheet, no reader can open it.
        if about.visible == python_calamine.SheetVisibleEnum.VeryHidden:
            continue
        if about.typ == python_calamine.SheetTypeEnum.ChartSheet:
            extract.add_block(beside_the_cells.get(name, ()), sheet=name)
            continue
        try:
            sheet = workbook.get_sheet_by_name(name)
        except (python_calamine.CalamineError, OSError):
            extract.skip("damaged", f"The sheet {name} is damaged.")
            continue
        if sheet.start or beside_the_cells.get(name):
            extract.add_block([f"# {name}"], sheet=name)
        following = None
        for number, line in _rows(sheet, looks[name]) if sheet.start else ():
            if number != following:
                extract.at(sheet=name, row=number)
            extract.lines.append(line)
            following = number + 1
        extract.add_block(beside_the_cells.get(name, ()), sheet=name)


def _beyond_the_values(data: bytes, extract: Extract) -> tuple[Looks, dict[str, list[str]]]:
    """Give how the cells look, and each sheet's comments, text boxes and charts."""
    if not data.startswith(b"PK"):
        if _OLD_TEXT_BOX.search(data):
            why = "Any comments, text boxes or prompts are not searched. Save it as .xlsx."
            extract.skip("unread_part", why)
        return in_xls(data), {}
    if "content.xml" in (archive := zipfile.ZipFile(io.BytesIO(data))).namelist():
        return in_ods(archive), _beside_ods_cells(archive, extract)
    package = Package(io.BytesIO(data))
    return in_xlsx(package), dict(_beside_xlsx_cells(package, extract))


def _looks(found: Looks, extract: Extract) -> dict[str, _Looks]:
    looks: dict[str, _Looks] = defaultdict(dict)
    try:
        for name, row, column, look in islice(found, _FORMATTED_CELLS):
            looks[name].setdefault(row, {})[column] = look
        if next(found, None):
            why = f"Past {_FORMATTED_CELLS:,} formatted cells, values are searched without formats."
            extract.skip("unread_part", why)
    # The values can still be read, as they can of an .xlsb file.
    except Exception:
        why = "Its number formats and strike-through are not read. Save it as .xlsx."
        extract.skip("unread_part", why)
    return looks


def _filled_rows(sheet: Any, looks: _Looks) -> Iterator[tuple[int, list[Any], list[str]]]:
    """Give each row's number, values and texts. A merged cell adds no row of its own."""
    left, ends = sheet.start[1], dict(sheet.merged_cell_ranges or ())
    merged: dict[int, tuple[int, str]] = {}
    # The rows come from the sheet's first on, but the columns from the first that is used.
    for row, values in enumerate(sheet.iter_rows()):
        texts = [*map(_shown, values)]
        for column, look in looks.get(row, {}).items():
            if 0 <= column - left < len(values):
                texts[column - left] = _formatted(values[column - left], look)
            if look.span != PLAIN.span:
                ends[row, column] = row + look.span[0] - 1, column + look.span[1] - 1
        merged = {at: cell for at, cell in merged.items() if cell[0] >= row}
        covered = dict(merged)
        for at in range(len(texts)) if ends else ():
            if at in merged:
                # A covered cell can keep its old value.
                texts[at] = ""
            elif end := ends.get((row, left + at)):
                merged |= dict.fromkeys(range(at, min(end[1] - left + 1, len(texts))), (end[0], ""))
                merged[at] = end[0], repeated(texts[at])
        if any(texts):
            for at, (_, text) in covered.items():
                texts[at] = text
            yield row + 1, values, texts


def _rows(sheet: python_calamine.CalamineSheet, looks: _Looks) -> Iterator[tuple[int, str]]:
    filled = _filled_rows(sheet, looks)
    top = list(islice(filled, _ROWS_ABOVE_THE_HEADINGS))
    widest = max((sum(map(bool, cells)) for *_, cells in top), default=0)
    headings: list[str] = []
    is_decided = False
    for number, values, cells in chain(top, filled):
        named = zip_longest(headings[: len(cells)], cells)
        line = " | ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)
        yield number, line
        # A title above the table fills few of its columns.
        if not is_decided and sum(map(bool, cells)) > max(widest / 2, 1):
            words = sum(isinstance(value, str) and bool(value.strip()) for value in values)
            is_decided = True
            if words * 2 > sum(map(bool, cells)):
                headings = [cell[:_HEADING_CHARACTERS] for cell in cells]


def _formatted(value: Any, look: Look) -> str:
    text = look.text
    if text is None and look.number_format and value != "":
        days = value / datetime.timedelta(1) if isinstance(value, datetime.timedelta) else None
        with suppress(ArithmeticError, ValueError):
            text = xlfmt.format_value(value if days is None else days, look.number_format)
    return _shown(struck(_shown(value) if text is None else text, look.is_struck))


def _shown(value: object) -> str:
    if isinstance(value, str):
        return " ".join(plain(value).split())
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    # A spreadsheet shows no more digits either, which hides the errors of binary fractions.
    if isinstance(value, float):
        return format(Decimal(f"{value:.15g}"), "f" if _TINY < abs(value) < 1 / _TINY else "g")
    return str(value)


def _beside_xlsx_cells(package: Package, extract: Extract) -> Iterator[tuple[str, list[str]]]:
    # The parts of an .xlsb file are not XML.
    for name, part in package.sheets() if package.main.endswith(".xml") else ():
        comments = (c for root in package.linked(part, "comments") for c in root.iter("{*}comment"))
        texts = [f"{comment.get('ref')}: {paragraph_text(comment)}" for comment in comments]
        sheet = package.data(part)
        yield name, [*texts, *package.drawn_text(part), *_headers_and_prompts(sheet)]
        if _NEVER_CALCULATED.search(sheet):
            why = f"Formulas in the sheet {name} have no value. Open the file and save it."
            extract.skip("unread_part", why)
        if package.links(part, "ctrlProp", "control"):
            extract.skip("unread_part", "Its buttons and other controls are not searched.")


def _headers_and_prompts(sheet: bytes) -> Iterator[str]:
    """Found without parsing the cells a second time."""
    written = (parsed(b"<_>%s</_>" % text).text or "" for text in _HEADER.findall(sheet))
    shown = (" ".join(_HEADER_CODES.sub(" ", text).split()) for text in written)
    yield from (text for text in shown if text not in ("", "Page"))
    yield from (parsed(b"<_>%s</_>" % text).text for text in dict.fromkeys(_PROMPT.findall(sheet)))


def _beside_ods_cells(archive: zipfile.ZipFile, extract: Extract) -> dict[str, list[str]]:
    content = archive.read("content.xml")
    if b"<draw:control" in content or b"</table:help-message>" in content:
        extract.skip("unread_part", "Its buttons and prompts are not searched.")
    # Most have none, and a large one is costly to parse twice.
    if b"<office:annotation" not in content and b"<draw:" not in content:
        return {}
    return {
        next(value for key, value in table.items() if key.endswith("}name")): [
            line
            for holder in table.iter("{*}annotation", "{*}text-box", "{*}custom-shape")
            for line in opendocument.paragraphs(holder)
        ]
        for table in parsed(content).iterfind("{*}body/*/{*}table")
    }
