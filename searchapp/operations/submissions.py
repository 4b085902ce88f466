"""Carrying out a request once, however often a client, a double click or a reload sends it."""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from searchapp.models.submission import Submission
from searchapp.runtime import limits

# A form is the same whichever button sent it.
_IGNORED_FIELDS = {"csrfmiddlewaretoken", "_save", "_continue", "_addanother"}


class KeyReused(Exception):
    pass


@transaction.atomic
def once(key: object, content: object, work: Callable[[], Any]) -> tuple[Any, bool]:
    """Give the work's outcome, which must be JSON, and tell whether it was done just now.

    A duplicate that arrives meanwhile waits for this transaction, at the key's unique index.
    """
    expired = timezone.now() - timedelta(hours=limits.SUBMISSION_HOURS)
    Submission.objects.filter(at__lt=expired).delete()
    submission, is_new = Submission.objects.get_or_create(
        key=_digest(key), defaults={"content": _digest(content)}
    )
    if is_new:
        submission.outcome = work()
        submission.save()
    elif submission.content != _digest(content):
        why = "This Idempotency-Key was used for a request with other values, so nothing was saved."
        raise KeyReused(f"{why} Give each new note a key of its own.")
    return submission.outcome, is_new


def submitted(key: object) -> QuerySet[Submission]:
    return Submission.objects.filter(key=_digest(key))


def once_per_form(request: HttpRequest, work: Callable[[], Any]) -> tuple[Any, bool]:
    """As `once`. A CSRF token is masked anew for each page, so it tells one form from another."""
    form = request.POST.get("opened") or request.POST.get("csrfmiddlewaretoken")
    if not form:
        return work(), True
    values = {name: sent for name, sent in request.POST.lists() if name not in _IGNORED_FIELDS}
    return once([request.user.pk, request.path, form, values], None, work)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
