"""The extracted texts in the data folder. Each is named after its document's content.

A link named after a file's stamp spares hashing it again. All of this is disposable.
"""

import hashlib
import os
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from searchapp.sources.collection import Collection
from searchapp.sources.files.skips import Skip
from searchapp.sources.files.stamps import lasting_stamp

# Raise this with any change to the lines that a document gives.
_FORMAT = 1
_SECONDS_OF_HASHING = 1.0


@cache
def extractors() -> str:
    return f"text{_FORMAT}-pdfium{version('pypdfium2')}"


class Texts:
    """Serves one request, which spends only so long on hashing files that it has not seen."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._data_folder = collection.data_folder
        self._seconds_left = _SECONDS_OF_HASHING

    @property
    def folder(self) -> Path:
        if self._data_folder is None:
            raise FileNotFoundError
        return self._data_folder / "extracted" / extractors()

    def of(self, file: BinaryIO) -> Path | Skip:
        """Find an open document's text, or why it has none."""
        if self._data_folder is None:
            return Skip.NOT_EXTRACTED
        digest = self.known_digest(file)
        if digest is None and self._seconds_left > 0:
            started = time.monotonic()
            digest = self.digest(file)
            self._seconds_left -= time.monotonic() - started
        return self.under(digest) if digest else Skip.NOT_EXTRACTED

    def under(self, digest: str) -> Path | Skip:
        if (text := self.folder / f"{digest}.txt").exists():
            return text
        with suppress(OSError, ValueError):
            return Skip(os.readlink(self.folder / f"{digest}.failed"))
        return Skip.NOT_EXTRACTED

    def known_digest(self, file: BinaryIO) -> str | None:
        with suppress(OSError):
            link = self.stamp_link(file)
            return os.readlink(link) if link else None
        return None

    def digest(self, file: BinaryIO) -> str:
        link = self.stamp_link(file)
        file.seek(0)
        digest = hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
        if link:
            with suppress(OSError):
                link.symlink_to(digest)
        return digest

    def stamp_link(self, file: BinaryIO) -> Path | None:
        status = os.fstat(file.fileno())
        stamp = lasting_stamp(status)
        return None if stamp is None else self.folder / f"{status.st_dev:x}-{stamp:x}.stamp"
