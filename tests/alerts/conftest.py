from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from searchapp.models import Token


def firing(name, days_ago=0.01, link=None, resolved=False, **labels):
    """One alert of a webhook, as Alertmanager writes it."""
    start = timezone.now().replace(second=0, microsecond=0) - timedelta(days_ago)
    return {
        "status": "resolved" if resolved else "firing",
        "labels": {"alertname": name, **labels},
        "annotations": {"runbook_url": link} if link else {},
        "startsAt": start.isoformat().replace("+00:00", "Z"),
        "endsAt": (start + timedelta(minutes=5)).isoformat()
        if resolved
        else "0001-01-01T00:00:00Z",
    }


@pytest.fixture
def alertmanager(django_user_model):
    user = django_user_model.objects.create_user("alertmanager")
    return Client(
        headers={"Authorization": f"Bearer {Token(user=user, only_for='alerts').issue()}"}
    )


@pytest.fixture
def fire(alertmanager):
    def fire(*alerts):
        body = {"version": "4", "alerts": alerts}
        return alertmanager.post("/api/alerts/events/", body, content_type="application/json")

    return fire
