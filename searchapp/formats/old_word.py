"""The lines of a `.doc` file."""

import struct
from typing import IO

import olefile

from searchapp.formats.blocks import add_document, document_of
from searchapp.formats.extract import Extract

# Where the file's header counts the characters of what anydoc does not read.
_COUNTS = {"headers and footers": 0x54, "comments": 0x5C, "text boxes": 0x64}
# Even empty ones have some marks.
_LEAST_CHARACTERS = 10


def read(file: IO[bytes], extract: Extract) -> None:
    add_document(document_of(file.read(), extract, "doc"), extract)
    with olefile.OleFileIO(file) as container:
        header = (
            container.openstream("WordDocument").read(0x68)
            if container.exists("WordDocument")
            else b""
        )
    for parts, offset in _COUNTS.items() if header else ():
        if struct.unpack_from("<i", header, offset)[0] > _LEAST_CHARACTERS:
            extract.leave("unread_part", f"Its {parts} are not searched. Save it as .docx.")
