"""`/health/`, `/api/lint/` and `/metrics`, whose report is made in the background."""

import threading

import jsonschema
import pytest
from selectolax.lexbor import LexborHTMLParser

from searchapp.api.schemas import schema_of
from searchapp.collections import pulls
from searchapp.lint import background
from searchapp.models import FleetNote, SourceCollection
from searchapp.operations import lint
from searchapp.operations.registering import add_collection
from searchapp.sources.index import freshness
from tests.alerts.conftest import alertmanager, fire, firing  # noqa: F401
from tests.alerts.test_runbooks import rule
from tests.deployment.test_metrics import values
from tests.mcp.test_tools import post
from tests.pages.conftest import texts
from tests.support.files import Folder
from tests.support.repositories import Checkout

pytestmark = pytest.mark.django_db(transaction=True)

RULES = (
    "- alert: Quiet\n  expr: a\n  labels: {team: dba}\n"
    "- alert: Noisy\n  expr: a\n  labels: {team: web}\n"
) + rule("a.md", "Covered", "{team: dba}")


@pytest.fixture
def ask(api, runbooks, settings, tmp_path):
    """Give the answer once the check that it sets off has ended."""
    settings.HLD_DATA_DIR = tmp_path / "data"

    def ask(path="/api/lint/", client=api):
        client.get(path)
        for thread in background._running.values():
            thread.join()
        return client.get(path)

    yield ask
    for thread in background._running.values():
        thread.join()
    freshness.stop()


def test_the_queue_goes_by_firings_and_has_notes_too(ask, api, runbooks, fire):  # noqa: F811
    runbooks.write({"rules.yml": RULES, "a.md": "Drain it.\n"})
    cited = api.get("/api/sources/read/?path=runbooks/a.md").json()["citation"]
    runbooks.write({"a.md": "See [this](<b<b>.md>) and [that](gone.md).\n"})
    FleetNote.objects.create(id=1, subject="Learned", body=cited)
    FleetNote.objects.create(id=2, subject="Please", tags=["runbook-wanted:Quiet"])
    fire(firing("Noisy"), firing("Noisy", 1), firing("Covered"))
    answer = ask().json()
    jsonschema.validate(answer, schema_of(lint.Health))
    assert [(f["check"], f["owner"], f.get("firings")) for f in answer["results"]] == [
        ("alert_without_runbook", "web", 2),
        ("dead_link", None, 1),
        ("alert_without_runbook", "dba", None),
        ("runbook_wanted", "dba", None),
        ("changed_citation", None, None),
    ]
    assert answer["by_collection"] == [{"name": "runbooks", "alerts": 3, "with_runbook": 1}]
    told = post(api, "list_findings", {"owner": "web"})
    assert told.json()["result"]["structuredContent"]["results"] == answer["results"][:1]
    page = LexborHTMLParser(api.get("/health/").text)
    assert texts(page, "h3") == ["web", "No owner", "dba"]
    assert texts(page, ".shares .aside") == ["33%, 1 of 3", "50%, 1 of 2", "0%, 0 of 1"]
    assert texts(LexborHTMLParser(api.get("/health/?owner=").text), "h3") == ["No owner"]


def test_nothing_of_a_restricted_collection_reaches_an_outsider(ask, admin_client, tmp_path):
    (secret := Folder(tmp_path / "payroll")).write({"rules.yml": RULES})
    SourceCollection.objects.create(name="payroll", root=str(secret.root), restricted=True)
    assert "payroll/rules.yml" in ask("/health/", admin_client).text
    answer = ask().json()
    assert (answer["count"], answer["by_collection"], answer["by_owner"]) == (0, [], [])
    assert "payroll" not in ask("/health/").text
    assert set(values(ask("/metrics"), "hldsearch_lint_findings")) == {0}
    assert ask("/api/lint/?collection=payroll").status_code == 400


def test_no_scrape_waits_nor_any_page_but_the_first(ask, api, runbooks, monkeypatch):
    runbooks.write({"a.md": "[b](b.md)"})
    may_end = threading.Event()
    monkeypatch.setattr(background, "check_citations", lambda *_, **__: may_end.wait(60))
    assert values(api.get("/metrics"), "hldsearch_lint_findings") == []
    may_end.set()
    assert values(ask("/metrics"), "hldsearch_lint_findings", check="dead_link") == [1]
    ask()
    may_end.clear()
    runbooks.write({"b.md": "Here"})
    stale = api.get("/api/lint/").json()
    assert (stale["count"], stale["coverage"]["problems"][-1]["reason"]) == (1, "lint_age")
    may_end.set()
    ask()
    assert ask().json()["count"] == 0


def test_a_failed_check_is_reported_and_tried_again(ask, runbooks, monkeypatch, caplog):
    runbooks.write({"a.md": "[b](b.md)"})
    with monkeypatch.context() as patch:
        patch.setattr(background, "check_citations", lambda *_, **__: 1 / 0)
        assert [p["reason"] for p in ask().json()["coverage"]["problems"]] == ["lint_failed"]
        page = ask("/health/").text
        assert "The last check failed" in page
        assert "0 findings" not in page
        assert values(ask("/metrics"), "hldsearch_lint_findings") == []
    assert "ZeroDivisionError" in caplog.text
    monkeypatch.setattr(background, "_RETRY_SECONDS", 0)
    answer = ask().json()
    assert answer["count"] == 1
    assert "lint_failed" not in str(answer["coverage"])


def test_an_outsider_learns_nothing_of_a_folder_once_it_is_restricted(ask, api, runbooks):
    files = {"hr/rules.yml": RULES, "hr/salaries.md": "[x](layoffs.md)", "a.md": "[b](salarie.md)"}
    runbooks.write(files)
    assert "hr/salaries.md" in ask().text
    SourceCollection.objects.create(name="payroll", root=str(runbooks.root / "hr"), restricted=True)
    cited = "payroll/salaries.md#L1@0123456789ab"
    FleetNote.objects.create(id=1, subject="Please", body=cited, tags=["runbook-wanted:Q"])
    # The first of these comes before the new check has ended.
    for answer in (api.get("/api/lint/"), ask(), ask("/health/"), post(api, "list_findings", {})):
        for secret in ("payroll", "salaries", "layoffs", "Noisy", "dba", "note:1"):
            assert secret not in answer.text
    assert sum(values(ask("/metrics"), "hldsearch_lint_findings")) == 1


def test_the_check_of_a_collection_without_an_index_comes_to_an_end(ask, runbooks, settings):
    runbooks.write({"a.md": "[b](b.md)"})
    settings.HLD_INDEX = False
    answer = ask().json()
    assert (answer["count"], answer["coverage"]["problems"]) == (1, [])


def test_after_a_pull_the_last_report_stands_until_the_next(ask, api, tmp_path):
    (tmp_path / "data").mkdir()
    (upstream := Checkout(tmp_path / "upstream")).commit({"rules.yml": RULES})
    stored = add_collection("ops", upstream.url)
    assert ask().json()["by_check"]["alert_without_runbook"] == 2
    upstream.commit({"Quiet.md": "Wait.\n"})
    pulls.pull_now(stored)
    answer = api.get("/api/lint/").json()
    assert [problem["reason"] for problem in answer["coverage"]["problems"]] == ["lint_age"]
    assert answer["by_check"]["alert_without_runbook"] == 2
    assert ask().json()["by_check"]["alert_without_runbook"] == 1
