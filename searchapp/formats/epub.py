"""The lines of an EPUB book."""

from typing import IO

from searchapp.formats.blocks import add_document, document_of
from searchapp.formats.extract import Extract


def read(file: IO[bytes], extract: Extract) -> None:
    add_document(document_of(file.read(), extract, "epub"), extract)
