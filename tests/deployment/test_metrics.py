import math
import os
import signal
import socket
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
from django.contrib.auth.models import Group
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import collections_for
from searchapp.collections.pulls import pull_now
from searchapp.models import SourceCollection, SyncRun
from searchapp.sources.index import freshness
from tests.support.process import wait_until
from tests.support.repositories import Checkout
from tests.support.stand_in import Reply, StandIn

SEARCHES = "hldsearch_searches_total"


def values(response, name, /, **labels):
    assert response.status_code == 200
    families = text_string_to_metric_families(response.content.decode())
    samples = (sample for family in families for sample in family.samples)
    return [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]


def workers_of(server):
    pid = server.process.pid
    return set(Path(f"/proc/{pid}/task/{pid}/children").read_text().split())


def test_counts_are_summed_over_workers_and_outlive_them(hldsearch, folder):
    folder.write({"a.md": "The xyzzy is full."})
    headers = hldsearch.bearer() | {"Connection": "close"}
    server = hldsearch.serve(folder.root, "--workers=2", "--public-read")
    files = hldsearch.data / "metrics"

    def get(url):
        return server.http.get(url, headers=headers)

    def searches():
        return sum(values(get("/metrics"), SEARCHES, layer="sources", mode="exact"))

    # Each worker answers while the other is stopped.
    wait_until(lambda: len(workers_of(server)) == 2)
    for stopped in map(int, workers := workers_of(server)):
        os.kill(stopped, signal.SIGSTOP)
        try:
            assert get("/api/sources/search/?q=xyzzy&mode=exact").status_code == 200
        finally:
            os.kill(stopped, signal.SIGCONT)
    assert searches() == 2

    get("/?q=xyzzy&mode=exact")
    call = {"name": "search", "arguments": {"query": "xyzzy", "mode": "exact"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    server.http.post("/mcp", json=message, headers=headers | {"Accept": "application/json"})
    get("/api/web/search/?q=xyzzy")
    get("/api/search/?q=xyzzy&layers=web")
    assert get("/api/search/?q=(&mode=regex&layers=sources").status_code == 400
    scraped = get("/metrics")
    assert sum(values(scraped, SEARCHES, layer="sources")) == 4
    timed = values(scraped, "hldsearch_search_duration_seconds_count", layer="sources")
    assert sorted(timed) == [0, 0, 4]
    off = {"layer": "web", "status": "unavailable", "reason": "off"}
    assert values(scraped, "hldsearch_incomplete_answers_total", **off) == [2]
    assert b"xyzzy" not in b"".join([scraped.content, *map(Path.read_bytes, files.iterdir())])

    for worker in workers:
        os.kill(int(worker), signal.SIGKILL)
    wait_until(lambda: not workers_of(server) & workers)
    get("/api/sources/search/?q=xyzzy&mode=exact")
    assert searches() == 5

    server.stop()
    server = hldsearch.serve("--workers=1")
    get("/api/sources/search/?q=xyzzy&mode=exact")
    assert searches() == 6
    assert len(list(files.glob("counter_*"))) == 2
    get("/api/sources/search/?q=xyzzy+full&mode=ranked")
    assert values(get("/metrics"), "hldsearch_searches_by_fit_total", fit="likely") == [1]


def test_another_wsgi_server_counts_too_and_replaces_damaged_files(hldsearch):
    headers = hldsearch.bearer()
    (files := hldsearch.data / "metrics").mkdir()
    for name in ("counter_0.db", "histogram_7.db"):
        (files / name).write_bytes(b"damaged" * 20_000)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, number = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        options = ["--preload", "--workers=2", "--no-control-socket", f"--bind=fd://{number}"]
        command = [sys.executable, "-m", "gunicorn", *options, "hldsearch.wsgi"]
        process = subprocess.Popen(command, env=hldsearch.environment, pass_fds=[number])
    hldsearch.enter_context(process)
    hldsearch.callback(process.terminate)
    with httpx.Client(base_url=url, headers=headers, timeout=60) as http:
        for _ in range(6):
            http.get("/api/notes/search/?q=x")
        assert sum(values(http.get("/metrics"), SEARCHES, layer="notes", status="complete")) == 6


def test_a_failed_cluster_is_counted_as_the_cause(hldsearch, folder):
    folder.write({f"{n}.md": "The disk is full. " * 60_000 for n in range(5)})
    headers = hldsearch.bearer()
    with StandIn() as cluster:
        cluster.replies(lambda _: Reply("Down", 500))
        server = hldsearch.serve(folder.root, "--workers=1", HLD_OPENSEARCH_URL=cluster.url)
        answer = server.http.get("/api/sources/search/?q=volumes&mode=ranked", headers=headers)
        scraped = server.http.get("/metrics", headers=headers)
    assert len(answer.json()["coverage"]["problems"]) > 1
    assert values(scraped, "hldsearch_incomplete_answers_total", reason="index_unavailable") == [1]
    assert values(scraped, "hldsearch_engine_trouble") == [1]


@pytest.mark.once
def test_a_command_neither_loads_the_library_nor_leaves_files(hldsearch):
    done = hldsearch.run("search", "x", "--layers=notes", status=1, PYTHONPROFILEIMPORTTIME="1")
    assert "searchapp.operations.metrics" in done.stderr
    assert "prometheus_client" not in done.stderr
    assert not (hldsearch.data / "metrics").exists()


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_only_a_token_will_do(client, alice, settings, headers):
    settings.HLD_PUBLIC_READ = True
    client.force_login(alice, "django.contrib.auth.backends.ModelBackend")
    refusal = client.get("/metrics", headers=headers)
    assert (refusal.status_code, refusal["WWW-Authenticate"]) == (401, "Bearer")


def test_ages_are_of_the_collections_that_the_caller_may_see(api, alice, tmp_path, hasty):
    (checkout := Checkout(tmp_path / "remote")).commit({"a.md": "text"})
    stored = SourceCollection.objects.create(name="payroll", url=checkout.url, restricted=True)
    stored.groups.add(group := Group.objects.create(name="finance"))
    freshness.keep(collections_for(OPERATOR))
    assert b"payroll" not in api.get("/metrics").content

    def age(of):
        [seconds] = values(api.get("/metrics"), f"hldsearch_{of}_age_seconds", collection="payroll")
        return seconds

    alice.groups.add(group)
    assert age("pull") == math.inf
    wait_until(lambda: age("index") > 0)
    pull_now(stored)
    assert 0 < age("pull") < 600
    wait_until(lambda: age("index") == 0)


def test_the_age_of_the_sync(api, settings):
    name = "hldsearch_sync_age_seconds"
    assert values(api.get("/metrics"), name) == []
    settings.MIND_API_URL = "http://127.0.0.1"
    assert values(api.get("/metrics"), name) == [math.inf]
    SyncRun.objects.create(outcome=SyncRun.Outcome.DONE)
    SyncRun.objects.update(started_at=timezone.now() - timedelta(hours=1))
    SyncRun.objects.create(outcome=SyncRun.Outcome.FAILED)
    assert values(api.get("/metrics"), name) == [pytest.approx(3600, abs=600)]
    assert values(api.get("/metrics"), "hldsearch_engine_trouble") == [0]
