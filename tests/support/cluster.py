"""The OpenSearch cluster that `scripts/with-opensearch` has started."""

import os

import httpx

NODES = os.environ.get("TEST_OPENSEARCH_URL", "").split(",")


def ask(method, path, body=None):
    return httpx.request(method, f"{NODES[0]}/{path}", json=body, timeout=90).json()
