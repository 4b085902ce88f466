"""The table of recurring jobs, and the scheduler that runs them. Add a job to `_table`."""

import json
import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import django
from django.conf import settings
from django.db import Error, connections
from filelock import FileLock, Timeout

from searchapp.alerts.firings import forget_old_firings
from searchapp.collections import pulls
from searchapp.notes.mirror.sync import sync_or_say_why
from searchapp.operations import indexes
from searchapp.operations.shared_index import name_the_installation
from searchapp.runtime.processes import Child
from searchapp.runtime.storage import storage_fault
from searchapp.runtime.threads import start_thread

logger = logging.getLogger(__name__)

_TICK_SECONDS = 2.0
_RECHECKS_IN_THE_BOUND = 30
_STARTED_AT = time.time()


class JobFailed(Exception):
    """A failure that its message explains, with no need of a traceback."""


class Run(NamedTuple):
    """A job's last run. A time of 0 is never."""

    ended_at: float = 0
    succeeded_at: float = 0
    failure: str = ""


@dataclass(eq=False)
class Job:
    """`seconds` pass between the end of one run and the next.

    The scheduler runs a job of the `installation` on every host, so its function has to take a
    `database_lock`. Jobs that are not `slow` share a thread, and so a connection to the database.
    """

    name: str
    seconds: float
    scope: Literal["worker", "host", "installation"]
    function: Callable[[], object]
    slow: bool = False
    at_start: bool = True
    _last: Run = Run()  # noqa: RUF009

    @property
    def _file(self) -> Path:
        return settings.HLD_DATA_DIR / f"job-{self.name}.json"

    def last_run(self) -> Run:
        if self.scope != "worker":
            with suppress(OSError, ValueError, TypeError):
                return max(self._last, Run(*json.loads(self._file.read_bytes())))
        return self._last

    def run_if_due(self) -> None:
        if not self._is_due():
            return
        if self.scope == "worker":
            self._run()
            return
        # On a full disk, `_last` alone remembers the run.
        lock = FileLock(self._file.with_suffix(".lock"), mode=0o600, blocking=False)
        with suppress(Timeout, OSError), lock:
            if self._is_due():
                self._run()
                self._file.touch(mode=0o600)
                self._file.write_text(json.dumps(self._last))

    def _is_due(self) -> bool:
        ended_at = self.last_run().ended_at
        if ended_at < _STARTED_AT and not self._last.ended_at:
            if self.at_start:
                return True
            ended_at = _STARTED_AT
        # A clock that was set back must not stop the job.
        return not 0 <= time.time() - ended_at < self.seconds

    def _run(self) -> None:
        last, failure = self.last_run(), ""
        try:
            name_the_installation()
            self.function()
        except Error as error:
            # Requests log that the database is down.
            failure = storage_fault(error) or "The database cannot be used."
        except JobFailed as error:
            logger.warning("%s", failure := str(error))
        except Exception as error:
            failure = f"It raised {type(error).__name__}. The log has the cause."
            if failure != last.failure:
                logger.exception("The job %r failed. It is tried again.", self.name)
        if failure or self.slow:
            with suppress(Error):
                connections.close_all()
        self._last = Run(now := time.time(), last.succeeded_at if failure else now, failure)


def _table(*, with_sync: bool) -> list[Job]:
    """Only `hldsearch serve` syncs: not `hldsearch mcp`, nor another WSGI server."""
    jobs = [
        Job("pulls", 2, "worker", pulls.pull_those_due),
        Job("collections", 2, "worker", indexes.track_collections),
        Job("notes-index", 2, "worker", indexes.update_notes_index),
        Job("killed-imports", 2, "worker", indexes.finish_a_killed_import),
        Job("unused-texts", 6 * 3600, "host", indexes.sweep_texts, slow=True, at_start=False),
        Job("old-firings", 3600, "host", forget_old_firings),
    ]
    if settings.HLD_OIDC_ISSUER:
        from searchapp.access.sso.backend import recheck_those_due  # Slow to import.

        seconds = settings.HLD_OIDC_RECHECK_SECONDS / _RECHECKS_IN_THE_BOUND
        jobs.append(Job("sign-on-rechecks", seconds, "worker", recheck_those_due, slow=True))
    if with_sync and settings.MIND_API_URL and settings.MIND_SYNC_SECONDS:
        jobs.append(Job("sync", settings.MIND_SYNC_SECONDS, "installation", _sync, slow=True))
    return jobs


def _sync() -> None:
    """In a child process, so that it never slows a worker."""
    with Child() as child:
        child.call(django.setup)
        if failure := child.call(sync_or_say_why):
            raise JobFailed(failure)


# Those that this process has started.
running: list[Job] = []
_starting = threading.Lock()


def start_jobs(*, with_sync: bool = False, **_: object) -> None:
    """Call this in a process that serves, after any fork. Further calls start nothing."""
    with suppress(Error):
        name_the_installation()
    with _starting:
        if not running:
            running.extend(_table(with_sync=with_sync))
            quick = [job for job in running if not job.slow]
            for jobs in [quick, *([job] for job in running if job.slow)]:
                start_thread(_run_scheduler, jobs)


def _run_scheduler(jobs: Sequence[Job]) -> None:
    while True:
        for job in jobs:
            job.run_if_due()
        time.sleep(min(_TICK_SECONDS, *(job.seconds for job in jobs)))
