"""The lines of whatever anydoc reads, marked as those of a Word file are.

Only its `to_document` is used, which has no way to its hosted service.
"""

from collections.abc import Iterable, Iterator

import anydoc

from searchapp.formats.extract import Extract, NotExtracted, Outcome


def document_of(data: bytes, extract: Extract, usual: anydoc.Format) -> anydoc.Document:
    try:
        document = anydoc.to_document(data, anydoc.format_from_bytes(data) or usual)
    except anydoc.EncryptedError:
        raise NotExtracted(Outcome.ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise NotExtracted(Outcome.TOO_LARGE) from None
    assets = document.assets
    extract.leave_pictures(len(a.data) for a in assets if a.media_type.startswith("image/"))
    if not all(asset.media_type.startswith("image/") for asset in assets):
        extract.leave("unread_part", "The files that are embedded in it are not searched.")
    return document


def add_document(document: anydoc.Document, extract: Extract) -> None:
    for block in [*document.blocks, *(block for note in document.notes for block in note.blocks)]:
        extract.add_block(lines_of([block]))


def lines_of(blocks: Iterable[anydoc.Block] | None) -> Iterator[str]:
    for block in blocks or ():
        if block.list:
            yield from _items(block.list)
        elif block.table:
            yield from _rows(block.table)
        elif block.kind == "code_block":
            yield from ("```", (block.text or "").rstrip("\n"), "```")
        elif (text := block.text or _text(block.content)).strip():
            mark = "#" * (block.level or 1) + " " if block.kind == "heading" else ""
            yield mark + (" ".join(text.split()) if mark else text)
        else:
            yield from lines_of(block.blocks)


def _items(listing: anydoc.List) -> Iterator[str]:
    for number, item in enumerate(listing.items, listing.start):
        mark = "-" if listing.marker == "bullet" else item.marker_label or f"{number}."
        for at, line in enumerate(lines_of(item.blocks)):
            yield f"  {line}" if at else f"{mark} {line}"


def _rows(table: anydoc.Table) -> Iterator[str]:
    for row in table.grid:
        cells = [list(lines_of(slot.cell.blocks)) for slot in row if slot.cell]
        if table.kind == "layout":
            yield from (line for cell in cells for line in cell)
        elif any(cells):
            yield f"| {' | '.join(' '.join(' '.join(cell).split()) for cell in cells)} |"


def _text(inlines: Iterable[anydoc.Inline] | None) -> str:
    return "".join(
        "\n" if inline.kind == "line_break" else inline.text or _text(inline.content)
        for inline in inlines or ()
    )
