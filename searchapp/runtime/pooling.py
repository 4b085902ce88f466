"""Keeping threads and connections free for searches, while others wait for a client or a lock."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.conf import settings
from django.db import connection

from searchapp.runtime import limits

# On PostgreSQL it is the backend in `postgresql/`, whose driver is an extra.
_backend: Any = connection

# Ordinary waits end within this time, and are never cut short.
_SECONDS_OF_GRACE = 0.5
_THREADS_KEPT_FREE = 12

_waiting: set[int] = set()
_most = math.inf


def workers_allowed(wanted: int) -> int:
    if connection.vendor != "postgresql":
        return wanted
    return min(wanted, _for_workers() // limits.LEAST_CONNECTIONS_OF_A_WORKER)


def pool_connections() -> None:
    """Call this in a server. A command has one connection of its own."""
    if connection.vendor == "postgresql":
        share = _for_workers() // settings.WEB_CONCURRENCY
        _backend.use_a_pool(max(share, limits.LEAST_CONNECTIONS_OF_A_WORKER))


def _for_workers() -> int:
    return settings.HLD_DATABASE_CONNECTIONS - limits.CONNECTIONS_BESIDE_THE_POOLS


def shares_sessions() -> bool:
    """Tell whether a pooler lends one session to several clients, as in transaction mode."""
    if connection.vendor != "postgresql":
        return False
    # A pooler makes up the process id that it tells a client.
    if _session_of(_backend) == _backend.connection.info.backend_pid:
        return False
    with closing(_backend.copy()) as other:
        # Twice in a row, since a pooler may take its sessions in turn.
        rounds = {tuple(map(_session_of, [_backend, _backend, other])) for _ in range(3)}
    first, again, others = rounds.pop()
    return bool(rounds) or first != again or first == others


def _session_of(database: Any) -> int:
    with database.cursor() as cursor:
        return int(cursor.execute("SELECT pg_backend_pid()").fetchone()[0])


def share(threads: int) -> None:
    """Say how many threads this process has for requests."""
    global _most
    _most = max(threads - _THREADS_KEPT_FREE, threads // 2)


def attempts(seconds: float, already_waited: float = 0) -> Iterator[None]:
    """Loop over this to wait for something. It ends early if the wait holds up other requests."""
    started = time.monotonic() - already_waited
    _waiting.add(threading.get_ident())
    try:
        while (waited := time.monotonic() - started) < seconds:
            is_in_the_way = connection.vendor == "postgresql" and _backend.keeps_others_waiting()
            if waited >= _SECONDS_OF_GRACE and (is_in_the_way or len(_waiting) > _most):
                return
            yield
    finally:
        _waiting.discard(threading.get_ident())
