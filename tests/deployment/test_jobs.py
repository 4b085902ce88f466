import time

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError

from searchapp.operations import indexes, jobs
from searchapp.operations.jobs import Job
from searchapp.sources.index import freshness
from tests.deployment.test_metrics import values
from tests.support.process import wait_until

pytestmark = pytest.mark.both_databases


@pytest.fixture(autouse=True)
def _no_earlier_runs(settings):
    for file in settings.HLD_DATA_DIR.glob("job-*.json"):
        file.unlink()


def test_a_failure_is_logged_once_and_the_job_carries_on(runbooks, transactional_db, caplog):
    failures = [OperationalError("down"), RuntimeError("twice"), RuntimeError("twice")]

    def failing_at_first():
        if failures:
            raise failures.pop()
        indexes.track_collections()

    job = Job("collections", 0, "worker", failing_at_first)
    for _ in range(3):
        job.run_if_due()
        assert job.last_run().failure
        assert not job.last_run().succeeded_at
    job.run_if_due()
    assert freshness.tracker.kept
    assert job.last_run().succeeded_at
    assert not job.last_run().failure
    assert [record.exc_info[0] for record in caplog.records] == [RuntimeError]


def test_workers_share_a_job_of_the_host(transactional_db):
    runs = []
    other = Job("sweep", 3600, "host", lambda: runs.append("other"))

    def sweep():
        runs.append("first")
        other.run_if_due()

    Job("sweep", 3600, "host", sweep).run_if_due()
    other.run_if_due()
    assert runs == ["first"]
    assert other.last_run().succeeded_at


def test_a_restart_runs_a_job_at_once_unless_it_can_wait(transactional_db, monkeypatch):
    runs = []
    for _ in range(2):
        monkeypatch.setattr(jobs, "_STARTED_AT", time.time())
        Job("sync", 3600, "host", lambda: runs.append("sync")).run_if_due()
        Job("sweep", 3600, "host", lambda: runs.append("sweep"), at_start=False).run_if_due()
    assert runs == ["sync", "sync"]


@pytest.mark.parametrize("at_start", [True, False])
def test_a_clock_that_was_set_back_runs_a_job_once(transactional_db, monkeypatch, at_start):
    runs = []
    monkeypatch.setattr(jobs, "_STARTED_AT", time.time() + 7200)
    job = Job("sweep", 3600, "host", lambda: runs.append("sweep"), at_start=at_start)
    for _ in range(3):
        job.run_if_due()
    assert runs == ["sweep"]


def test_the_admin_shows_a_superuser_how_jobs_went(client, transactional_db, monkeypatch):
    def refused():
        raise jobs.JobFailed("<Upstream> refused.")

    running = [Job("sync", 60, "installation", refused), Job("pulls", 2, "worker", list)]
    monkeypatch.setattr(jobs, "running", running)
    for job in running:
        job.run_if_due()
    client.force_login(User.objects.create_superuser("root"))
    page = client.get("/admin/").text
    assert "Failed: &lt;Upstream&gt; refused." in page
    assert "just now" in page
    client.force_login(User.objects.create_user("staff", is_staff=True))
    assert "refused" not in client.get("/admin/").text


def test_metrics_give_the_age_of_each_last_success(hldsearch):
    headers, server = hldsearch.bearer(), hldsearch.serve("--workers=1")

    def age(name):
        response = server.http.get("/metrics", headers=headers)
        return values(response, "hldsearch_job_age_seconds", name=name)[0]

    wait_until(lambda: age("collections") < 600)
    assert age("unused-texts") == float("inf")
