"""Where a collection's index lives: one folder for each build, and a lock for its one writer."""

import os
import secrets
import shutil
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from searchapp.ranking.words import STEMMER_VERSION
from searchapp.sources.collection import Collection
from searchapp.sources.documents.texts import extractors

# Raise the number with any change to what is stored, including how text is cut into words.
_FORMAT = f"v1-unicode-{unicodedata.unidata_version}-stemmer-{STEMMER_VERSION}-{extractors()}"
_DRAFT = "draft"


def indexes_folder(data_folder: Path) -> Path:
    return data_folder / "indexes"


class IndexDirectory:
    def __init__(self, collection: Collection) -> None:
        assert collection.data_folder
        self.folder = indexes_folder(collection.data_folder) / collection.name

    def newest_build(self) -> Path | None:
        try:
            names = [name for name in os.listdir(self.folder) if name.startswith(f"{_FORMAT}-")]
        except OSError:
            return None
        return self.folder / max(names) if names else None

    def size(self) -> int:
        build = self.newest_build()
        with suppress(OSError):
            return sum(file.stat().st_size for file in build.iterdir()) if build else 0
        return 0

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait to be the only writer."""
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.folder / "lock"):
            try:
                self._keep_only(self.newest_build())
                yield
            finally:
                (self.folder / "progress").unlink(missing_ok=True)

    def is_being_written(self) -> bool:
        try:
            if self.folder.exists():
                with FileLock(self.folder / "lock", blocking=False):
                    pass
        except OSError as error:
            return isinstance(error, Timeout)
        return False

    @contextmanager
    def new_build(self) -> Iterator[Path]:
        """Give a folder to fill, which readers see only once it is whole, and under a new name."""
        draft = self.folder / f"{_DRAFT}-{secrets.token_hex(4)}"
        draft.mkdir()
        try:
            yield draft
            for file in draft.iterdir():
                with file.open("rb") as written:
                    os.fsync(written.fileno())
            self._keep_only(draft.rename(self.folder / f"{_FORMAT}-{time.time_ns()}"))
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def note_progress(self, line: str) -> None:
        with suppress(OSError):
            (self.folder / "progress").write_text(line)

    def progress(self) -> str:
        try:
            return (self.folder / "progress").read_text() if self.is_being_written() else ""
        except OSError:
            return ""

    def _keep_only(self, build: Path | None) -> None:
        for found in self.folder.iterdir():
            if found != build:
                shutil.rmtree(found, ignore_errors=True)
