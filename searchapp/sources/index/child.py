"""Writing the index in a child process, so that it never holds up or bloats a worker."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from searchapp.sources.collection import Collection
from searchapp.sources.index.directory import IndexDirectory
from searchapp.sources.index.writer import IndexNotWritten, update_index

_NICENESS = 10
_SECONDS_BETWEEN_PROGRESS = 0.5


class Update:
    """One run of `update_index`. It ends with its parent, even on `kill -9`."""

    def __init__(
        self, collection: Collection, paths: Sequence[bytes] | None, replace: Path | None
    ) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        assert self._process.stdin
        with suppress(BrokenPipeError):
            pickle.dump((collection, paths, replace), self._process.stdin)
            self._process.stdin.flush()

    def is_running(self) -> bool:
        return self._process.poll() is None

    def finish(self) -> str | None:
        """Stop the child if it is still going, and say why it failed, if it did."""
        said = self._process.communicate()[0].decode(errors="replace").strip()
        status = self._process.returncode
        return said or f"The indexing process ended with status {status}." if status else None


def main() -> None:
    collection, paths, replace = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    os.nice(_NICENESS)
    directory, noted_at = IndexDirectory(collection), time.monotonic()

    def progress(done: int, total: int) -> None:
        nonlocal noted_at
        if time.monotonic() - noted_at >= _SECONDS_BETWEEN_PROGRESS:
            noted_at = time.monotonic()
            directory.note_progress(f"{done:,} of {total:,} files")

    try:
        update_index(collection, paths, replace=replace, progress=progress)
    except IndexNotWritten as error:
        print(error)
        sys.exit(1)


def _end_with_the_parent() -> None:
    os.read(0, 1)
    os._exit(1)
