"""What kubelet, Prometheus and a load balancer ask of each host."""

import mmap
import socket

import pytest

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import collections_for
from searchapp.collections.pulls import pull_now
from searchapp.engine.writing import write_lock
from searchapp.models import SourceCollection
from searchapp.operations import readiness
from searchapp.sources.index import freshness
from tests.support.process import wait_until
from tests.support.repositories import Checkout

PROXIED = {"HLD_PUBLIC_URL": "https://search.example", "HLD_TRUSTED_PROXIES": "10.0.0.0/8"}
READY = (200, "ok")
CLONING, INDEXING = (503, "a collection is being cloned"), (503, "a collection is being indexed")


@pytest.fixture
def ask(client, settings, tmp_path, monkeypatch, db):
    """Asks a host that has just started."""
    settings.HLD_DATA_DIR = tmp_path / "data"
    settings.HLD_DATA_DIR.mkdir()
    monkeypatch.setattr(readiness, "_has_been_ready", mmap.mmap(-1, 1))
    monkeypatch.setattr(readiness, "_INDEX_DEADLINE", float("inf"))

    def ask():
        response = client.get("/readyz")
        return response.status_code, response.json()["status"]

    return ask


def test_only_the_monitored_routes_answer_to_a_pods_address(hldsearch):
    token = hldsearch.bearer("--metrics")
    http = hldsearch.serve("--workers=1", **PROXIED).http
    for host in ("10.42.0.7:8000", "[fd00::7]:8000", "hld_search_1:8000"):
        for path in ("/healthz", "/readyz", "/metrics"):
            assert http.get(path, headers={"Host": host} | token).status_code == 200
        assert http.get("/metrics", headers={"Host": host}).status_code == 401
        for path in ("/", "/login/", "/api/search/?q=x", "/healthz/", "/metrics/x", "/healthz%0A"):
            assert http.get(path, headers={"Host": host} | token).status_code == 400, path


def test_a_server_is_ready_once_indexed_and_all_its_workers_stay_so(hldsearch, folder, tmp_path):
    folder.write({"a.md": "The disk is full."})
    hldsearch.run("migrate")
    with write_lock(hldsearch.data):
        server = hldsearch.serve(folder.root, "--workers=2", "--public-read")
        assert server.http.get("/readyz").status_code == 503
        assert server.http.get("/healthz").status_code == 200
    wait_until(lambda: server.http.get("/readyz").status_code == 200)
    other = Checkout(tmp_path / "other")
    other.commit({"b.md": "Rotate the key."})
    with write_lock(hldsearch.data):
        hldsearch.run("collection", "add", "other", other.url)
        answers = [server.http.get("/readyz", headers={"Connection": "close"}) for _ in range(20)]
    assert {answer.status_code for answer in answers} == {200}


def test_the_first_clone_is_waited_for_and_then_its_index(ask, tmp_path, hasty):
    remote = Checkout(tmp_path / "remote")
    remote.commit({"a.md": "The disk is full."})
    stored = SourceCollection.objects.create(name="ops", url=remote.url)
    assert ask() == CLONING
    pull_now(stored)
    assert ask() == INDEXING
    freshness.keep(collections_for(OPERATOR))
    wait_until(lambda: ask() == READY)


def test_a_remote_that_is_down_is_waited_for_only_until_it_was_tried(ask, tmp_path):
    stored = SourceCollection.objects.create(name="ops", url=(tmp_path / "gone.git").as_uri())
    assert ask() == CLONING
    assert pull_now(stored).error
    assert ask() == READY


@pytest.mark.parametrize("files", [None, {}, {"empty.md": ""}, {"core": b"\0\1\2"}])
def test_a_folder_with_nothing_to_index_is_not_waited_for(ask, folder, files, hasty):
    folder.write(files or {})
    root = folder.root / "missing" if files is None else folder.root
    SourceCollection.objects.create(name="ops", root=str(root))
    freshness.keep(collections_for(OPERATOR))
    wait_until(lambda: ask() == READY)


@pytest.mark.parametrize("cause", ["off", "slow", "unwritable"])
def test_an_index_that_will_not_come_is_not_waited_for(
    ask, folder, settings, monkeypatch, hasty, cause
):
    folder.write({"a.md": "The disk is full."})
    SourceCollection.objects.create(name="ops", root=str(folder.root))
    assert ask() == INDEXING
    if cause == "off":
        settings.HLD_INDEX = False
    elif cause == "slow":
        monkeypatch.setattr(readiness, "_INDEX_DEADLINE", 0)
    else:
        (settings.HLD_DATA_DIR / "indexes.lock").mkdir()
        freshness.keep(collections_for(OPERATOR))
    wait_until(lambda: ask() == READY)


def test_a_ready_host_is_not_ready_while_its_database_is_gone(on_sqlite):
    http = on_sqlite.serve("--workers=1").http
    assert http.get("/readyz").status_code == 200
    (on_sqlite.data / "db.sqlite3").unlink()
    assert http.get("/readyz").status_code == 503


def test_a_cluster_that_is_down_is_not_waited_for(on_sqlite, folder):
    folder.write({"a.md": "The disk is full."})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        http = on_sqlite.serve(folder.root, "--workers=1", HLD_OPENSEARCH_URL=url).http
        wait_until(lambda: http.get("/readyz").status_code == 200)
