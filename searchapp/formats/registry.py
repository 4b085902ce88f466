"""Which files are documents, and how the process that extracts one can end."""

from enum import IntEnum
from typing import Literal

Kind = Literal["pdf", "word"]

SUFFIXES = (b".pdf", b".docx")
OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def may_be_document(path: bytes) -> bool:
    """Only a name makes a document, since finding one must not cost a look into every file."""
    return path[-5:].lower().endswith(SUFFIXES)


def kind_of(path: bytes, head: bytes) -> Kind | None:
    """Give None for other content under such a name, like a saved error page."""
    if not may_be_document(path):
        return None
    # Readers allow some junk before a PDF's signature.
    if b"%PDF-" in head[:1024]:
        return "pdf"
    return "word" if head.startswith(b"PK\x03\x04") else None


class Outcome(IntEnum):
    """Exit statuses. Any other is no fault of the document, so it is tried again."""

    DONE = 0
    DAMAGED = 10
    ENCRYPTED = 11
    NO_TEXT = 12
    TOO_LARGE = 13


class NotExtracted(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
