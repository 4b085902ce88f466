"""Locks between all processes that share the database. Each vanishes with its process."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error, connection
from filelock import FileLock, Timeout

# Every version that may run beside this one has to use the same numbers.
_ADVISORY_KEYS = {
    "migrate": 0x484C4401,
    "sync": int.from_bytes(b"hld-sync"),
    "import": int.from_bytes(b"hld-impo"),
}
_OTHERS_OF_OURS = (
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
    "AND application_name = current_setting('application_name') AND pid <> pg_backend_pid()"
)


class InUse(Exception):
    pass


@contextmanager
def database_lock(name: str, *, wait: bool = True) -> Iterator[None]:
    """Without `wait`, raise filelock's Timeout if another process holds it."""
    if connection.vendor != "postgresql":
        with FileLock(settings.HLD_DATA_DIR / f"{name}.lock", blocking=wait):
            yield
        return
    with connection.one_session():  # type: ignore[attr-defined]
        if _advisory("pg_advisory_lock" if wait else "pg_try_advisory_lock", name) is False:
            raise Timeout(name)
        try:
            yield
        finally:
            with suppress(Error):
                _advisory("pg_advisory_unlock", name)


def mark_as_served() -> None:
    """Call this in a server. The mark lasts until the last of its forks ends."""
    fcntl.flock(_open_serving_lock(), fcntl.LOCK_SH)


@contextmanager
def without_servers() -> Iterator[None]:
    """Raise InUse while a server runs, on any host. One that starts meanwhile waits."""
    with database_lock("migrate"), open(_open_serving_lock()) as lock, connection.cursor() as asked:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InUse from None
        if connection.vendor == "postgresql" and asked.execute(_OTHERS_OF_OURS).fetchone():
            raise InUse
        yield


def _open_serving_lock() -> int:
    return os.open(settings.HLD_DATA_DIR / "serving.lock", os.O_RDWR | os.O_CREAT, 0o600)


def _advisory(function: str, name: str) -> object:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [_ADVISORY_KEYS[name]])
        return cursor.fetchone()[0]
