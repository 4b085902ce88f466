"""Who has typed too many wrong passwords. django-axes counts them, in a row for each browser."""

import math
from datetime import datetime

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Max, Sum
from django.utils import timezone


def locked_out_until(username: str | None, address: str | None) -> datetime | None:
    recent = AccessAttempt.objects.filter(
        username=username,
        ip_address=address,
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
    ).aggregate(failures=Sum("failures_since_start", default=0), last=Max("attempt_time"))
    is_locked = recent["failures"] >= settings.AXES_FAILURE_LIMIT
    return recent["last"] + settings.AXES_COOLOFF_TIME if is_locked else None


def seconds_locked_out(username: str, address: str) -> int:
    """Give at most how long a lockout that is known to be in force still lasts."""
    until = locked_out_until(username, address)
    left = until - timezone.now() if until else settings.AXES_COOLOFF_TIME
    return max(math.ceil(left.total_seconds()), 1)


def lift_lockout(username: str | None, address: str | None) -> None:
    AccessAttempt.objects.filter(username=username, ip_address=address).delete()
