"""What Prometheus is told: counts that a host's workers keep in files, and ages read on the spot.

prometheus-client is imported only where it is used, so that a command does not pay for it.
"""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count, product
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args

from django.conf import settings
from filelock import FileLock, Timeout

from searchapp.access.callers import Caller
from searchapp.access.collections import collections_for
from searchapp.notes.coverage import synced_at
from searchapp.operations import jobs
from searchapp.operations.indexes import notes_index_age
from searchapp.query.answers import Coverage, Fit, Status
from searchapp.query.query import Mode
from searchapp.sources.index import freshness
from searchapp.sources.index.versions import sources_engine

# The web has no modes.
WEB_MODE = "web"

# The files outlive an upgrade, so other buckets need another name for the histogram.
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
# Any other counts as `other`, so that the series stay few.
_REASONS = {
    *("deadline", "error", "overloaded", "ripgrep", "regex", "line_too_long"),
    *("missing_root", "unreadable", "pulling", "not_extracted", "too_large_to_rank"),
    *("index_not_ready", "index_unavailable", "index_age", "not_indexed_yet"),
    *("never_synced", "unreadable_fields"),
    *("off", "query", "throttled", "busy", "paused", "bad_key", "quota", "rate_limited"),
    *("blocked", "timeout", "unreachable", "server_error", "bad_reply", "unknown_layout"),
}
# Room for every series there can be.
_FILE_BYTES = 128 * 1024

_lock = threading.Lock()
_is_counting = False
_by_process: dict[int, "_Counts"] = {}


def count_searches() -> None:
    """Call this in a server, before or after it forks."""
    global _is_counting
    _is_counting = True


def record_search(layer: str, mode: str, coverage: Coverage, seconds: float) -> None:
    if counts := _counts():
        counts.searches.labels(layer, mode, coverage.status).inc()
        counts.seconds.labels(layer, mode).observe(seconds)
        if coverage.fit:
            counts.fits.labels(coverage.fit).inc()
        if coverage.status != "complete":
            counts.incomplete.labels(layer, coverage.status, _cause(coverage)).inc()


def _cause(coverage: Coverage) -> str:
    """The last problem is the one that ended the search, unless it follows from a failed engine."""
    known = ["other", *(p.reason for p in coverage.problems if p.reason in _REASONS)]
    return "index_unavailable" if "index_unavailable" in known else known[-1]


def _counts() -> "_Counts | None":
    """On a full disk a search goes uncounted, and the next one tries again."""
    with _lock, suppress(OSError):
        if _is_counting and os.getpid() not in _by_process:
            _by_process[os.getpid()] = _Counts()
    return _by_process.get(os.getpid())


def _folder() -> Path:
    return settings.HLD_DATA_DIR / "metrics"


class _Counts:
    """A new worker carries on in a dead one's files, so totals never fall and files stay few."""

    def __init__(self) -> None:
        from prometheus_client import Counter, Histogram, values

        _folder().mkdir(mode=0o700, exist_ok=True)
        for slot in count():
            self._claim = FileLock(_folder() / f"{slot}.lock", thread_local=False)
            with suppress(Timeout):
                self._claim.acquire(blocking=False)
                break
        for kind in ("counter", "histogram"):
            _prepare(_folder() / f"{kind}_{slot}.db")
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(_folder())
        values.ValueClass = values.MultiProcessValue(lambda: slot)  # type: ignore[no-untyped-call]
        counter = partial(Counter, namespace="hldsearch", registry=None)
        self.searches = counter("searches", "Searches of a layer.", ["layer", "mode", "status"])
        self.seconds = Histogram(
            "hldsearch_search_duration_seconds",
            "How long a layer took to answer.",
            ["layer", "mode"],
            buckets=_BUCKETS,
            registry=None,
        )
        causes = ["layer", "status", "reason"]
        self.incomplete = counter("incomplete_answers", "Answers that were not complete.", causes)
        self.fits = counter("searches_by_fit", "Ranked searches of Sources.", ["fit"])
        # Prometheus sees no increase in a series that begins at 1.
        for fit in get_args(Fit):
            self.fits.labels(fit)
        for layer, mode in [*product(("sources", "notes"), get_args(Mode)), ("web", WEB_MODE)]:
            self.seconds.labels(layer, mode)
            for status in get_args(Status):
                self.searches.labels(layer, mode, status)


def _prepare(file: Path) -> None:
    """Write it out in full: to touch a hole in a mapped file on a full disk kills the process."""
    if not _is_readable(file):
        draft = file.with_suffix(".draft")
        draft.write_bytes(bytes(_FILE_BYTES))
        draft.replace(file)


def _is_readable(file: Path) -> bool:
    """A power cut can leave it damaged, on which the library fails in many ways."""
    from prometheus_client.multiprocess import MultiProcessCollector

    with suppress(Exception):
        MultiProcessCollector.merge([str(file)])  # type: ignore[no-untyped-call]
        return file.stat().st_size >= _FILE_BYTES
    return False


def exposition(caller: Caller, findings: dict[str, int]) -> bytes:
    """Give Prometheus's text format, naming only the collections that the caller may see."""
    from prometheus_client import generate_latest
    from prometheus_client.multiprocess import MultiProcessCollector

    _counts()
    files = [str(file) for file in sorted(_folder().glob("*.db")) if _is_readable(file)]
    families = [*MultiProcessCollector.merge(files), *_gauges(caller, findings)]  # type: ignore[no-untyped-call]
    collector: Any = SimpleNamespace(collect=lambda: families)
    return generate_latest(collector)


def _gauges(caller: Caller, findings: dict[str, int]) -> Iterator[Any]:
    from prometheus_client.core import GaugeMetricFamily as Gauge

    def ages(name: str, since: str, *labels: str) -> Gauge:
        return Gauge(f"hldsearch_{name}_age_seconds", f"Seconds since {since}.", labels=labels)

    indexes = ages("index", "the index was last known to hold a collection's files", "collection")
    pulls = ages("pull", "the last good pull began", "collection")
    runs = ages("job", "a job last succeeded", "name")
    notes = ages("notes_index", "the index of notes last needed no writing")
    tracker = freshness.tracker
    for collection in collections_for(caller):
        if tracker and collection in tracker.kept:
            indexes.add_metric([collection.name], tracker.age_of(collection))
        if collection.clone:
            pulls.add_metric([collection.name], _age(collection.clone.state().pulled_at))
    for job in jobs.running:
        runs.add_metric([job.name], _age(job.last_run().succeeded_at))
    notes.add_metric([], notes_index_age())
    by_check = Gauge("hldsearch_lint_findings", "Findings of lint.", labels=["check"])
    for check, number in findings.items():
        by_check.add_metric([check], number)
    yield from (indexes, pulls, runs, notes, by_check)
    if settings.MIND_API_URL:
        sync, moment = ages("sync", "the last good sync began"), synced_at()
        sync.add_metric([], _age(moment.timestamp() if moment else 0))
        yield sync
    trouble = sources_engine(settings.HLD_DATA_DIR).trouble
    yield Gauge("hldsearch_engine_trouble", "1 while the engine is in trouble.", bool(trouble))


def _age(moment: float) -> float:
    """What has never happened is infinitely old, so that the same alert catches it."""
    return max(time.time() - moment, 0) if moment else math.inf
