"""These need a cluster and PostgreSQL, so only `make test-opensearch` runs them."""

import pytest

from tests.support import cluster
from tests.support.stand_in import Reply, StandIn


class Gateway(StandIn):
    """Stands before the real cluster. `fault` may answer in its place, or change its reply."""

    def __init__(self):
        super().__init__()
        self.fault = None
        self.replies(lambda request: (self.fault or self.passed_on)(request))

    @staticmethod
    def passed_on(request, body=None):
        url, headers = cluster.NODES[0] + request.target, {"Content-Type": "application/json"}
        real = cluster.http.request(
            request.method, url, content=body or request.body, headers=headers
        )
        return Reply(real.json(), real.status_code, headers)


@pytest.fixture
def gateway(monkeypatch):
    with Gateway() as server:
        monkeypatch.setenv("HLD_OPENSEARCH_URL", server.url)
        yield server
