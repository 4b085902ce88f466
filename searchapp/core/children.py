"""Running Python in child processes, which end with their parent even on `kill -9`."""

import gc
import os
import pickle
import select
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_BATCH = 40


class ChildEnded(OSError):
    pass


class Child:
    """Unlike multiprocessing, this needs no fork of a threaded process, and no further helper."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Otherwise numpy starts a thread for each core, for sums that we never ask of it.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,
        )

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        assert self._process.stdin
        assert self._process.stdout
        try:
            self._process.stdin.write(pickle.dumps((function, arguments)))
            self._process.stdin.flush()
            result: T
            result, error = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise ChildEnded(0, f"its process ended with status {self._process.wait()}") from None
        if error:
            raise error
        return result

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self.kill()


def serve() -> None:
    end_with_the_parent()
    collect_seldom()
    while True:
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            outcome: tuple[Any, Exception | None] = function(*arguments), None
        except Exception as error:
            outcome = None, error
        sys.stdout.buffer.write(pickle.dumps(outcome))
        sys.stdout.buffer.flush()


def collect_seldom() -> None:
    """Indexing makes millions of small objects, hardly any of which are in a cycle."""
    gc.set_threshold(100_000)


def end_with_the_parent() -> None:
    """Exit when the other end of standard input is closed."""

    def wait() -> None:
        hang_up = select.poll()
        hang_up.register(0, select.POLLHUP)
        hang_up.poll()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def on_all_cores(
    function: Callable[[list[T]], list[U]], items: Iterable[T], worth_it: bool
) -> Iterator[U]:
    """Map batches in order, here and in one child for each other core, if that is `worth_it`."""
    cores, remaining = min(os.cpu_count() or 1, 8), iter(items)
    batches = iter(lambda: list(islice(remaining, _BATCH)), [])
    if cores == 1 or not worth_it:
        yield from chain.from_iterable(map(function, batches))
        return
    idle: SimpleQueue[Child | None] = SimpleQueue()

    def run(batch: list[T]) -> list[U]:
        child = idle.get()
        try:
            return child.call(function, batch) if child else function(batch)
        finally:
            idle.put(child)

    with ExitStack() as started:
        started.callback(gc.set_threshold, *gc.get_threshold())
        collect_seldom()
        idle.put(None)
        for _ in range(cores - 1):
            idle.put(child := Child())
            started.callback(child.close)
        pool = ThreadPoolExecutor(cores)
        started.callback(pool.shutdown, cancel_futures=True)
        running: deque[Future[list[U]]] = deque()
        for batch in batches:
            running.append(pool.submit(run, batch))
            if len(running) > 4 * cores:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
