"""The lines of a Word file, marked as Markdown would mark its headings, lists and table rows."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from searchapp.formats.registry import NotExtracted, Outcome
from searchapp.formats.typography import plain

_PARAGRAPH, _ROW, _CELL, _TEXT = map(qn, ("w:p", "w:tr", "w:tc", "w:t"))
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Text that was moved away or deleted, tab stops, and the second copy of each text box.
_UNSEEN = {
    *map(qn, ("w:moveFrom", "w:del", "w:pPr")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_OTHER_PARTS = ("footnotes", "endnotes", "comments", "header", "footer")
_STYLES_FOLLOWED = 10


def lines_of(file: BinaryIO, unpacked: int) -> Iterator[str]:
    with zipfile.ZipFile(file) as archive:
        # Reading stops at each member's stated size, so these cannot be understated.
        if sum(member.file_size for member in archive.infolist()) > unpacked:
            raise NotExtracted(Outcome.TOO_LARGE)
    document = docx.Document(file)
    parts = [link for link in document.part.rels.values() if not link.is_external]
    numbering = (link.target_part.blob for link in parts if link.reltype.endswith("/numbering"))
    reader = _Reader(document.styles.element, [*map(parse_xml, numbering)])
    yield from reader.lines(document.element)
    seen: set[tuple[str, ...]] = set()
    for kind in _OTHER_PARTS:
        for link in parts:
            if link.reltype.endswith(f"/{kind}"):
                lines = tuple(filter(None, reader.lines(parse_xml(link.target_part.blob))))
                yield from ["", *lines] if lines and lines not in seen else []
                seen.add(lines)


class _Reader:
    def __init__(self, styles: Any, numberings: list[Any]) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in styles.iter(qn("w:style"))}
        self._levels: dict[tuple[str, int], Any] = {}
        self._counts: Counter[tuple[str, int]] = Counter()
        for numbering in numberings:
            kinds = {k.get(qn("w:abstractNumId")): k for k in numbering.iter(qn("w:abstractNum"))}
            for listing in numbering.iter(qn("w:num")):
                kind = kinds.get(_value(listing, "w:abstractNumId"))
                for level in () if kind is None else kind.iter(qn("w:lvl")):
                    self._levels[listing.get(qn("w:numId")), int(level.get(qn("w:ilvl")))] = level

    def lines(self, element: Any) -> Iterator[str]:
        """A blank line parts the blocks, but not the items of a list or the rows of a table."""
        was_item = None
        for text, is_item in self._blocks(element):
            yield from [""] if was_item is not None and not (is_item and was_item) else []
            yield from filter(None, map(plain, text.split("\n")))
            was_item = is_item

    def _blocks(self, element: Any) -> Iterator[tuple[str, bool]]:
        for child in element:
            if child.tag == _ROW:
                cells = [self._cell(cell) for cell in _outermost(child, _CELL)]
                yield from [(f"| {' | '.join(cells)} |", True)] if any(cells) else []
            elif child.tag not in _UNSEEN:
                if child.tag == _PARAGRAPH and plain(text := "".join(_characters(child))):
                    mark = self._mark(child)
                    yield mark + text, bool(mark) and not mark.startswith("#")
                yield from self._blocks(child)

    def _cell(self, cell: Any) -> str:
        return " ".join(" ".join(text for text, _ in self._blocks(cell)).split())

    def _mark(self, paragraph: Any) -> str:
        """Go by the paragraph's own properties, and then by those of its styles."""
        holders = [paragraph]
        style = self._styles.get(_value(paragraph, "w:pPr", "w:pStyle"))
        while style is not None and len(holders) < _STYLES_FOLLOWED:
            holders.append(style)
            style = self._styles.get(_value(style, "w:basedOn"))

        def inherited(*path: str) -> str:
            return next(filter(None, (_value(holder, *path) for holder in holders)), "")

        named = re.fullmatch(r"title|heading ([1-9])", inherited("w:name").lower())
        outline = inherited("w:pPr", "w:outlineLvl")
        if named or re.fullmatch("[0-8]", outline):
            return "#" * min(int(named[1] or 1) if named else int(outline) + 1, 6) + " "
        depth = inherited("w:pPr", "w:numPr", "w:ilvl")
        return self._item(inherited("w:pPr", "w:numPr", "w:numId"), int(depth or 0))

    def _item(self, listing: str, depth: int) -> str:
        level = self._levels.get((listing, depth))
        if level is None or _value(level, "w:numFmt") == "none":
            return ""
        for deeper in range(depth + 1, 9):
            del self._counts[listing, deeper]
        number = int(_value(level, "w:start") or 1) + self._counts[listing, depth]
        self._counts[listing, depth] += 1
        return "  " * depth + ("- " if _value(level, "w:numFmt") == "bullet" else f"{number}. ")


def _characters(element: Any) -> Iterator[str]:
    """A text box holds paragraphs of its own, which follow the one that it stands in."""
    for child in element:
        if child.tag == _TEXT:
            yield child.text or ""
        elif child.tag in _CHARACTERS:
            yield _CHARACTERS[child.tag]
        elif child.tag not in _UNSEEN and child.tag != _PARAGRAPH:
            yield from _characters(child)


def _outermost(element: Any, tag: str) -> Iterator[Any]:
    for child in element:
        yield from [child] if child.tag == tag else _outermost(child, tag)


def _value(element: Any, *path: str) -> str:
    found = element.find("/".join(map(qn, path)))
    return "" if found is None else str(found.get(qn("w:val"), ""))
