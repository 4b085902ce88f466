"""A bound on the searches that run ripgrep at once in this process."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from searchapp import limits
from searchapp.answers import OVERLOADED, Answer, R, unavailable
from searchapp.errors import InvalidInput
from searchapp.sources.ripgrep import RipgrepError


class Slots:
    def __init__(self, count: int) -> None:
        self.resize(count)

    def resize(self, count: int) -> None:
        self._any = threading.Semaphore(count)
        # A regex can take its whole time limit, so such searches leave room for the others.
        self._regex = threading.Semaphore(max(count // 2, 1))

    def answer(self, job: Callable[[], Answer[R]], *, regex: bool = False) -> Answer[R]:
        """Queue briefly for a slot. Without one, or if ripgrep fails, answer `unavailable`."""
        deadline = time.monotonic() + limits.QUEUE_SECONDS
        with ExitStack() as held:
            for semaphore in [self._regex, self._any] if regex else [self._any]:
                if not semaphore.acquire(timeout=max(deadline - time.monotonic(), 0)):
                    detail = "The server is busy with other searches. Try again in a moment."
                    return unavailable(OVERLOADED, detail)
                held.callback(semaphore.release)
            try:
                return job()
            except InvalidInput:
                raise
            except RipgrepError as error:
                return unavailable("ripgrep", str(error))


slots = Slots(limits.CONCURRENT_SEARCHES)
