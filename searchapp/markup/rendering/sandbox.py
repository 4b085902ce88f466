"""Rendering users' text in a child process, since a few kilobytes can cost minutes and gigabytes.

Parsers and lexers have no limits of their own, and no thread can interrupt one. Results are cached
by the digest of the call, so only pure functions belong here.
"""

import atexit
import pickle
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any, TypeVar, cast

from cachetools import LRUCache, cached

from searchapp.runtime import limits
from searchapp.runtime.processes import Child, Limits

T = TypeVar("T")

_AT_ONCE = 2
_SECONDS_IN_THE_QUEUE = 3
# Time on the processor counts, so a busy host renders the same documents as an idle one.
_LIMITS = Limits(
    limits.RENDERING_SECONDS, limits.RENDERING_MEMORY_BYTES, niceness=5, timer=signal.ITIMER_PROF
)
_LARGE_BYTES = 1_000_000
# Rust aborts when it gets no memory, and overflows its stack on deep nesting.
_KILLED_BY_A_LIMIT = (-signal.SIGPROF, -signal.SIGABRT, -signal.SIGSEGV)

_slots = threading.Semaphore(_AT_ONCE)
_idle: list[Child] = []
# Results are pickled, so no request can change them. Keeping one costs some bytes more.
_cache = LRUCache[bytes, bytes](8_000_000, getsizeof=lambda data: len(data) + 200)


def within_limits(function: Callable[..., T], *arguments: Any) -> T | None:
    """Give None if it takes too much time, memory or room, or waits too long for a process."""
    with suppress(OSError):
        return cast(T, pickle.loads(_call(function, arguments)))
    return None


@cached(_cache, lambda *call: sha256(pickle.dumps(call)).digest(), condition=threading.Condition())
def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """Raise OSError for a failure that may not happen again."""
    if not _slots.acquire(timeout=_SECONDS_IN_THE_QUEUE):
        raise TimeoutError
    child = None
    try:
        child = _idle_or_new_child()
        data: bytes = child.call(_pickled, function, arguments)
        # After a large job it would keep the memory.
        if len(data) < _LARGE_BYTES:
            _idle.append(child)
            child = None
        return data
    except (MemoryError, RecursionError, OSError) as error:
        if isinstance(error, OSError) and not (child and child.status in _KILLED_BY_A_LIMIT):
            raise
        return pickle.dumps(None)
    finally:
        _slots.release()
        if child:
            child.close()


def _idle_or_new_child() -> Child:
    with suppress(IndexError):
        while (child := _idle.pop()).status is not None:
            child.close()
        return child
    return Child(_LIMITS)


@atexit.register
def _close_the_idle() -> None:
    while _idle:
        _idle.pop().close()


def _pickled(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    if len(result := pickle.dumps(function(*arguments))) > limits.RENDERED_BYTES:
        raise MemoryError
    return result
