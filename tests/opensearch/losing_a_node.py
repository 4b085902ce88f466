"""This kills a node of the cluster, so it runs alone and last."""

import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

from searchapp.query.query import Paging
from searchapp.sources.index import freshness
from tests.opensearch.test_faults import FILES, is_well
from tests.support import cluster
from tests.support.files import ranked
from tests.support.index import index
from tests.support.process import wait_until


def test_with_one_node_down_only_an_index_without_replicas_suffers(indexed, tmp_path):
    node = Path(os.environ["TEST_OPENSEARCH_NODES"], "2")
    prefix = os.environ["HLD_OPENSEARCH_PREFIX"]
    settings = {"number_of_shards": 2, "number_of_replicas": 0}
    settings["routing.allocation.total_shards_per_node"] = 1
    template = {"index_patterns": [f"{prefix}_*_fragile-*"], "template": {"settings": settings}}
    cluster.ask("PUT", f"_index_template/{prefix}", template)
    fragile = replace(indexed.write(FILES).collection, name="fragile")
    index(indexed.collection, fragile)
    freshness.keep([indexed.collection, fragile])
    assert not cluster.ask("GET", "_cluster/health?wait_for_status=green&timeout=60s")["timed_out"]
    before = indexed.settled().ask("full disks")

    os.kill(int((node / "pid").read_text()), signal.SIGKILL)
    try:
        for _ in range(10):
            assert (indexed.ask("full disks"), is_well(indexed)) == (before, True)
            assert ranked([fragile], "full disks", Paging()).coverage.has("index_unavailable")
        assert is_well(indexed.write({"new.md": "Another disk is full."}).settled(), 31)
    finally:
        subprocess.run([node / "start"], check=True)
    cluster.ask("GET", "_cluster/health?wait_for_nodes=2&timeout=80s")
    wait_until(lambda: ranked([fragile], "full disks", Paging(40)).coverage.status == "complete")
