"""The lines of an OpenDocument text, presentation or drawing. Its sheets are workbooks."""

import io
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from searchapp.formats.blocks import add_document, document_of
from searchapp.formats.extract import Extract, NotExtracted, Outcome
from searchapp.formats.ooxml import parsed
from searchapp.formats.slides import add_slide

_SPACES = {"s": " ", "tab": " ", "line-break": "\n"}
_CLASS = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class"


def read(file: IO[bytes], extract: Extract) -> None:
    with zipfile.ZipFile(file) as archive:
        refuse_if_encrypted(archive)
        content = parsed(archive.read("content.xml"))
        styles = (
            parsed(archive.read("styles.xml")) if "styles.xml" in archive.namelist() else content
        )
    if content.find("{*}body/{*}text") is not None:
        comments = [line for note in content.iter("{*}annotation") for line in paragraphs(note)]
        # anydoc would run a comment into the word beside it.
        etree.strip_elements(content, "{*}annotation", with_tail=False)
        add_document(document_of(_repacked(file, content), extract, "odt"), extract)
        extract.add_block(comments)
        # Headers and footers, which anydoc passes over.
        shown = (line for page in styles.iter("{*}master-page") for line in paragraphs(page))
        extract.add_block(dict.fromkeys(shown))
    # anydoc does not tell where one slide ends.
    for number, page in enumerate(content.iterfind("{*}body/*/{*}page"), 1):
        titles = [frame for frame in page if frame.get(_CLASS) == "title"]
        lines = [line for frame in page if frame not in titles for line in paragraphs(frame)]
        add_slide(
            extract, number, " ".join(t for frame in titles for t in paragraphs(frame)), lines
        )
    if content.find("{*}body/{*}text") is None:
        # A master's text belongs to no one slide.
        extract.at()
        shapes = (shape for page in styles.iter("{*}master-page") for shape in page)
        own = (shape for shape in shapes if not (shape.get(_CLASS) or shape.tag.endswith("}notes")))
        extract.add_block(dict.fromkeys(line for shape in own for line in paragraphs(shape)))


def _repacked(file: IO[bytes], content: Any) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(packed, "w") as new:
        for name in dict.fromkeys(old.namelist()):
            new.writestr(name, etree.tostring(content) if name == "content.xml" else old.read(name))
    return packed.getvalue()


def refuse_if_encrypted(archive: zipfile.ZipFile) -> None:
    manifest = "META-INF/manifest.xml"
    if manifest in archive.namelist() and b"encryption-data" in archive.read(manifest):
        raise NotExtracted(Outcome.ENCRYPTED)


def paragraphs(root: Any) -> Iterator[str]:
    return filter(str.strip, ("".join(_pieces(each)) for each in root.iter("{*}p", "{*}h")))


def _pieces(element: Any) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        name = str(child.tag).rpartition("}")[2]
        if name in _SPACES:
            yield _SPACES[name]
        elif name not in ("p", "h", "page-number"):
            yield from _pieces(child)
        yield child.tail or ""
