"""One run of the mirror: what to fetch, under the lock, with a record of how it went."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Max
from django.utils import timezone
from filelock import Timeout

from searchapp.models import SyncRun
from searchapp.notes import trigram_index
from searchapp.notes.mirror.reconcile import Reconciler
from searchapp.notes.mirror.upstream import SyncFailed
from searchapp.runtime.locks import database_lock

# SQL run directly on Directus's database moves no date, so only a full run can notice it.
_FULL_RUN_EVERY = timedelta(hours=1)
# Allows for clocks that differ, and for a write that was stamped before it was committed.
_OVERLAP = timedelta(minutes=5)
_RUNS_KEPT = 1_000
_BULK_WRITE = 1_000


class AlreadyRunning(SyncFailed):
    pass


def require_upstream() -> None:
    if not settings.MIND_API_URL:
        raise SyncFailed("Set MIND_API_URL, and MIND_API_TOKEN, to the Directus server to mirror.")


def sync(
    *,
    full: bool = False,
    force: bool = False,
    dry_run: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> SyncRun:
    """Give the finished run, or raise SyncFailed. A dry run leaves no trace."""
    require_upstream()
    with ExitStack() as held:
        try:
            held.enter_context(database_lock("sync", wait=False))
        except Timeout:
            raise AlreadyRunning("Another sync is already running.") from None
        reconciler = Reconciler(progress, force=force, dry_run=dry_run)
        run = reconciler.run
        since = None if full or force else _changes_since(run)
        run.full = since is None
        if not dry_run:
            _begin(run)
        try:
            reconciler.reconcile(since)
            run.outcome = SyncRun.Outcome.DONE
        except BaseException as error:
            known = isinstance(error, SyncFailed)
            run.outcome = SyncRun.Outcome.FAILED
            run.error = str(error) if known else f"It was stopped by {type(error).__name__}."
            raise
        finally:
            run.finished_at = timezone.now()
            if not dry_run:
                run.save()
    if run.created + run.changed >= _BULK_WRITE:
        trigram_index.refresh_statistics()
    return run


def _changes_since(run: SyncRun) -> datetime | None:
    """Give the date from which to fetch changes, or None when everything must be read."""
    last = SyncRun.objects.filter(outcome=SyncRun.Outcome.DONE).first()
    last_full = SyncRun.objects.filter(full=True).first()
    if not (last and last.newest_date and last_full and last_full.upstream == run.upstream):
        return None
    # Only a full run shows that a field which was lost can be read again.
    lost_a_field = SyncRun.objects.filter(id__gt=last.id).exclude(unreadable_fields="").exists()
    unfinished = last_full.outcome != SyncRun.Outcome.DONE or lost_a_field
    if unfinished or run.started_at - last_full.started_at > _FULL_RUN_EVERY:
        return None
    run.newest_date = last.newest_date
    # The newest date alone will not do: a client can create a note that is dated years ahead.
    by_our_clock = last.started_at - _OVERLAP
    if last.newest_date >= by_our_clock:
        return by_our_clock
    return last.newest_date + timedelta(milliseconds=1)


def _begin(run: SyncRun) -> None:
    # We hold the lock, so whatever still claims to be running has died.
    SyncRun.objects.filter(outcome=SyncRun.Outcome.RUNNING).update(
        outcome=SyncRun.Outcome.FAILED, error="Its process ended before it had finished."
    )
    run.save()
    # The last good run stays, however long ago, since answers say when that was.
    good = SyncRun.objects.filter(outcome=SyncRun.Outcome.DONE).aggregate(id=Max("id", default=0))
    SyncRun.objects.filter(id__lte=run.id - _RUNS_KEPT).exclude(id=good["id"]).delete()


def sync_or_say_why() -> str:
    """For a server's job. A sync that another host or a command is running is as good as ours."""
    try:
        if warning := sync().error:
            logging.getLogger(__name__).warning("%s", warning)
    except SyncFailed as failure:
        return "" if isinstance(failure, AlreadyRunning) else str(failure)
    return ""
