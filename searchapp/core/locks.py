"""Locks between all processes that share the database. Each vanishes with its process."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error, connection
from filelock import FileLock, Timeout

from searchapp.core.pooling import one_session

# Every version that may run beside this one has to use the same numbers.
_ADVISORY_KEYS = {
    "migrate": 0x484C4401,
    "sync": int.from_bytes(b"hld-sync"),
    "import": int.from_bytes(b"hld-impo"),
}


@contextmanager
def database_lock(name: str, *, wait: bool = True) -> Iterator[None]:
    """Without `wait`, raise filelock's Timeout if another process holds it."""
    if connection.vendor != "postgresql":
        with FileLock(settings.HLD_DATA_DIR / f"{name}.lock", blocking=wait):
            yield
        return
    with one_session():
        if _advisory("pg_advisory_lock" if wait else "pg_try_advisory_lock", name) is False:
            raise Timeout(name)
        try:
            yield
        finally:
            with suppress(Error):
                _advisory("pg_advisory_unlock", name)


def _advisory(function: str, name: str) -> object:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [_ADVISORY_KEYS[name]])
        return cursor.fetchone()[0]
