"""Rendering users' text in a child process, since a few kilobytes can cost minutes and gigabytes.

Parsers and lexers have no limits of their own, and no thread can interrupt one.
"""

import atexit
import hashlib
import os
import pickle
import resource
import signal
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from searchapp.core import limits
from searchapp.core.children import Child

T = TypeVar("T")

_AT_ONCE = 2
_SECONDS_IN_THE_QUEUE = 3
_NICENESS = 5
_LARGE_BYTES = 1_000_000
# Rust aborts when it gets no memory, and overflows its stack on deep nesting.
_KILLED_BY_A_LIMIT = (-signal.SIGPROF, -signal.SIGABRT, -signal.SIGSEGV)

_turns = threading.Semaphore(_AT_ONCE)
_idle: list[Child] = []
# Digests of the calls that went over a limit, which are not tried again.
_hopeless: deque[bytes] = deque(maxlen=1_000)


class _TooMuch(Exception):
    pass


def within_limits(function: Callable[..., T], *arguments: Any) -> T | None:
    """Give None if it takes too much time, memory or room, or gets no turn."""
    digest = hashlib.sha256(pickle.dumps((function, arguments))).digest()
    if digest in _hopeless or not _turns.acquire(timeout=_SECONDS_IN_THE_QUEUE):
        return None
    child = None
    try:
        if digest not in _hopeless:
            child = _a_child()
            result: T = pickle.loads(data := child.call(_limited, function, arguments))
            # After a large job it would keep the memory.
            if len(data) < _LARGE_BYTES:
                _idle.append(child)
                child = None
            return result
    except (_TooMuch, OSError) as error:
        if isinstance(error, _TooMuch) or (child and child.status in _KILLED_BY_A_LIMIT):
            _hopeless.append(digest)
    finally:
        if child:
            child.close()
        _turns.release()
    return None


def _a_child() -> Child:
    with suppress(IndexError):
        while (child := _idle.pop()).status is not None:
            child.close()
        return child
    return Child()


@atexit.register
def _close_the_idle() -> None:
    while _idle:
        _idle.pop().close()


def _limited(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """Time on the processor counts, so a busy host renders the same documents as an idle one."""
    os.setpriority(os.PRIO_PROCESS, 0, max(os.getpriority(os.PRIO_PROCESS, 0), _NICENESS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses this limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (limits.RENDERING_MEMORY_BYTES,) * 2)
    signal.setitimer(signal.ITIMER_PROF, limits.RENDERING_SECONDS)
    try:
        result = pickle.dumps(function(*arguments))
    except (MemoryError, RecursionError):
        result = b""
    signal.setitimer(signal.ITIMER_PROF, 0)
    if not 0 < len(result) <= limits.RENDERED_BYTES:
        raise _TooMuch
    return result
