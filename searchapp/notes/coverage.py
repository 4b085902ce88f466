"""How current the mirror is, which every answer about notes states."""

from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import IntegerField
from django.db.models.functions import Coalesce
from django.utils import timezone

from searchapp.models import SyncRun
from searchapp.models.prepared import Prepared
from searchapp.notes.records import format_date
from searchapp.query.answers import Coverage, Problem

_MISSED_SYNCS = 5
_MIN_STALE_AGE = timedelta(minutes=10)


class Mirror(NamedTuple):
    """Every change made upstream before `synced_at` has been mirrored.

    `unreadable` are the fields that any run has lacked since the last one that read every note.
    """

    synced_at: datetime | None = None
    unreadable: str | None = None

    @classmethod
    def of(cls, rows: list[tuple[Any, ...]]) -> "Mirror":
        return cls(*rows[0]) if rows else cls()


@cache
def mirror_query() -> Prepared[tuple[Any, ...]]:
    """Its one row is a `Mirror`. It has none before the first run."""
    done = SyncRun.objects.filter(outcome=SyncRun.Outcome.DONE)
    whole = Coalesce(done.filter(full=True).values("id")[:1], 0, output_field=IntegerField())
    lacking = SyncRun.objects.filter(id__gte=whole).exclude(unreadable_fields="")
    state = SyncRun.objects.annotate(
        synced_at=done.values("started_at")[:1], unreadable=lacking.values("unreadable_fields")[:1]
    )
    return Prepared(state.values_list(*Mirror._fields)[:1])


def synced_at() -> datetime | None:
    return Mirror.of(mirror_query().rows()).synced_at


def notes_coverage(mirror: Mirror | None = None) -> Coverage:
    moment, unreadable = mirror or Mirror.of(mirror_query().rows())
    coverage = Coverage(None, synced_at=format_date(moment) if moment else None)
    if not settings.MIND_API_URL:
        return coverage
    max_age = max(_MIN_STALE_AGE, timedelta(seconds=_MISSED_SYNCS * settings.MIND_SYNC_SECONDS))
    if unreadable:
        detail = f"The Mind sends its notes without {unreadable}, so text may be missing here."
        coverage.missed(Problem("unreadable_fields", detail))
    if moment is None:
        detail = "No sync with The Mind has finished yet, so its notes may be missing."
        coverage.missed(Problem("never_synced", detail))
    elif timezone.now() - moment > max_age:
        detail = f"Changes made in The Mind since {moment:%Y-%m-%d %H:%M} UTC are not here yet."
        coverage.problems.append(Problem("stale_mirror", detail))
    return coverage
