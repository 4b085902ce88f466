"""This kills a node of the cluster, so it runs alone and last."""

import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from searchapp.engine import opensearch
from searchapp.models import FleetNote
from searchapp.notes.ranked import index as notes_index
from searchapp.query.query import Paging
from searchapp.sources.index import freshness
from tests.opensearch.test_faults import FILES, is_well
from tests.support import cluster
from tests.support.files import ranked
from tests.support.index import index
from tests.support.process import wait_until


@contextmanager
def without_replicas(*collections):
    """An index of these that is made meanwhile has half of its documents on each node."""
    prefix = os.environ["HLD_OPENSEARCH_PREFIX"]
    settings = {"number_of_shards": 2, "number_of_replicas": 0}
    settings["routing.allocation.total_shards_per_node"] = 1
    patterns = [f"{prefix}_*_{name}-*" for name in collections]
    template = {"index_patterns": patterns, "template": {"settings": settings}}
    cluster.ask("PUT", f"_index_template/{prefix}", template)
    yield
    cluster.ask("DELETE", f"_index_template/{prefix}")
    assert not cluster.ask("GET", "_cluster/health?wait_for_status=green&timeout=60s")["timed_out"]


@contextmanager
def a_node_down():
    node = Path(os.environ["TEST_OPENSEARCH_NODES"], "2")
    os.kill(int((node / "pid").read_text()), signal.SIGKILL)
    try:
        yield
    finally:
        subprocess.run([node / "start"], check=True)
    cluster.ask("GET", "_cluster/health?wait_for_nodes=2&timeout=80s")


def coverage_of(collection):
    return ranked([collection], "full disks", Paging(40)).coverage


def test_with_one_node_down_only_an_index_without_replicas_suffers(indexed):
    fragile = replace(indexed.write(FILES).collection, name="fragile")
    with without_replicas("fragile"):
        index(indexed.collection, fragile)
    freshness.keep([indexed.collection, fragile])
    before, indexes = indexed.settled().ask("full disks"), cluster.ask("GET", "*fragile*").keys()

    with a_node_down():
        for _ in range(10):
            assert (indexed.ask("full disks"), is_well(indexed)) == (before, True)
            assert coverage_of(fragile).has("index_unavailable")
        assert is_well(indexed.write({"new.md": "Another disk is full."}).settled(), 31)
    wait_until(lambda: coverage_of(fragile).status == "complete")
    assert cluster.ask("GET", "*fragile*").keys() == indexes


def test_indexes_whose_shards_stay_away_are_built_anew(indexed, api, monkeypatch):
    def coverage_of_notes():
        return api.get("/api/notes/search/?q=disks&mode=ranked").json()["coverage"]

    FleetNote.objects.bulk_create(FleetNote(subject="Disk", status="published") for _ in FILES)
    with without_replicas("runbooks", "published"):
        index(indexed.write(FILES).collection)
        notes_index.update_index()
    assert is_well(indexed.start(build=False).settled())

    with a_node_down():
        wait_until(lambda: coverage_of(indexed.collection).has("index_unavailable"))
        wait_until(lambda: coverage_of_notes()["status"] == "partial" and notes_index.trouble())
        monkeypatch.setattr(opensearch, "SECONDS_UNTIL_SHARDS_ARE_LOST", 0)
        wait_until(lambda: is_well(indexed))
        wait_until(notes_index.is_worth_updating)
        assert notes_index.update_index() == len(FILES)
        wait_until(lambda: not notes_index.is_worth_updating())
        assert coverage_of_notes()["status"] == "complete"
