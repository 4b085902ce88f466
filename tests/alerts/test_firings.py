"""A webhook's alerts are recorded once, and teach us alerts that no rule in a collection has."""

import _sqlite3
import ctypes
import json

import pytest
from django.db import OperationalError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from searchapp.alerts import firings
from searchapp.engine.interface import IndexFault
from searchapp.models import Firing, FleetNote, SourceCollection
from searchapp.runtime.errors import InvalidInput
from tests.alerts.conftest import firing
from tests.alerts.test_runbooks import rule
from tests.pages.conftest import texts
from tests.support.files import Folder

EVENTS = "/api/alerts/events/"


@pytest.mark.both_databases
def test_a_firing_is_recorded_once_whatever_the_order_of_deliveries(fire):
    begun, ended = firing("Down", host="a"), firing("Down", host="a", resolved=True)
    ended["startsAt"] = begun["startsAt"]
    assert fire(begun, begun).json() == {"recorded": 1, "ignored": 0}
    assert Firing.objects.get().ended_at is None
    for alerts in ([ended, begun], [begun]):
        assert fire(*alerts).status_code == 200
        assert Firing.objects.get().ended_at
    others = [firing("Down", host="b"), firing("Down", 1, host="a"), firing("a\0b", x="\0")]
    assert fire(*others, begun | {"labels": {"job": "x"}}).json() == {"recorded": 3, "ignored": 1}
    assert fire(*(firing("Storm", pod=str(n)) for n in range(1_500))).json()["recorded"] == 1_500
    assert Firing.objects.count() == 1_504


def test_webhooks_of_many_sizes_leave_little_memory_with_sqlite(fire):
    memory_used = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_memory_used
    alerts = [firing("Storm", pod=str(n)) for n in range(400)]
    before = memory_used()
    for size in range(380, 400):
        assert fire(*alerts[:size]).json()["recorded"] == size
    assert memory_used() - before < 4_000_000


def test_firings_are_kept_for_90_days(fire, api, runbooks):
    fire(firing("Down", 89), firing("Down", 91), firing("Down", 2))
    answer = api.get("/api/alerts/runbook/", {"name": "down"}).json()
    assert (len(answer["firings"]), answer["firings_in_30_days"]) == (2, 1)
    firings.forget_old_firings()
    assert Firing.objects.count() == 2


def test_only_the_alerts_token_reports_and_it_does_nothing_else(alertmanager, writer, client):
    for sender, status in ((writer, 403), (client, 401)):
        reply = sender.post(EVENTS, {"alerts": [firing("Down")]}, content_type="application/json")
        assert reply.status_code == status
    for path in ("/api/alerts/", "/api/notes/", "/alerts/", "/metrics", "/items/fleet_notes"):
        assert alertmanager.get(path).status_code == 401
    assert not Firing.objects.exists()


def test_a_bad_body_is_named_and_costs_no_other_alert(alertmanager, fire):
    for body, cause in [('{"alerts": [', "line 1"), ("[]", "`alerts`"), ("[" * 999, "recursion")]:
        reply = alertmanager.post(EVENTS, body, content_type="application/json")
        assert reply.status_code == 400
        assert cause in reply.text
    reply = fire(firing("Good"), firing("Bad") | {"startsAt": "soon"})
    assert reply.status_code == 400
    assert "Alert 2: `startsAt` must be a time" in reply.text
    assert Firing.objects.get().name == "Good"


def test_a_failure_of_ours_is_one_that_the_sender_retries(fire, monkeypatch):
    def fail(*_):
        raise OperationalError("database is locked")

    monkeypatch.setattr(firings, "insert_rows", fail)
    assert fire(firing("Down")).status_code == 503


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3) | st.datetimes().map(str),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["alertname", "runbook_url", "x"]), inner)
    ),
    max_leaves=4,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.dictionaries(st.sampled_from([*firing("A")]), VALUES))
def test_any_alert_is_recorded_ignored_or_refused(db, changes):
    try:
        received = firings.record_firings(json.dumps({"alerts": [firing("A") | changes]}).encode())
    except InvalidInput as error:
        assert str(error).startswith("Alert 1: `")  # noqa: PT017
    else:
        assert received.recorded + received.ignored == 1


def test_a_firings_link_gives_a_runbook_to_an_alert_without_a_rule(fire, api, runbooks):
    runbooks.write({"ops/free-space.md": "# Storage\n\nDelete old logs.\n"})
    assert api.get("/api/alerts/runbook/", {"name": "Xyzzy Low"}).json()["fit"] == "none"
    fire(firing("Xyzzy Low", link="https://help.example/ops/free-space/"))
    answer = api.get("/api/alerts/runbook/", {"name": "Xyzzy Low"}).json()
    assert (answer["fit"], answer["runbook"]["source_path"]) == ("sure", "ops/free-space.md")
    pasted = api.get("/api/sources/search/", {"q": "[FIRING:1] Xyzzy Low", "mode": "ranked"}).json()
    assert pasted["results"][0]["why"] == "linked"
    assert api.get("/api/alerts/").json()["results"][0]["fit"] == "sure"


def test_labels_stay_text_and_only_safe_links_are_shown(fire, client, alice, runbooks, tmp_path):
    secret = Folder(tmp_path / "dba").write({"ops/master-key.md": "# Key\n"})
    SourceCollection.objects.create(name="dba", root=secret.root, restricted=True)
    client.force_login(alice)
    links = ["https://wiki.example/x", "javascript:alert(1)", "https://a.example/ops/master-key/"]
    fire(*(firing("Odd", n + 1, link, items="<b>x</b>") for n, link in enumerate(links)))
    answer = client.get("/api/alerts/runbook/", {"name": "Odd"})
    assert [fired["runbook_url"] for fired in answer.json()["firings"]] == [links[0], None, None]
    assert "master-key" not in answer.text
    page = LexborHTMLParser(client.get("/alert/", {"name": "Odd"}).text)
    assert texts(page, "#firings .tag") == ["items=<b>x</b>"] * 3
    assert [link.attributes["href"] for link in page.css("#fit a")] == links[:1]
    assert texts(page, "#firings > p")[0].startswith("Fired 3 times in the last 30 days, last on ")


def test_the_noisiest_without_a_runbook_come_first(fire, api, client, runbooks, settings):
    rules = rule("disk.md", "DiskFull") + rule("gone.md", "Quiet")
    runbooks.write({"rules.yml": rules, "disk.md": "Delete logs.\n"})
    FleetNote.objects.create(subject="Seen once", tags=["alert:Rare"], status="published")
    fire(*(firing(name, n + 1) for n, name in enumerate(["Loud"] * 2 + ["DiskFull"] * 3)))
    first = api.get("/api/alerts/", {"limit": 3}).json()
    listed = first["results"] + api.get(first["next"]).json()["results"]
    assert [(a["name"], a["fit"], a["firings"], len(a["notes"])) for a in listed] == [
        ("Loud", "none", 2, 0),
        ("Quiet", "none", 0, 0),
        ("Rare", "none", 0, 1),
        ("DiskFull", "sure", 3, 0),
    ]
    assert listed[0]["by_day"][-4:] == [0, 1, 1, 0]
    assert len(LexborHTMLParser(api.get("/alerts/").text).css(".chart rect")) == 5
    runbooks.write({"Loud.md": "Turn it down.\n"})
    assert [a["name"] for a in api.get("/api/alerts/").json()["results"]][:2] == ["Quiet", "Rare"]

    settings.HLD_PUBLIC_READ = True
    public = client.get("/api/alerts/").json()["results"]
    assert {(a["firings"], a["last_fired_at"], a["by_day"]) for a in public} == {(None,) * 3}
    assert "Loud" not in [a["name"] for a in public]
    assert client.get("/api/alerts/runbook/", {"name": "Loud"}).json()["firings"] is None


def test_a_firings_link_is_not_put_down_to_a_rule_that_has_none(fire, api, runbooks):
    runbooks.write({"ops/free-space.md": "# Storage\n", "rules.yml": "- alert: Low\n  expr: a\n"})
    fire(firing("Low", link="https://help.example/ops/free-space/"))
    answer = api.get("/api/alerts/runbook/", {"name": "Low"}).json()
    assert answer["rule"]
    assert answer["coverage"]["fit_sentences"] == ["Runbook for Low, linked by the alert."]


def test_firings_are_still_given_while_the_index_fails(fire, api, runbooks, tmp_path, monkeypatch):
    def fail(*_):
        raise IndexFault

    SourceCollection.objects.create(name="dba", root=tmp_path / "dba", restricted=True)
    fire(firing("Down", link="https://help.example/ops/down/"))
    monkeypatch.setattr("searchapp.operations.alerts.corpus_of", fail)
    listed = api.get("/api/alerts/").json()
    assert [alert["name"] for alert in listed["results"]] == ["Down"]
    assert "only alerts that fired" in listed["coverage"]["problems"][-1]["detail"]
    fired = api.get("/api/alerts/runbook/", {"name": "Down"}).json()["firings"]
    assert [each["runbook_url"] for each in fired] == [None]


def test_a_label_is_not_taken_for_a_field_of_the_answer(fire, api, runbooks, settings):
    settings.HLD_PUBLIC_URL = "https://search.example.org"
    labels = {"url": "/healthz", "citation": "a", "go_on": "b", "coverage": "c", "cursor": "d"}
    fire(firing("Down", **labels))
    (fired,) = api.get("/api/alerts/runbook/", {"name": "Down"}).json()["firings"]
    assert fired["labels"] == {"alertname": "Down", **labels}
