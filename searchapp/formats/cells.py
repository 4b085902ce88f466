"""How a workbook shows its cells. calamine gives only their values."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cache, reduce
from itertools import pairwise, product
from typing import Any, NamedTuple

import xlrd
from lxml import etree

from searchapp.formats import opendocument
from searchapp.formats.extract import struck
from searchapp.formats.ooxml import Package, is_struck

# These stand for the reader's own way of writing a date, so there is no one way to show them.
_LOCAL_DATES = (14, 22)
_BUILT_IN = xlrd.formatting.std_format_strings
# xlfmt drops the dots of `dd.mm.yyyy` unless they are quoted.
_IN_A_DATE = re.compile(r'(?i)("[^"]*"|\[[^]]*\]|[\\_*].)|(?<=[dmyh])\.')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


class Look(NamedTuple):
    """`text` replaces the value. `span` counts the rows and columns of a merged cell."""

    number_format: str = ""
    is_struck: bool = False
    text: str | None = None
    span: tuple[int, int] = (1, 1)


PLAIN = Look()
# Each has its sheet's name, and its row and column from 0.
Looks = Iterator[tuple[str, int, int, Look]]


def in_xlsx(package: Package) -> Looks:
    styles, rich_texts = dict(_styles(package)), {}
    for part in package.links(package.main, "sharedStrings").values():
        items = enumerate(_streamed(package.data(part), "{*}si"))
        rich_texts = {str(n): _runs(item) for n, item in items if item.find("{*}r") is not None}
    for sheet, part in package.sheets():
        row = -1
        for cells in _streamed(package.data(part), "{*}row"):
            row, column = int(cells.get("r", row + 2)) - 1, -1
            for cell in cells:
                letters = cell.get("r", "").rstrip("0123456789")
                column = _column(letters) if letters else column + 1
                look, kind = styles.get(cell.get("s", "0"), PLAIN), cell.get("t")
                if kind == "e":
                    look = look._replace(text=cell.findtext("{*}v"))
                elif kind == "inlineStr" and cell.find("{*}is/{*}r") is not None:
                    look = Look(text=_runs(cell.find("{*}is"))[look.is_struck])
                elif kind == "s" and rich_texts and (runs := rich_texts.get(cell.findtext("{*}v"))):
                    look = Look(text=runs[look.is_struck])
                if look != PLAIN and len(cell):
                    yield sheet, row, column, look


def in_xls(data: bytes) -> Looks:
    # It would print its warnings into the extracted text.
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    for sheet in book.sheets():
        cells = ((r, c, cell) for r in range(sheet.nrows) for c, cell in enumerate(sheet.row(r)))
        for row, column, cell in cells:
            style = book.xf_list[cell.xf_index]
            code = book.format_map[style.format_key].format_str or ""
            look = _look(style.format_key, code, book.font_list[style.font_index].struck_out)
            if runs := sheet.rich_text_runlist_map.get((row, column)):
                text = ""
                for (start, font), (end, _) in pairwise([(0, style.font_index), *runs, (None, 0)]):
                    text += struck(cell.value[start:end], book.font_list[font].struck_out)
                look = Look(text=text)
            if look != PLAIN and cell.value != "":
                yield sheet.name, row, column, look


def in_ods(archive: zipfile.ZipFile) -> Looks:
    """Such a file holds each cell's text as it was shown."""
    styles = opendocument.Styles(opendocument.shared_styles(archive))
    table, row = None, 0
    for cells in _streamed(archive.read("content.xml"), "{*}table-row"):
        if table is None:
            styles.add(cells.getroottree())
        if (parent := next(cells.iterancestors("{*}table"))) is not table:
            table, row = parent, 0
            defaults = {
                column: element.get(f"{_TABLE}default-cell-style-name")
                for columns, element in _repeated(table.iter("{*}table-column"))
                for column in columns
            }
        rows = range(row, row := row + int(cells.get(f"{_TABLE}number-rows-repeated", 1)))
        for columns, cell in _repeated(cells):
            if not len(cell):
                continue
            written = list(map(opendocument.text_of, cell.iterfind("{*}p")))
            style = cell.get(f"{_TABLE}style-name") or defaults.get(columns.start)
            styles.apply(cell, styles.of(style))
            shown = list(map(opendocument.text_of, cell.iterfind("{*}p")))
            down = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
            across = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
            is_formatted = shown != [cell.get(f"{_OFFICE}value")]
            if cell.get(f"{_OFFICE}value-type") == "string":
                is_formatted = shown != written
            if shown and (is_formatted or down * across > 1):
                look = Look(text=" ".join(shown), span=(down, across))
                for position in product(rows, columns):
                    yield table.get(f"{_TABLE}name"), *position, look


def _styles(package: Package) -> Iterator[tuple[str, Look]]:
    for root in package.linked(package.main, "styles"):
        custom = root.iterfind("{*}numFmts/*")
        codes = _BUILT_IN | {int(c.get("numFmtId")): c.get("formatCode") for c in custom}
        fonts = {str(n) for n, font in enumerate(root.iterfind("{*}fonts/*")) if is_struck(font)}
        for number, style in enumerate(root.iterfind("{*}cellXfs/*")):
            code = int(style.get("numFmtId", 0))
            yield str(number), _look(code, codes.get(code, ""), style.get("fontId") in fonts)


def _look(number: int, code: str, is_struck: bool) -> Look:
    is_general = number in _LOCAL_DATES or code.lower() in ("general", "@")
    code = _IN_A_DATE.sub(lambda found: found[1] or f'"{found[0]}"', code)
    return Look("" if is_general else code, bool(is_struck))


def _runs(item: Any) -> list[str]:
    """Give a text as it shows in a plain cell, and in a struck one. A run's own font wins."""
    runs = [
        (run.findtext("{*}t", "").replace("_x000D_", ""), run.find("{*}rPr"))
        for run in item.iterfind("{*}r")
    ]
    return [
        "".join(struck(text, in_struck if font is None else is_struck(font)) for text, font in runs)
        for in_struck in (False, True)
    ]


@cache
def _column(letters: str) -> int:
    return reduce(lambda number, letter: number * 26 + int(letter, 36) - 9, letters, 0) - 1


def _repeated(elements: Any) -> Iterator[tuple[range, Any]]:
    end = 0
    for element in elements:
        start, end = end, end + int(element.get(f"{_TABLE}number-columns-repeated", 1))
        yield range(start, end), element


def _streamed(data: bytes, tag: str) -> Iterator[Any]:
    """A large sheet does not fit into memory as one tree."""
    elements = etree.iterparse(io.BytesIO(data), tag=tag, resolve_entities=False)
    for _, element in elements:
        yield element
        element.clear()
