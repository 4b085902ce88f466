"""The lines of a workbook: one for each row, in which each value follows its column's heading."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice, zip_longest
from typing import IO

import python_calamine

from searchapp.formats import opendocument
from searchapp.formats.blocks import add_document, document_of
from searchapp.formats.extract import Extract
from searchapp.formats.ooxml import RELATIONSHIP_ID, Package, paragraph_text, parsed
from searchapp.formats.typography import plain

_ROWS_ABOVE_THE_HEADINGS = 10
_HEADING_CHARACTERS = 60
_TINY = 1e-20
_NEVER_CALCULATED = re.compile(rb'(?<!t="str">)<f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_HEADER = re.compile(rb"<(?:odd|even|first)(?:Header|Footer)>([^<]*)")
_HEADER_CODES = re.compile(r'&(?:"[^"]*"|K\w{6}|\d+|[A-Za-z])')
# In an .xls file, the header of the record that holds a comment's or a box's text.
_OLD_TEXT_BOX = re.compile(rb"\xb6\x01\x12\x00")


def read(file: IO[bytes], extract: Extract) -> None:
    is_packed = file.read(2) == b"PK"
    beside_the_cells = _beside_the_cells(file, extract) if is_packed else {}
    file.seek(0)
    try:
        workbook = python_calamine.CalamineWorkbook.from_filelike(file)
    except python_calamine.CalamineError:
        # It does not say why. anydoc tells an encrypted file from a damaged one, and may read it.
        file.seek(0)
        add_document(document_of(file.read(), extract, "xlsx"), extract)
        return
    if not is_packed and _has_drawings(file):
        extract.leave(
            "unread_part", "Its comments and text boxes are not searched. Save it as .xlsx."
        )
    for about in workbook.sheets_metadata:
        name = about.name
        if about.typ == python_calamine.SheetTypeEnum.ChartSheet:
            extract.add_block(beside_the_cells.get(name, ()), sheet=name)
            continue
        try:
            sheet = workbook.get_sheet_by_name(name)
        except (python_calamine.CalamineError, OSError):
            extract.leave("damaged", f"The sheet {name} is damaged.")
            continue
        if sheet.start or beside_the_cells.get(name):
            extract.add_block([f"# {name}"], sheet=name)
        following = None
        for number, line in _rows(sheet) if sheet.start else ():
            if number != following:
                extract.at(sheet=name, row=number)
            extract.lines.append(line)
            following = number + 1
        extract.add_block(beside_the_cells.get(name, ()), sheet=name)


def _rows(sheet: python_calamine.CalamineSheet) -> Iterator[tuple[int, str]]:
    # The rows come from the sheet's first on, also where that is empty.
    rows = ((n, values, [*map(_shown, values)]) for n, values in enumerate(sheet.iter_rows(), 1))
    filled = (row for row in rows if any(row[2]))
    top = list(islice(filled, _ROWS_ABOVE_THE_HEADINGS))
    widest = max((sum(map(bool, cells)) for *_, cells in top), default=0)
    headings: list[str] = []
    is_decided = False
    for number, values, cells in chain(top, filled):
        named = zip_longest(headings[: len(cells)], cells)
        yield (
            number,
            " | ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell),
        )
        # A title above the table fills few of its columns.
        if not is_decided and sum(map(bool, cells)) > max(widest / 2, 1):
            words = sum(isinstance(value, str) and bool(value.strip()) for value in values)
            is_decided = True
            headings = [cell[:_HEADING_CHARACTERS] for cell in cells] * (
                words * 2 > sum(map(bool, cells))
            )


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


def _has_drawings(file: IO[bytes]) -> bool:
    file.seek(0)
    return bool(_OLD_TEXT_BOX.search(file.read()))


def _beside_the_cells(file: IO[bytes], extract: Extract) -> dict[str, list[str]]:
    """Give each sheet's comments, text boxes and charts."""
    with zipfile.ZipFile(file) as archive:
        opendocument.refuse_if_encrypted(archive)
        if "content.xml" in archive.namelist():
            return _beside_open_cells(archive.read("content.xml"))
    package = Package(file)
    if not package.main.endswith(".xml"):
        return {}
    parts, found = {link.id: link.part for link in package.links(package.main)}, {}
    for sheet in package.xml(package.main).iterfind("{*}sheets/{*}sheet"):
        if part := parts.get(sheet.get(RELATIONSHIP_ID)):
            roots = (package.xml(link.part) for link in package.links(part, "comments"))
            comments = (comment for root in roots for comment in root.iter("{*}comment"))
            texts = [f"{comment.get('ref')}: {paragraph_text(comment)}" for comment in comments]
            name, cells = sheet.get("name"), package.data(part)
            found[name] = [*texts, *package.drawn_text(part), *_headers(cells)]
            if _NEVER_CALCULATED.search(cells):
                why = f"Formulas in the sheet {name} have no value. Open the file and save it."
                extract.leave("unread_part", why)
    return found


def _headers(sheet: bytes) -> list[str]:
    """Found without parsing the cells a second time."""
    written = (parsed(b"<_>%s</_>" % text).text or "" for text in _HEADER.findall(sheet))
    shown = (" ".join(_HEADER_CODES.sub(" ", text).split()) for text in written)
    return [text for text in shown if text not in ("", "Page")]


def _beside_open_cells(content: bytes) -> dict[str, list[str]]:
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
