"""How long one search may wait for an engine on another host, over all its requests."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from searchapp.core import limits


@dataclass
class Patience:
    # The rest of a search's time is for a scan.
    seconds: float = field(default_factory=lambda: limits.SEARCH_SECONDS / 2)
    # Once a request has failed, the search does without the engine, so that its parts agree.
    failure: str | None = None


_current: ContextVar[Patience] = ContextVar("patience")


@contextmanager
def one_search() -> Iterator[None]:
    token = _current.set(Patience())
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def waiting() -> Iterator[Patience]:
    """Outside a search, each request has the patience of a whole one."""
    patience, started = _current.get(Patience()), time.monotonic()
    try:
        yield patience
    finally:
        patience.seconds -= time.monotonic() - started
