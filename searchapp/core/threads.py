"""Work that runs beside a request."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

from django.db import connections

T = TypeVar("T")


def in_thread(job: Callable[[], T], *, daemon: bool = False) -> Future[T]:
    """Start a job on a thread of its own, so that slow jobs never queue up behind one another.

    The process does not wait for a `daemon` when it ends.
    """
    future = Future[T]()

    def run() -> T:
        try:
            return job()
        finally:
            connections.close_all()

    def report() -> None:
        try:
            future.set_result(run())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[report], daemon=daemon).start()
    return future
