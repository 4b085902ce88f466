"""The lines of an RTF file."""

import re
from functools import reduce
from typing import IO

from searchapp.formats.blocks import add_document, document_of
from searchapp.formats.extract import Extract

_DEEPEST_GROUP = 8
_INSIDE = reduce(
    lambda inner, _: rb"(?:\\.|[^{}\\]++|\{%s\})*+" % inner, range(_DEEPEST_GROUP), rb"[^{}]*+"
)
# anydoc passes over these groups, so they are put at the end as ordinary paragraphs.
_SET_APART = re.compile(
    rb"(?s)(?<!\\)\{\\(?:(?:header|footer)[lrf]?|\*\\annotation)(?![a-z]) ?(%s)\}" % _INSIDE
)


def read(file: IO[bytes], extract: Extract) -> None:
    data = file.read()
    apart = b"".join(rb"\par\pard{%s}" % text for text in dict.fromkeys(_SET_APART.findall(data)))
    body = _SET_APART.sub(b"{}", data[data.index(b"{") :]).rstrip(b"\0 \r\n").removesuffix(b"}")
    add_document(document_of(body + apart + b"}", extract, "rtf"), extract)
