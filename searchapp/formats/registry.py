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
