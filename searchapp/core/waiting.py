"""Threads of a server that wait for a client or a lock. Some must always be left for searches."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from searchapp.core.pooling import keeps_others_waiting

# Ordinary waits end within this time, and are never cut short.
_SECONDS_OF_GRACE = 0.5
_THREADS_KEPT_FREE = 12

_waiting: set[int] = set()
_most = math.inf


def share(threads: int) -> None:
    """Say how many threads this process has for requests."""
    global _most
    _most = max(threads - _THREADS_KEPT_FREE, threads // 2)


@contextmanager
def waiting() -> Iterator[None]:
    _waiting.add(threading.get_ident())
    try:
        yield
    finally:
        _waiting.discard(threading.get_ident())


def must_give_up(waited: float, limit: float) -> bool:
    if waited >= limit:
        return True
    return waited >= _SECONDS_OF_GRACE and (len(_waiting) > _most or keeps_others_waiting())
