"""What one worker wants written to the index, and the child process that is writing it."""

import logging
import math
import time
from pathlib import Path
from typing import NamedTuple

from searchapp.sources.collection import Collection
from searchapp.sources.index.child import Update
from searchapp.sources.index.directory import IndexDirectory

logger = logging.getLogger(__name__)

# A large file must be left alone for longer, or a busy log would keep the writer at work for ever.
_BYTES_A_QUIET_SECOND = 100_000
SECONDS_BETWEEN_ASKED_WRITES = 10.0
FIRST_RETRY_SECONDS = 5.0
_LONGEST_RETRY_SECONDS = 600.0


class _Wanted(NamedTuple):
    heard_at: float
    due_at: float


class WriteQueue:
    def __init__(self, collection: Collection) -> None:
        self.failure: str | None = None
        self._collection = collection
        self._directory = IndexDirectory(collection)
        self._wanted: dict[bytes, _Wanted] = {}
        self._update: Update | None = None
        self._handed_over: list[bytes] = []
        self._retry_at = self._retry_seconds = 0.0
        self._asked = False
        self._written_at = -math.inf

    def holds(self, path: bytes, heard_at: float) -> bool:
        return path in self._wanted and self._wanted[path].heard_at == heard_at

    def add(self, path: bytes, heard_at: float, size: int) -> None:
        self._wanted[path] = _Wanted(heard_at, heard_at + size / _BYTES_A_QUIET_SECOND)

    def clear(self) -> None:
        self._wanted.clear()

    def collect(self) -> None:
        """Note the end of the child, so that the files it was given are looked at again."""
        if self._update and not self._update.is_running():
            update, self._update = self._update, None
            self._note(update.finish())
            for path in self._handed_over:
                self._wanted.pop(path, None)

    def write_due_files(self, heard_at: dict[bytes, float]) -> None:
        """`heard_at` has each changed file's last event, since one changed anew must wait anew."""
        now = time.monotonic()
        due = [
            path
            for path, wanted in self._wanted.items()
            if wanted.due_at <= now and heard_at.get(path, wanted.heard_at) == wanted.heard_at
        ]
        if due:
            self._start(due, None)

    def write_all(self, replace: Path | None = None) -> bool:
        """Tell whether it was started: a failure, or another writer, puts it off."""
        return self._start(None, replace)

    def ask(self) -> None:
        """Note, from any thread, that a Query found the index behind its files or damaged."""
        self._asked = True

    def write_if_asked(self) -> None:
        # A file that never stops changing must not start a process for every Query.
        is_time = time.monotonic() >= self._written_at + SECONDS_BETWEEN_ASKED_WRITES
        if self._asked and is_time and self.write_all():
            self._asked, self._written_at = False, time.monotonic()

    def stop(self) -> None:
        if self._update:
            self._update.finish()

    def _start(self, paths: list[bytes] | None, replace: Path | None) -> bool:
        if self._update or time.monotonic() < self._retry_at or self._directory.is_being_written():
            return False
        self._update, self._handed_over = Update(self._collection, paths, replace), paths or []
        return True

    def _note(self, failure: str | None) -> None:
        if failure and failure != self.failure:
            logger.warning("%s", failure)
        self.failure = failure
        longer = min(max(self._retry_seconds * 2, FIRST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
        self._retry_seconds = longer if failure else 0
        self._retry_at = time.monotonic() + self._retry_seconds
