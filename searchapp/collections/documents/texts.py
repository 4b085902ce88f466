"""The extracted texts in the data folder. Each is named after its document's content.

A link named after a file's stamp spares hashing it again. All of this is disposable.
"""

import hashlib
import json
import os
import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from io import BufferedReader
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypedDict, cast, get_args

from searchapp.collections.collection import Collection
from searchapp.collections.files.paths import lasting_stamp
from searchapp.collections.files.skips import Skip
from searchapp.formats.extract import Reason
from searchapp.formats.registry import Format

_SECONDS_OF_HASHING = 1.0
_PARTS_NAMED = 10


class Texts:
    """Serves one request, which spends only so long on hashing files that it has not seen."""

    def __init__(self, collection: Collection) -> None:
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
        started = time.monotonic()
        digest = self.digest(file, may_hash=self._seconds_left > 0)
        self._seconds_left -= time.monotonic() - started
        return recorded(self.folder(kind) / f"{digest}.txt") if digest else Skip.NOT_EXTRACTED

    def digest(self, file: BinaryIO, *, may_hash: bool = True) -> str:
        if link := self.stamp_link(file):
            with suppress(OSError):
                return os.readlink(link)
        digest = sha256_of(file) if may_hash else ""
        if link and digest:
            with suppress(OSError):
                link.symlink_to(digest)
        return digest

    def stamp_link(self, file: BinaryIO) -> Path | None:
        status = os.fstat(file.fileno())
        stamp = lasting_stamp(status)
        return None if stamp is None else self.stamps / f"{status.st_dev:x}-{stamp:x}.stamp"


def sha256_of(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()


def recorded(text: Path) -> Path | Skip:
    """Give the text if it is there. Otherwise a link beside it may name the reason."""
    with suppress(OSError, KeyError):
        return text if text.exists() else Skip[os.readlink(text.with_suffix(".failed")).upper()]
    return Skip.NOT_EXTRACTED


class Location(TypedDict, total=False):
    page: int
    sheet: str
    row: int
    slide: int
    cell: int
    ocr: bool


class Layout(NamedTuple):
    """What a text does not show itself: where its lines stand, and which parts it lacks.

    `unread` is the worst of the reasons for those, and `detail` names them.
    """

    locations: Sequence[tuple[int, Location]] = ()
    unread: Skip | None = None
    detail: str = ""

    def location_of(self, line: int) -> Location:
        if not (index := bisect_right(self.locations, line, key=itemgetter(0))):
            return {}
        start, location = self.locations[index - 1]
        return location | {"row": location["row"] + line - start} if "row" in location else location


def layout_of(text: Path) -> Layout:
    with suppress(OSError, ValueError):
        return _loaded(text.with_suffix(".json"))
    return Layout()


@lru_cache(maxsize=64)
def _loaded(file: Path) -> Layout:
    about = json.loads(file.read_bytes())
    parts = sorted(about["unread"], key=lambda part: get_args(Reason).index(part[0]))
    worst = Skip[parts[0][0].upper()] if parts else None
    details = [detail for _, detail in parts[:_PARTS_NAMED]]
    if len(parts) > _PARTS_NAMED:
        details.append(f"So are {len(parts) - _PARTS_NAMED:,} more parts.")
    return Layout(about["locations"], worst, " ".join(details))


def described(location: Location) -> str:
    words = [f"{name} {value}" for name, value in location.items() if name != "ocr"]
    return ", ".join([*words, "read by OCR"] if "ocr" in location else words)
