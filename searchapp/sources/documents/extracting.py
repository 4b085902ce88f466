"""Extracting one document in a child process, so that no file can hang or kill the server."""

import hashlib
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO, BinaryIO

from filelock import FileLock

from searchapp.core import limits
from searchapp.formats.registry import Kind, Outcome, kind_of
from searchapp.sources.collection import Collection
from searchapp.sources.documents.texts import Texts
from searchapp.sources.files.opening import open_inside
from searchapp.sources.files.skips import HEAD_BYTES, Skip

_FAILURES = {
    Outcome.DAMAGED: Skip.DAMAGED,
    Outcome.ENCRYPTED: Skip.ENCRYPTED,
    Outcome.NO_TEXT: Skip.NO_TEXT,
    Outcome.TOO_LARGE: Skip.TOO_LARGE,
    -signal.SIGALRM: Skip.TOO_SLOW,
    # PDFium traps when it runs out of memory.
    **dict.fromkeys((-signal.SIGABRT, -signal.SIGTRAP, -signal.SIGILL), Skip.TOO_LARGE),
    **dict.fromkeys((-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGFPE), Skip.DAMAGED),
}
_COPIED_BYTES = 1 << 20


class ExtractionFailed(Exception):
    """Not through any fault of the document, so nothing is recorded of it."""


def extract(collection: Collection, path: bytes) -> bool:
    """Record a document's text or why it has none. Tell whether that had still to be done."""
    texts = Texts(collection)
    try:
        file = open_inside(collection.root, path)
    except OSError:
        return False
    try:
        with file:
            kind = kind_of(path, os.pread(file.fileno(), HEAD_BYTES, 0))
            if kind is None:
                return False
            for folder in (texts.folder.parents[1], texts.folder.parent, texts.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            digest = texts.known_digest(file) or texts.digest(file)
            # This spares two workers the same work.
            with FileLock(texts.folder / f"{digest}.lock"):
                is_new = texts.under(digest) is Skip.NOT_EXTRACTED
                return is_new and _extract(texts, file, kind, digest)
    except OSError as error:
        raise ExtractionFailed(error.strerror) from error


def _extract(texts: Texts, file: BinaryIO, kind: Kind, locked: str) -> bool:
    # These have no names, so a killed process leaves nothing behind.
    with (
        tempfile.TemporaryFile(dir=texts.folder) as copy,
        tempfile.TemporaryFile(dir=texts.folder) as text,
    ):
        # The text is named after the very bytes that were read, whatever happens to the file.
        digest = _copy(file, copy)
        status = _run(kind, copy, text)
        if status in _FAILURES:
            with suppress(FileExistsError):
                (texts.folder / f"{digest}.failed").symlink_to(_FAILURES[status])
        else:
            # The next try at this document takes over a draft that is left.
            with (draft := texts.folder / f"{locked}.draft").open("wb") as written:
                _copy(text, written)
                os.fsync(written.fileno())
            draft.replace(texts.folder / f"{digest}.txt")
    return True


def _copy(file: IO[bytes], copy: IO[bytes]) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    while chunk := file.read(_COPIED_BYTES):
        digest.update(chunk)
        copy.write(chunk)
    copy.flush()
    return digest.hexdigest()


def _run(kind: Kind, copy: IO[bytes], text: IO[bytes]) -> int:
    bounds = limits.EXTRACTION_SECONDS, limits.EXTRACTION_MEMORY_BYTES, limits.UNPACKED_BYTES
    command = [sys.executable, "-P", "-m", "searchapp.formats", kind, *map(str, bounds)]
    copy.seek(0)
    done = subprocess.run(command, stdin=copy, stdout=text, stderr=subprocess.PIPE)
    if done.returncode != Outcome.DONE and done.returncode not in _FAILURES:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ExtractionFailed(last_words or f"its process ended with status {done.returncode}")
    return done.returncode
