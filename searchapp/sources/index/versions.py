"""Telling one version of a file from another: cheaply by its stamp, or for sure by its digest."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from searchapp.core import limits
from searchapp.sources.files.opening import open_inside
from searchapp.sources.files.skips import Skip
from searchapp.sources.files.source_files import SourceFiles
from searchapp.sources.files.stamps import lasting_stamp


class NotExtractedYet(OSError):
    pass


@dataclass(frozen=True)
class Contents:
    """`data` is None if the file is not text or is too large to index. A young stamp is None."""

    data: bytes | None
    skip: Skip | None
    digest: bytes
    stamp: int | None
    size: int
    hard_linked: bool


def read_contents(files: SourceFiles, path: bytes) -> Contents:
    """Raise OSError unless a readable, regular file stands there. A document gives its text."""
    with open_inside(files.collection.root, path) as file:
        status = os.fstat(file.fileno())
        stamp, found = lasting_stamp(status), files.text_in(file, path)
        if found is Skip.NOT_EXTRACTED:
            raise NotExtractedYet
        skip = found if isinstance(found, Skip) else None
        size = found.stat().st_size if isinstance(found, Path) else status.st_size
        data = None
        if not skip and size <= limits.INDEXED_FILE_BYTES:
            # What is appended meanwhile changes the stamp and raises an event of its own.
            data = found.read_bytes() if isinstance(found, Path) else file.read(size)
    return Contents(
        data=data,
        skip=skip,
        digest=(skip or "").encode() if data is None else hashlib.sha256(data).digest()[:16],
        stamp=stamp,
        size=size,
        hard_linked=status.st_nlink > 1,
    )
