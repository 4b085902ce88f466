"""The OpenSearch cluster that `scripts/with-opensearch` has started."""

import os

import httpx

NODES = os.environ.get("TEST_OPENSEARCH_URL", "").split(",")
# One for all requests, since making a client costs more than most of them. A test may kill a
# node, so it keeps no connection.
http = httpx.Client(timeout=90, limits=httpx.Limits(max_keepalive_connections=0))


def ask(method, path, body=None):
    return http.request(method, f"{NODES[0]}/{path}", json=body).json()
