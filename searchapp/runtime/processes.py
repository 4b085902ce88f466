"""Child processes: a program with a deadline, and Python calls in a sandbox or on all cores."""

import gc
import math
import os
import pickle
import resource
import select
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple, Self, TypeVar

from searchapp.runtime.batching import batched
from searchapp.runtime.errors import OutOfTime
from searchapp.runtime.threads import start_thread

T = TypeVar("T")
U = TypeVar("U")
Argument = str | bytes | Path

# Indexing makes millions of small objects, hardly any of which are in a cycle.
BULK_GC_THRESHOLD = 100_000
READ_BYTES = 64 * 1024
_STDERR_BYTES = 32 * 1024
_POLL_SECONDS = 0.25
# A third of an ordinary process's share: quick searches go first, and a slow one still ends.
_LOW_PRIORITY = 5
_BATCH = 40


class Process:
    """Leaving the `with` block kills and reaps it, with its process group. `options` are Popen's.

    Reading its output raises `timeout_error` at the deadline, or once standard error has been
    silent for `silence` seconds. After `nice_after` seconds it gives way to other processes.
    """

    timeout_error: type[OutOfTime] = OutOfTime

    def __init__(
        self,
        command: Sequence[Argument],
        deadline: float = math.inf,
        *,
        silence: float = math.inf,
        nice_after: float = math.inf,
        **options: Any,
    ) -> None:
        # The start and the end of what it has written there.
        self.stderr = b""
        self._deadline, self._silence = deadline, silence
        self._nice_at = time.monotonic() + nice_after
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # Not a new session, which Linux would give a share of the processor of its own.
        self._popen: Any = subprocess.Popen(command, **{**pipes, "process_group": 0, **options})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._popen.poll()  # type: ignore[no-any-return]

    def kill(self) -> None:
        if self._popen.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.kill()

    def close(self) -> None:
        with suppress(BrokenPipeError), self._popen:
            self.kill()

    def send(self, data: bytes) -> None:
        """If it has ended, reading its output tells why."""
        with suppress(BrokenPipeError):
            self._popen.stdin.write(data)
            self._popen.stdin.flush()

    def chunks(self) -> Iterator[bytes]:
        """Give its output as it comes. After the last chunk, `status` is set."""
        stdout = self._popen.stdout.fileno()
        poll, pipes = select.poll(), {stdout, self._popen.stderr.fileno()}
        for pipe in pipes:
            poll.register(pipe, select.POLLIN)
        heard_at = time.monotonic()
        while pipes:
            now = time.monotonic()
            if (left := min(self._deadline, heard_at + self._silence) - now) <= 0:
                raise self.timeout_error
            if now >= self._nice_at:
                self._nice_at = math.inf
                with suppress(OSError):
                    os.setpriority(os.PRIO_PGRP, self._popen.pid, _LOW_PRIORITY)
            ready = poll.poll(math.ceil(1000 * min(left, _POLL_SECONDS)))
            # A helper that outlives it, such as ssh's shared connection, keeps standard error open.
            if not ready and stdout not in pipes and self.status is not None:
                break
            for pipe, _ in ready:
                if not (chunk := os.read(pipe, READ_BYTES)):
                    poll.unregister(pipe)
                    pipes.remove(pipe)
                elif pipe == stdout:
                    yield chunk
                else:
                    said, heard_at = self.stderr + chunk, time.monotonic()
                    self.stderr = said[:_STDERR_BYTES] + said[_STDERR_BYTES:][-_STDERR_BYTES:]
        self._popen.wait()

    def records(self, end: bytes, most: float = math.inf) -> Iterator[bytes]:
        """Split its output at `end`, while it runs. A record is cut a little past `most` bytes."""
        unfinished = bytearray()
        for chunk in self.chunks():
            *finished, rest = chunk.split(end)
            if finished:
                finished[0], unfinished = bytes(unfinished) + finished[0], bytearray()
                yield from finished
            if len(unfinished) <= most + READ_BYTES:
                unfinished += rest


class Limits(NamedTuple):
    """The kernel enforces these, even inside a library. Time ends with SIGALRM or SIGPROF."""

    seconds: float
    memory_bytes: int
    niceness: int
    timer: int = signal.ITIMER_REAL


class ChildEnded(OSError):
    def __init__(self, status: int) -> None:
        super().__init__(0, f"its process ended with status {status}")
        self.status = status

    def __reduce__(self) -> tuple[Any, ...]:
        return ChildEnded, (self.status,)


class Child(Process):
    """Python, which ends with its parent even on `kill -9`. With `limits`, it is a sandbox.

    Unlike multiprocessing, this needs no fork of a threaded process, and no further helper.
    """

    def __init__(self, limits: Limits | None = None, **options: Any) -> None:
        command = [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"]
        # Otherwise numpy starts a thread for each core, for sums that we never ask of it.
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        options.setdefault("stderr", None)
        super().__init__(command, env=environment, **options)
        self._limits = limits

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        self.send(pickle.dumps((self._limits, function, arguments)))
        try:
            result: T
            result, error = pickle.load(self._popen.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise ChildEnded(self._popen.wait()) from None
        if error:
            raise error
        return result


def serve() -> None:
    start_thread(_exit_with_the_parent)
    gc.set_threshold(BULK_GC_THRESHOLD)
    with suppress(EOFError):
        while True:
            sys.stdout.buffer.write(pickle.dumps(_run(*pickle.load(sys.stdin.buffer))))
            sys.stdout.buffer.flush()


def _run(limits: Limits | None, function: Any, arguments: Any) -> tuple[Any, Exception | None]:
    if limits:
        os.nice(max(limits.niceness - os.nice(0), 0))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # macOS refuses this limit.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (limits.memory_bytes, limits.memory_bytes))
        signal.setitimer(limits.timer, limits.seconds)
    try:
        return function(*arguments), None
    except Exception as error:
        return None, error.with_traceback(None)
    finally:
        if limits:
            signal.setitimer(limits.timer, 0)


def _exit_with_the_parent() -> None:
    hang_up = select.poll()
    hang_up.register(0, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def on_all_cores(
    function: Callable[[list[T]], list[U]], items: Iterable[T], worth_it: bool
) -> Iterator[U]:
    """Map batches in order, here and in one child for each other core, if that is `worth_it`."""
    cores, batches = min(os.cpu_count() or 1, 8), batched(items, _BATCH)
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
        gc.set_threshold(BULK_GC_THRESHOLD)
        idle.put(None)
        for _ in range(cores - 1):
            idle.put(started.enter_context(Child()))
        pool = ThreadPoolExecutor(cores)
        started.callback(pool.shutdown, cancel_futures=True)
        running: deque[Future[list[U]]] = deque()
        for batch in batches:
            running.append(pool.submit(run, batch))
            if len(running) > 4 * cores:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
