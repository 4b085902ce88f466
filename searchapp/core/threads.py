"""Work that runs beside a request."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from django.db import connections

T = TypeVar("T")


def in_thread(job: Callable[[], T]) -> Future[T]:
    """Start a job on a thread of its own, so that slow jobs never queue up behind one another."""

    def run() -> T:
        try:
            return job()
        finally:
            connections.close_all()

    thread = ThreadPoolExecutor(1)
    future = thread.submit(run)
    thread.shutdown(wait=False)
    return future
