"""Telling one version of a file from another: cheaply by its stamp, or for sure by its digest."""

import hashlib
import os
import time
from dataclasses import dataclass

from searchapp import limits
from searchapp.sources.content import HEAD_BYTES, why_not_text
from searchapp.sources.opening import open_inside
from searchapp.sources.rule import SourceRule
from searchapp.sources.skips import Skip

# Some file systems count time in steps of two seconds, so a second write within one step can
# leave a stamp as it was.
STAMP_SECONDS = 2.0


def stamp_of(status: os.stat_result) -> int:
    facts = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return int.from_bytes(hashlib.blake2b(b"%d %d %d %d" % facts, digest_size=7).digest())


@dataclass(frozen=True)
class Contents:
    """`data` is None if the file is not text or is too large to index. A young stamp is None."""

    data: bytes | None
    skip: Skip | None
    digest: bytes
    stamp: int | None
    size: int
    hard_linked: bool


def read_contents(rule: SourceRule, path: bytes) -> Contents:
    """Raise OSError unless a readable, regular file stands at the path."""
    with open_inside(rule.collection.root, path) as file:
        now, status = time.time(), os.fstat(file.fileno())
        skip = why_not_text(path, os.pread(file.fileno(), HEAD_BYTES, 0))
        data = None
        if not skip and status.st_size <= limits.INDEXED_FILE_BYTES:
            # What is appended meanwhile changes the stamp and raises an event of its own.
            data = file.read(status.st_size)
    return Contents(
        data=data,
        skip=skip,
        digest=(skip or "").encode() if data is None else hashlib.sha256(data).digest()[:16],
        stamp=stamp_of(status) if now - status.st_ctime >= STAMP_SECONDS else None,
        size=status.st_size,
        hard_linked=status.st_nlink > 1,
    )
