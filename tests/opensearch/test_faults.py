"""Whatever the cluster does, no answer is wrong, and all recovers by itself."""

import json
import math
import ssl
import subprocess
import time
from base64 import b64encode

import pytest

from searchapp.engine import interface, opensearch
from searchapp.engine.interface import EVERYTHING, EngineUnavailable
from searchapp.engine.opensearch import schema
from searchapp.models import FleetNote
from searchapp.notes.ranked import index as notes_index
from searchapp.runtime import limits
from searchapp.sources.index import freshness
from searchapp.sources.index.versions import sources_engine
from tests.opensearch.conftest import Gateway
from tests.support import cluster
from tests.support.index import index
from tests.support.process import wait_until
from tests.support.stand_in import Reply

pytestmark = pytest.mark.needs_cluster

FILES = {f"{n}.md": f"The disk of host{n} is full." for n in range(30)}
JSON = {"Content-Type": "application/json"}


def changing_each_reply(change):
    def fault(gateway, request):
        reply = gateway.passed_on(request)
        for own in reply.body.get("responses", ()):
            own["hits"]["hits"] = own["hits"]["hits"][1:]
            change(own)
        return reply

    return fault


def hanging(gateway, request):
    wait_until(lambda: not gateway.fault or gateway.closing.is_set())
    return iter(())


FAULTS = {
    "1 of the index's shards": changing_each_reply(lambda r: r["_shards"].update(total=2)),
    "in time": changing_each_reply(lambda reply: reply.update(timed_out=True)),
    "OpenSearch did not answer": hanging,
    "cannot be reached": lambda *_: iter(()),
    "HTTP 429": lambda *_: Reply({"error": {"type": "circuit_breaking_exception"}}, 429, JSON),
    "does not answer as OpenSearch does": lambda *_: Reply({"welcome": "to nginx"}, 200, JSON),
}


def is_well(folder, count=30):
    exact, ranked = folder.search("is full"), folder.ask("full disks")
    assert (exact.count, exact.coverage.status) == (count, "complete")
    assert len(ranked.results) == count or ranked.coverage.status == "partial"
    return (exact.coverage.strategy, ranked.coverage.status) == ("index", "complete")


@pytest.mark.parametrize("words", FAULTS)
def test_exact_scans_and_ranked_says_so_until_the_fault_ends(gateway, indexed, words):
    indexed.write(FILES).start().settled()
    gateway.fault = lambda request: FAULTS[words](gateway, request)
    exact = indexed.search("is full")
    with interface.one_search():
        ranked = indexed.ask("host7 is full")
    assert (exact.count, exact.coverage.status, exact.coverage.strategy) == (30, "complete", "scan")
    assert (ranked.results[0].source_path, ranked.coverage.status) == ("7.md", "partial")
    [problem] = [own for own in ranked.coverage.problems if own.reason == "index_unavailable"]
    assert words in problem.detail
    indexed.write({"new.md": "Another disk is full."})
    gateway.fault = None
    wait_until(lambda: is_well(indexed, 31))
    indexed.settled()


@pytest.mark.parametrize(
    ("words", "times"), [("1 of the index's shards", 1), ("cannot be reached", 2)]
)
def test_a_passing_fault_is_not_noticed(gateway, indexed, monkeypatch, words, times):
    index(indexed.write(FILES).collection)
    # No poll in the background may take a fault for itself.
    monkeypatch.setattr(opensearch, "SECONDS_BETWEEN_POLLS", math.inf)
    view = (engine := sources_engine(indexed.data_folder)).view()

    faults = [FAULTS[words]] * times
    gateway.fault = lambda asked: (
        faults.pop()(gateway, asked) if faults else gateway.passed_on(asked)
    )
    assert (view.searcher(["runbooks"]).count(EVERYTHING), faults) == (30, [])
    faults += [FAULTS[words]] * times
    engine.refresh()
    assert (engine.view(), engine.trouble, faults) == (view, None, [])


def test_an_index_that_lacks_a_shard_leaves_the_view_at_once(gateway, indexed):
    """Or else writes to it would go on failing, and hold up those to other collections."""
    index(indexed.write(FILES).collection)
    engine = sources_engine(indexed.data_folder)

    def lacking_a_shard(request):
        reply = gateway.passed_on(request)
        for own in reply.body["responses"]:
            own["_shards"]["total"] += 1
        return reply

    gateway.fault = lacking_a_shard
    engine.refresh()
    with pytest.raises(EngineUnavailable, match="shards"):
        engine.view()


def test_a_fault_at_the_api_is_named_for_both_layers(gateway, api, runbooks):
    FleetNote.objects.create(subject="Disk full")
    notes_index.update_index()
    runbooks.write(FILES)
    gateway.fault = lambda _: iter(())
    answer = api.get("/api/search/", {"q": "disk", "mode": "ranked"}).json()
    for layer in ("sources", "notes"):
        assert answer[layer]["results"]
        assert answer[layer]["coverage"]["status"] == "partial"
        assert "OpenSearch cannot be reached" in json.dumps(answer[layer]["coverage"])


def test_the_requests_of_one_search_share_its_patience(gateway, indexed):
    index(indexed.write(FILES).collection)
    searcher = sources_engine(indexed.data_folder).view().searcher(["runbooks"])
    with interface.one_search():
        assert searcher.count(EVERYTHING) == 30
        with interface.waiting() as left:
            assert left.seconds < interface.TimeBudget().seconds < limits.SEARCH_SECONDS
            left.seconds = 0
        with pytest.raises(EngineUnavailable, match="in time"):
            searcher.count(EVERYTHING)
    assert searcher.count(EVERYTHING) == 30


def test_the_last_request_of_a_budget_is_not_cut_short(gateway, indexed, monkeypatch):
    def slowly(request):
        time.sleep(0.5)
        return gateway.passed_on(request)

    index(indexed.write(FILES).collection)
    searcher = sources_engine(indexed.data_folder).view().searcher(["runbooks"])
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 120)
    gateway.fault = slowly
    with interface.one_search():
        with interface.waiting() as left:
            left.seconds = 0.4
        assert searcher.count(EVERYTHING) == 30
        with pytest.raises(EngineUnavailable, match="in time"):
            searcher.count(EVERYTHING)


def test_a_paste_takes_no_more_requests_for_having_more_ids(gateway, indexed):
    """Each request waits its turn on a busy node, out of the one budget of the search."""

    def counting_requests(ids):
        before = len(gateway.requests)
        paste = "".join(f"2026-03-01T03:04:05Z disk is full trace=4bf92f35{n}da6\n" for n in ids)
        assert indexed.ask(paste).coverage.status == "complete"
        return sum("4bf92f35" in request.body for request in gateway.requests[before:])

    indexed.write(FILES).start().settled()
    assert 0 < counting_requests(range(100, 130)) <= counting_requests(range(200, 202))


def rejecting(gateway, status, kind, times):
    """Turn away the last item of a bulk request, so many times."""

    def fault(request):
        if not request.path.endswith("_bulk") or not times:
            return gateway.passed_on(request)
        times.pop()
        *others, _, _ = request.body.splitlines(keepends=True)
        items = gateway.passed_on(request, "".join(others)).body["items"] if others else []
        items.append({"index": {"status": status, "error": {"type": kind}}})
        return Reply({"errors": True, "items": items}, 200, JSON)

    return fault


def test_items_that_a_busy_node_turns_away_are_sent_again(gateway, indexed):
    gateway.fault = rejecting(gateway, 429, "rejected_execution_exception", times := [1, 2])
    index(indexed.write(FILES).collection)
    assert (times, is_well(indexed.start(build=False).settled())) == ([], True)


def test_rejected_items_fail_the_whole_write_which_is_tried_again(gateway, indexed):
    indexed.write(FILES).start().settled()
    gateway.fault = rejecting(gateway, 403, "cluster_block_exception", [1] * 1000)
    indexed.write({f"new/{n}.md": "That disk is full." for n in range(3)})
    wait_until(lambda: "cluster_block_exception" in (freshness.tracker.writer.failure or ""))
    assert is_well(indexed, 33)
    gateway.fault = None
    assert is_well(indexed.settled(), 33)
    # Nothing is left of the writes that failed, but for the commit and the counter.
    indexes = sources_engine(indexed.data_folder).names.indexes
    cluster.ask("POST", f"{indexes}/_refresh")
    assert cluster.ask("GET", f"{indexes}/_count")["count"] == 33 + 2


@pytest.mark.parametrize("lost", ["the index", "a document"])
def test_what_the_cluster_has_lost_is_built_anew(indexed, monkeypatch, lost):
    monkeypatch.setattr(schema, "SECONDS_BETWEEN_COUNTS", 0)
    engine = sources_engine(indexed.write(FILES).start().settled().data_folder)
    [before] = cluster.ask("GET", engine.names.aliases)
    if lost == "the index":
        indexed.lose_the_index()
    else:
        one = {"max_docs": 1, "query": {"exists": {"field": "version"}}}
        cluster.ask("POST", f"{before}/_delete_by_query?refresh", one)
    wait_until(lambda: list(cluster.ask("GET", engine.names.indexes)) not in ([before], []))
    wait_until(lambda: before not in cluster.ask("GET", engine.names.indexes))
    assert is_well(indexed.settled())


def test_tls_and_a_password(hldsearch, folder, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*making.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    gateway, credentials = Gateway(), b64encode("hld:pä:ss".encode()).decode()
    gateway.socket = context.wrap_socket(gateway.socket, server_side=True)
    gateway.fault = lambda request: (
        gateway.passed_on(request)
        if request.headers["Authorization"] == f"Basic {credentials}"
        else Reply("Unauthorized", 401)
    )
    hldsearch.run("collection", "add", "runbooks", folder.write(FILES).root)
    hldsearch.environment |= {
        "HLD_OPENSEARCH_URL": gateway.url.replace("http", "https"),
        "HLD_OPENSEARCH_USER": "hld",
        "HLD_OPENSEARCH_PASSWORD": "pä:ss",
        "HLD_OPENSEARCH_CA_FILE": str(certificate),
    }
    mistakes = [
        ("CA_FILE", "", "Check its certificate"),
        ("CA_FILE", str(key), "it holds no certificate"),
        ("PASSWORD", "wrong", "refused the user or the password"),
        ("URL", "search.example:9200", "must be a whole URL"),
        ("PREFIX", "Ops_1", "lower-case letters"),
    ]
    with gateway:
        for name, value, words in mistakes:
            assert (
                words
                in hldsearch.run("index", status=2, **{f"HLD_OPENSEARCH_{name}": value}).stderr
            )
        assert "refused the user" in hldsearch.run("check", HLD_OPENSEARCH_PASSWORD="no").stderr
        assert "OpenSearch" not in hldsearch.run("check").stderr
        assert "Files read: 30" in hldsearch.run("index").stdout
