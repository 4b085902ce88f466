from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

pytestmark = pytest.mark.both_databases

LOCKOUTS = "/admin/axes/accessattempt/"
RIGHT = "alice's password"


def sign_in(password, username="alice"):
    return Client().post("/login/", {"username": username, "password": password})


def let_pass(minutes):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))


@pytest.fixture(autouse=True)
def _locked_out(alice):
    for _ in range(5):
        sign_in("wrong")


def test_trying_during_a_lockout_does_not_prolong_it():
    let_pass(14)
    for password in ("wrong", RIGHT):
        refused = sign_in(password)
        assert "Try again in 1 minute," in refused.text
        assert int(refused["Retry-After"]) <= 60
    let_pass(1)
    assert sign_in(RIGHT).status_code == 302


def test_an_administrator_sees_and_lifts_it(admin_client):
    sign_in("wrong", username="a password in the wrong box")
    listed = admin_client.get(LOCKOUTS)
    assert "Locked out until" in listed.text
    assert "wrong box" not in listed.text
    (attempt,) = listed.context["cl"].result_list
    admin_client.post(LOCKOUTS, {"action": "lift", "_selected_action": attempt.id})
    assert sign_in(RIGHT).status_code == 302


def test_other_staff_do_not(staff):
    assert staff.get(LOCKOUTS).status_code == 403
    staff.post(LOCKOUTS, {"action": "lift", "_selected_action": AccessAttempt.objects.get().id})
    assert sign_in(RIGHT).status_code == 429
