"""Requests to the cluster, and its failures in words that hold no address, password or Query."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

import opensearchpy
from opensearchpy import OpenSearch
from opensearchpy.helpers import BulkIndexError

from searchapp.engine import interface
from searchapp.engine.interface import EngineUnavailable
from searchapp.runtime import limits

JSON = dict[str, Any]
# The indexes to search, and the body.
Request = tuple[Sequence[str], JSON]

_SECONDS_TO_WRITE = 60
_CONNECTIONS_TO_A_NODE = 32
_TOO_SLOW = "OpenSearch did not answer in time."
_FORBIDDEN = "security_exception"
_NEEDED_RIGHTS = (
    "OpenSearch's user lacks a right. Its role needs the cluster permission "
    "cluster_composite_ops, and indices_all on this installation's indexes."
)
# The default of `index.max_terms_count`, which holds for each list by itself.
_TERMS_IN_A_LIST = 65_536

# The client would log a traceback for each failure, and at some levels each Query.
logging.getLogger("opensearch").setLevel(logging.CRITICAL)


class Cluster:
    """The client takes the nodes in turn, and leaves out for a while one that has failed."""

    def __init__(self) -> None:
        self._reading = _client(max_retries=1)
        self.writing = _client(max_retries=3, timeout=_SECONDS_TO_WRITE)

    def search(self, requests: Sequence[Request]) -> list[JSON]:
        """Give whole replies, within the time budget of the search under way."""
        # A cluster that hangs leaves half of the time for a scan. But the client takes a node that
        # misses a timeout for dead, so none is short, however little is left.
        most, least = limits.SEARCH_SECONDS / 2, limits.SEARCH_SECONDS / 4
        with interface.waiting() as left:
            deadline, flaw = time.monotonic() + min(left.seconds, most), left.failure
            # As a node dies, a shard fails, or the client leaves out a slow node for the dead one.
            for _ in range(2):
                if left.failure or (seconds := deadline - time.monotonic()) <= 0:
                    break
                try:
                    replies = self.try_each(requests, max(seconds, least))
                    if not (flaw := next(filter(None, map(flaw_of, replies)), None)):
                        return replies
                except EngineUnavailable as error:
                    flaw = str(error)
            left.failure = flaw or _TOO_SLOW
            raise EngineUnavailable(left.failure)

    def try_each(self, requests: Sequence[Request], seconds: float) -> list[JSON]:
        """Some replies may have a flaw. Half of the time is kept for a second node."""
        timeout = {"timeout": f"{int(max(seconds, limits.SEARCH_SECONDS))}s"}
        lines = [
            line for names, body in requests for line in ({"index": list(names)}, body | timeout)
        ]
        if not lines:
            return []
        with explained():
            return list(self._reading.msearch(body=lines, request_timeout=seconds / 2)["responses"])


def any_term(field: str, terms: Sequence[object]) -> JSON:
    """Give the query for documents with one of these, however many they are."""
    starts = range(0, len(terms) or 1, _TERMS_IN_A_LIST)
    lists = [{"terms": {field: terms[at : at + _TERMS_IN_A_LIST]}} for at in starts]
    return {"bool": {"should": lists}}


def flaw_of(reply: JSON) -> str | None:
    """OpenSearch answers 200 with whatever some of its shards found."""
    if error := reply.get("error"):
        cause = (error.get("root_cause") or [error])[0].get("type")
        flaw = f"OpenSearch could not search the index ({cause})."
        return _NEEDED_RIGHTS if cause == _FORBIDDEN else flaw
    if reply["timed_out"]:
        return _TOO_SLOW
    if failed := reply["_shards"]["total"] - reply["_shards"]["successful"]:
        return f"OpenSearch could not search {failed} of the index's shards."
    return None


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except opensearchpy.ConnectionTimeout:
        raise EngineUnavailable(_TOO_SLOW) from None
    except opensearchpy.SSLError:
        advice = "Check its certificate against HLD_OPENSEARCH_CA_FILE."
        raise EngineUnavailable(f"The TLS handshake with OpenSearch failed. {advice}") from None
    except opensearchpy.ConnectionError:
        raise EngineUnavailable("OpenSearch cannot be reached.") from None
    except opensearchpy.AuthenticationException:
        raise EngineUnavailable("OpenSearch refused the user or the password.") from None
    except opensearchpy.TransportError as error:
        kind = f" ({error.error})" if str(error.error).isidentifier() else ""
        flaw = f"OpenSearch answered with HTTP {error.status_code}{kind}."
        raise EngineUnavailable(_NEEDED_RIGHTS if error.error == _FORBIDDEN else flaw) from None
    except BulkIndexError as error:
        [item] = error.errors[0].values()
        cause = item["error"]["type"] if isinstance(item.get("error"), dict) else item["status"]
        flaw = f"OpenSearch rejected some documents ({cause})."
        raise EngineUnavailable(_NEEDED_RIGHTS if cause == _FORBIDDEN else flaw) from None
    except (opensearchpy.SerializationError, LookupError, TypeError):
        raise EngineUnavailable("HLD_OPENSEARCH_URL does not answer as OpenSearch does.") from None


def _client(**options: Any) -> OpenSearch:
    """Read the environment, which a child process inherits. The settings have checked it."""

    def setting(name: str) -> str:
        return os.environ.get(f"HLD_OPENSEARCH_{name}", "").strip()

    nodes = []
    for url in map(urlsplit, setting("URL").replace(",", " ").split()):
        is_secure = url.scheme == "https"
        user = setting("USER") or unquote(url.username or "admin")
        password = setting("PASSWORD") or unquote(url.password or "")
        node = {"host": url.hostname, "port": url.port or (443 if is_secure else 80)}
        node |= {"use_ssl": is_secure, "url_prefix": url.path}
        # The client would encode a pair as Latin-1, and OpenSearch reads UTF-8.
        credentials = f"{user}:{password}".encode().decode("latin-1")
        nodes.append(node | ({"http_auth": credentials} if password else {}))
    return OpenSearch(
        nodes,
        ca_certs=setting("CA_FILE") or None,
        retry_on_timeout=True,
        pool_maxsize=_CONNECTIONS_TO_A_NODE,
        **options,
    )
