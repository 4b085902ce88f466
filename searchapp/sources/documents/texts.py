"""The extracted texts in the data folder. Each is named after its document's content.

A link named after a file's stamp spares hashing it again. All of this is disposable.
"""

import hashlib
import os
import time
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from searchapp.formats.registry import Format
from searchapp.sources.collection import Collection
from searchapp.sources.files.skips import Skip
from searchapp.sources.files.stamps import lasting_stamp

_SECONDS_OF_HASHING = 1.0


class Texts:
    """Serves one request, which spends only so long on hashing files that it has not seen."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._data_folder = collection.data_folder
        self._seconds_left = _SECONDS_OF_HASHING

    @property
    def all_folders(self) -> Path:
        if self._data_folder is None:
            raise FileNotFoundError
        return self._data_folder / "extracted"

    def folder(self, kind: Format) -> Path:
        """Each version of each format has its own, so a new one reads no other's files again."""
        return self.all_folders / kind.version.replace("/", "_")

    @property
    def stamps(self) -> Path:
        return self.all_folders / "stamps"

    def of(self, kind: Format, file: BinaryIO) -> Path | Skip:
        """Find an open document's text, or why it has none."""
        if self._data_folder is None:
            return Skip.NOT_EXTRACTED
        digest = self.known_digest(file)
        if digest is None and self._seconds_left > 0:
            started = time.monotonic()
            digest = self.digest(file)
            self._seconds_left -= time.monotonic() - started
        return self.under(kind, digest) if digest else Skip.NOT_EXTRACTED

    def under(self, kind: Format, digest: str) -> Path | Skip:
        if (text := self.folder(kind) / f"{digest}.txt").exists():
            return text
        with suppress(OSError, ValueError):
            return Skip(os.readlink(self.folder(kind) / f"{digest}.failed"))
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
        return None if stamp is None else self.stamps / f"{status.st_dev:x}-{stamp:x}.stamp"
