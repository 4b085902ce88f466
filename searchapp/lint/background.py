"""A server's last report, which it renews in the background when it is asked after a change."""

import logging
import resource
import time
from contextlib import suppress
from copy import copy
from dataclasses import fields, replace
from hashlib import sha256
from threading import Thread

from django.conf import settings
from django.core.cache.backends.filebased import FileBasedCache
from django.db.models import Count, Max

from searchapp.access.context import Context
from searchapp.catalog.rules import Rule
from searchapp.engine.interface import IndexFault
from searchapp.lint.checks import check_files
from searchapp.lint.citations import check_citations
from searchapp.lint.findings import Finding, Location, Report
from searchapp.query.answers import Coverage, Problem
from searchapp.runtime.processes import Child, Limits
from searchapp.runtime.threads import start_thread
from searchapp.sources.entries import corpus_of, facts_of

logger = logging.getLogger(__name__)

_LIMITS = Limits(seconds=1800, memory_bytes=resource.RLIM_INFINITY, niceness=10)
_RETRY_SECONDS = 60
_NOT_READY = Problem("lint_not_ready", "The first check is under way. Ask again soon.")
_AGED = Problem("lint_age", "The latest changes are still being checked.")
_FAILED = Problem("lint_failed", "The last check failed. The server's log says why.")
# Reports are stored pickled, so those with other fields must not be loaded.
_FORMAT = [field.name for stored in (Report, Finding, Location) for field in fields(stored)]
_running: dict[str, Thread] = {}


def last_report(ctx: Context, fired: list[Rule], with_owners: bool, timeout: float) -> Report:
    """Wait only for the first. A host's workers share it, as do readers who may see the same."""
    cache = FileBasedCache(str(settings.HLD_DATA_DIR / "lint"), {"TIMEOUT": None})
    # A collection's repr has no revision, so a report outlives a pull.
    access = ctx.searchable, ctx.readable, ctx.caller.is_known, ctx.caller.sees_everything
    key = sha256(ascii((access, with_owners, _FORMAT)).encode()).hexdigest()
    failure_key = f"{key}-failed"
    # The report is shared, so it leaves out the notes that only their writer may read.
    reader = copy(ctx)
    reader.clearance = replace(ctx.clearance, user=None)

    def renew() -> None:
        try:
            with Child(_LIMITS) as child:
                renewed = child.call(check_files, ctx.searchable, {}, with_owners, fired)
            check_citations(reader, renewed, with_notes=True)
            cache.set(key, renewed)
            cache.delete(failure_key)
        except Exception:
            logger.exception("The check of the runbooks failed.")
            cache.set(failure_key, time.time())

    changed_at = _changed_at(reader, key, fired)
    report: Report = cache.get(key, Report(Coverage(None)))
    is_running = key in _running and _running[key].is_alive()
    may_retry = cache.get(failure_key, 0) + _RETRY_SECONDS < time.time()
    if report.started_at < changed_at and may_retry and not is_running:
        _running[key] = start_thread(renew)
        _running[key].join(0 if report.started_at else timeout)
        report = cache.get(key, report)
    if report.started_at < changed_at:
        if cache.has_key(failure_key):
            report.coverage.missed(_FAILED)
        else:
            report.coverage.missed(_AGED if report.started_at else _NOT_READY)
    return report


def _changed_at(ctx: Context, key: str, fired: list[Rule]) -> float:
    """Tell when this worker first saw the files, notes and firings as they are now."""
    if not all(collection.use_index for collection in ctx.searchable):
        return time.time() - _RETRY_SECONDS  # Nothing watches their files.
    notes = ctx.clearance.references().aggregate(Count("id"), Max("id"))
    hour = time.time() // 3600  # Reviews fall due with no change to anything.
    with suppress(IndexFault):
        facts = facts_of(corpus_of(ctx.searchable, Coverage(None)))
        return float(facts.setdefault(repr((key, fired, notes, hour)), time.time()))
    return time.time()
