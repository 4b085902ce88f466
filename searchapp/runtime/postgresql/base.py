"""With a pool, a thread has a connection only during a statement or a transaction.

Django would leave it with the thread until the request ends. A few requests that wait for ripgrep,
the web or a lock would then empty the pool, and those that wait for another thread would deadlock.
"""

import atexit
import logging
import math
import select
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self
from weakref import WeakSet

import psycopg
from django.db import Error
from django.db.backends import utils
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool, PoolTimeout

from searchapp.runtime import limits
from searchapp.runtime.storage import PoolFull, Unreachable

logger = logging.getLogger(__name__)

# The pool does not tell those who wait that it has failed to connect, so they look this often.
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_TRUSTED_UNCHECKED = 1.0
# A connection to a server that has vanished must not keep its place in the pool.
_LIMITS_ON_SILENCE: dict[str, Any] = {
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
}
# The query for withheld notes looks so costly that it would be compiled, for up to half a second.
# Our cursors are read to their end. Planned for a tenth, they would pass over indexes.
_PLANNING = "SET jit = off; SET cursor_tuple_fraction = 1"


class _PooledConnection(psycopg.Connection[Any]):
    made: WeakSet["_PooledConnection"] = WeakSet()
    made_lock = threading.Lock()
    # Why the last attempt to connect failed, if it did.
    failure = ""
    failed_at = -math.inf
    lent_at = -math.inf

    @classmethod
    def connect(cls, conninfo: str = "", **parameters: Any) -> Self:
        try:
            new = super().connect(conninfo, **_LIMITS_ON_SILENCE | parameters)
            # A command waits out another writer, but a request must not.
            new.execute(f"SET lock_timeout = '{limits.LOCK_SECONDS}s'; {_PLANNING}")
        except psycopg.Error as error:
            if str(error) != cls.failure:
                logger.error("No connection to PostgreSQL could be made: %s", error)
            cls.failure, cls.failed_at = str(error), time.monotonic()
            raise
        cls.failure = ""
        with cls.made_lock:
            cls.made.add(new)
        return new

    @classmethod
    def any_is_open(cls) -> bool:
        with cls.made_lock:
            return any(not made.closed for made in cls.made)

    def is_alive(self) -> bool:
        """A server that ends a session says so, which saves a round trip for each statement."""
        poll = select.poll()
        poll.register(self, select.POLLIN)
        before, self.lent_at = self.lent_at, time.monotonic()
        if self.lent_at - before > _SECONDS_TRUSTED_UNCHECKED or poll.poll(0):
            try:
                ConnectionPool.check_connection(self)
            except psycopg.Error:
                self.close()
        return not self.closed


class _Cursor(utils.CursorWrapper):
    def close(self) -> None:
        try:
            self.cursor.close()
        finally:
            self.db.open_cursors.discard(self)
            self.db.give_back_if_idle()


class DatabaseWrapper(base.DatabaseWrapper):
    # django-stubs lacks these.
    pool: Any
    _thread_ident: int

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.open_cursors: WeakSet[_Cursor] = WeakSet()
        self._holds = 0

    def use_a_pool(self, size: int) -> None:
        """This holds for all threads. It opens at the first statement, so fork before that."""
        self.close()
        self.close_pool()
        # The pool's own check sleeps after each dead connection, as all are after a restart.
        self.settings_dict |= {"CONN_MAX_AGE": 0, "CONN_HEALTH_CHECKS": False}
        self.settings_dict["OPTIONS"]["pool"] = {
            "connection_class": _PooledConnection,
            "min_size": 1,
            "max_size": size,
            # The next statement tries again. Backing off would outlast the outage.
            "reconnect_timeout": 0,
        }
        atexit.register(self.pool.close, timeout=_SECONDS_BETWEEN_LOOKS)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            new = super().get_new_connection(conn_params)
            new.execute(_PLANNING)
            new.commit()
            return new
        started = time.monotonic()
        while time.monotonic() - started < limits.POOL_SECONDS:
            # Whoever stops to look loses their place in the queue, so only an outage is worth it.
            is_up = _PooledConnection.any_is_open()
            self.pool.timeout = limits.POOL_SECONDS if is_up else _SECONDS_BETWEEN_LOOKS
            try:
                lent = super().get_new_connection(conn_params)
            except PoolTimeout:
                if _PooledConnection.failed_at > started and not _PooledConnection.any_is_open():
                    break
            else:
                if lent.is_alive():
                    return lent
                self.pool.putconn(lent)
        if _PooledConnection.any_is_open():
            raise PoolFull(f"{self.pool.max_size} in this worker")
        raise Unreachable(_PooledConnection.failure or "it does not answer")

    def connect(self) -> None:
        with self._holding():
            super().connect()

    def make_cursor(self, cursor: Any) -> utils.CursorWrapper:
        self.open_cursors.add(wrapper := _Cursor(cursor, self))
        return wrapper

    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        """Django ends every transaction with this."""
        super().set_autocommit(autocommit, *arguments, **options)
        self.give_back_if_idle()

    def give_back_if_idle(self) -> None:
        is_in_use = self._holds or self.open_cursors or self.in_atomic_block or not self.autocommit
        # The garbage collector may close a cursor on any thread.
        if self.pool and not is_in_use and self._thread_ident == threading.get_ident():
            self.close()

    def close(self) -> None:
        """A cursor that was not read to its end would stay on the server, with all its rows."""
        while self.pool and self.open_cursors:
            with suppress(KeyError, psycopg.Error):
                self.open_cursors.pop().cursor.close()
        super().close()

    def keeps_others_waiting(self) -> bool:
        return bool(self.connection and self.pool and self.pool.get_stats()["requests_waiting"])

    @contextmanager
    def one_session(self) -> Iterator[None]:
        """Keep one connection, and leave no lock or temporary table on it for its next user."""
        try:
            with self._holding():
                yield
        finally:
            if self.pool and self.connection and not self._holds and not self.in_atomic_block:
                try:
                    with self.wrap_database_errors:
                        self.connection.execute("SELECT pg_advisory_unlock_all(); DISCARD TEMP")
                except Error:
                    self.connection.close()
                self.give_back_if_idle()

    @contextmanager
    def _holding(self) -> Iterator[None]:
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
