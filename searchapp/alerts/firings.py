"""When each alert fired, as the webhooks of Alertmanager and Grafana report it."""

import hashlib
import json
import re
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from pydantic_core import from_json

from searchapp.alerts.reading import LONGEST_NAME
from searchapp.catalog.rules import LINK_KEY, Rule
from searchapp.models import Firing
from searchapp.models.prepared import insert_rows
from searchapp.query.answers import Record
from searchapp.runtime import limits
from searchapp.runtime.batching import batched
from searchapp.runtime.errors import InvalidInput
from searchapp.text.matching import name_of

# SQLite keeps a statement for each number of rows, which takes 1 kB a row in each thread.
_ROWS_AT_ONCE = 100
_ALERTS_IN_A_TURN = 10
_LABELS = 50
_CHARACTERS = 500
_LATEST_READ = 50
_LINK_KEY = re.compile(LINK_KEY)
_TABLE = "searchapp_firing (id, alert, name, labels, link, started_at, ended_at)"
# Deliveries repeat, and may overtake each other. All that a later one can add is the end.
_ON_A_REPEAT = (
    "ON CONFLICT (id) DO UPDATE SET ended_at = excluded.ended_at "
    "WHERE excluded.ended_at IS NOT NULL"
)
# In a storm, a search would otherwise queue for the interpreter behind every webhook.
_one_at_a_time = threading.Lock()


@dataclass
class Received(Record):
    """An alert with no `alertname` cannot have a runbook, and is `ignored`."""

    recorded: int
    ignored: int


def record_firings(body: bytes) -> Received:
    """A sender never repeats what is refused, so one bad alert does not cost the others."""
    with _one_at_a_time:
        rows, faults, ignored = _read(body)
    # In one order, so that requests which overlap cannot deadlock.
    for batch in batched(sorted(rows), _ROWS_AT_ONCE):
        insert_rows(_TABLE, batch, _ON_A_REPEAT)
    if faults:
        raise InvalidInput("alerts", f"{faults[0]} {len(rows)} others were recorded.")
    return Received(len(rows), ignored)


def _read(body: bytes) -> tuple[list[list[Any]], list[str], int]:
    try:
        message = from_json(body, cache_strings="keys")
    except ValueError as error:
        raise InvalidInput("body", f"The body is not JSON: {error}.") from None
    alerts = message.get("alerts") if isinstance(message, dict) else None
    if not isinstance(alerts, list):
        raise InvalidInput("alerts", "Send an object with a list of `alerts`.")
    rows, faults, ignored = dict[str, list[Any]](), list[str](), 0
    for number, alert in enumerate(alerts, 1):
        if number % _ALERTS_IN_A_TURN == 0:
            time.sleep(0)  # Other threads get the interpreter now, and not after 5 ms.
        try:
            if not (row := _row_of(alert)):
                ignored += 1
            elif row[0] not in rows or row[-1]:
                rows[row[0]] = row
        except ValueError as error:
            faults.append(f"Alert {number}: {error}")
    return list(rows.values()), faults, ignored


def _row_of(alert: Any) -> list[Any] | None:
    labels = alert.get("labels") if isinstance(alert, dict) else None
    if not isinstance(labels, dict) or not isinstance(alert.get("annotations") or {}, dict):
        raise ValueError("`labels` and `annotations` must be objects.")
    if not (name := " ".join(_text(labels.get("alertname") or "").split())[:LONGEST_NAME]):
        return None
    start = _moment(alert, "startsAt")
    # While an alert fires, its end is a placeholder or a time-out.
    end = _moment(alert, "endsAt") if alert.get("status") == "resolved" else None
    settings = [*(alert.get("annotations") or {}).items(), *labels.items()]
    links = (_text(value) for key, value in settings if value and _LINK_KEY.fullmatch(key))
    ordered = sorted(labels.items())
    kept = {_text(key): _text(value) for key, value in ordered[:_LABELS]}
    digest = hashlib.sha256(json.dumps([ordered, str(start)]).encode()).hexdigest()[:32]
    return [digest, name_of(name), name, json.dumps(kept), next(links, "").strip(), start, end]


def _text(value: object) -> str:
    return str(value)[:_CHARACTERS].replace("\0", "\ufffd")


def _moment(alert: dict[str, Any], key: str) -> Any:
    try:
        moment = datetime.fromisoformat(alert[key])
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError(f"`{key}` must be a time, such as 2026-01-05T02:14:00Z.") from None
    return connection.ops.adapt_datetimefield_value(moment)


def firings_within(days: int = limits.FIRING_DAYS) -> QuerySet[Firing]:
    return Firing.objects.filter(started_at__gt=timezone.now() - timedelta(days))


def forget_old_firings() -> None:
    Firing.objects.filter(started_at__lte=timezone.now() - timedelta(limits.FIRING_DAYS)).delete()


def rules_learnt(names: Iterable[str]) -> list[Rule]:
    """Let the latest firings that had a link stand in for rules which are in no collection."""
    linked = firings_within().filter(alert__in=[*map(name_of, names)]).exclude(link="")
    latest = linked.order_by("-started_at").values_list("name", "link", "labels")[:_LATEST_READ]
    return [Rule(name, 0, [link], json.loads(labels), "") for name, link, labels in latest]
