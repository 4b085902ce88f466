"""One sync at a time. Both kinds of lock vanish with their process, even on `kill -9`."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error, connection

from searchapp.notes.mirror.upstream import SyncFailed

_ADVISORY_KEY = int.from_bytes(b"hld-sync")


class AlreadyRunning(SyncFailed):
    def __init__(self) -> None:
        super().__init__("Another sync is already running.")


@contextmanager
def sync_lock() -> Iterator[None]:
    if connection.vendor == "postgresql":
        if not _ask("pg_try_advisory_lock"):
            raise AlreadyRunning
        try:
            yield
        finally:
            with suppress(Error):
                _ask("pg_advisory_unlock")
        return
    with (settings.HLD_DATA_DIR / "sync.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AlreadyRunning from None
        yield


def _ask(function: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [_ADVISORY_KEY])
        return bool(cursor.fetchone()[0])
