"""What OpenSearch documents, on a stand-in, since the tests' cluster is small and has no roles."""

import json

import numpy as np
import pytest

from searchapp.engine.interface import EVERYTHING, EngineUnavailable
from searchapp.engine.opensearch.cluster import Cluster
from searchapp.engine.opensearch.schema import Commit
from searchapp.engine.opensearch.searcher import ClusterSearcher
from tests.support.stand_in import Reply, StandIn

pytestmark = pytest.mark.libraries

AS_JSON = {"Content-Type": "application/json"}
CAUSE = {"type": "security_exception", "reason": "no permissions for [indices:data/read/msearch]"}
FORBIDDEN = {"error": {"root_cause": [CAUSE], **CAUSE}, "status": 403}


@pytest.fixture
def node(monkeypatch):
    with StandIn() as server, monkeypatch.context() as patch:
        patch.setenv("HLD_OPENSEARCH_URL", server.url)
        yield server


def test_no_list_of_terms_is_longer_than_65536(node):
    lists = []

    def count(request):
        json.loads(
            request.body.splitlines()[1], object_hook=lambda o: lists.append(o.get("version"))
        )
        shards = {"total": 1, "successful": 1}
        found = {"timed_out": False, "_shards": shards, "hits": {"total": {"value": 1}}}
        return Reply({"responses": [found]}, headers=AS_JSON)

    node.replies(count)
    live = np.array([(version, 1) for version in range(140_000)], "<u8")
    ClusterSearcher(Cluster(), [Commit("a", "a", 1, live=live)], range(70_000)).count(EVERYTHING)
    assert [len(each) for each in lists if each] == [65_536, 4_464]
    assert [version for each in lists for version in each or ()] == list(range(70_000))


@pytest.mark.parametrize(("body", "status"), [(FORBIDDEN, 403), ({"responses": [FORBIDDEN]}, 200)])
def test_a_role_without_the_rights_is_told_which_it_needs(node, body, status):
    node.replies(Reply(body, status, AS_JSON))
    with pytest.raises(EngineUnavailable, match="cluster_composite_ops"):
        Cluster().search([(["a"], {})])
