"""Two hosts on PostgreSQL and OpenSearch, beside one on the embedded engine, and under failures."""

import argparse
import os
import secrets
import shutil
import signal
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import load
from benchmarks.harness import Server, installation, median_milliseconds
from benchmarks.sources import (
    PASTE,
    QUERIES,
    QUESTIONS,
    copied,
    first_page,
    questions_asked_once,
    table,
    wait_for_every_worker,
)
from searchapp.engine.opensearch import OpenSearchEngine
from searchapp.ranking.documents import FORMAT
from searchapp.sources import glob_sources

_ENGINES = ["OpenSearch", "embedded"]


def seconds_until(condition: Callable[[], object], since: float) -> float:
    while not condition():
        if time.monotonic() > since + 600:
            raise SystemExit("Gave up after ten minutes.")
        time.sleep(0.2)
    return time.monotonic() - since


def ranks(server: Server) -> bool:
    coverage = server.get("/api/sources/search/", q=QUESTIONS[0], mode="ranked")["coverage"]
    return (coverage["status"], coverage["strategy"]) == ("complete", "index")


def latency(servers: list[Server], corpus: Path) -> None:
    # Java compiles what it runs often.
    for query in QUESTIONS * 30:
        for mode in ("ranked", "exact"):
            servers[0].get("/api/sources/search/", q=query, mode=mode)
    for mode, queries in {"exact": QUERIES, "ranked": (*QUESTIONS, PASTE)}.items():
        rows = {
            query[:64]: median_milliseconds(
                15, *(partial(first_page, server, "index", query, mode) for server in servers)
            )
            for query in queries
        }
        table(f"First page, {mode}, ms", _ENGINES, rows)
    questions_asked_once(_ENGINES, servers, corpus)


def under_failures(
    hosts: list[Server], corpus: Path, engine: OpenSearchEngine, options: argparse.Namespace
) -> None:
    """The first host leads, since it started first. Its clients move over, as behind a proxy."""
    sources = list(map(str, glob_sources(corpus)))

    def phase(title: str, alive: list[Server], meanwhile: Callable[[], None]) -> None:
        print(f"\n{title}")
        clients = [
            load.Client(alive[n // 2 % len(alive)], corpus, sources, n)
            for n in range(options.clients)
        ]
        with ThreadPoolExecutor() as pool:
            running = pool.submit(load.run_together, alive[-1], clients, options.seconds)
            time.sleep(options.seconds / 10)
            meanwhile()
            running.result()
        load.report(alive[-1], clients, options.seconds)

    def kill_a_node() -> None:
        pid = Path(os.environ["TEST_OPENSEARCH_NODES"], "2/pid").read_text()
        os.kill(int(pid), signal.SIGKILL)

    def held() -> int:
        engine.refresh()
        return 0 if engine.trouble else len(engine.view().versions("corpus"))

    def kill_the_leader() -> None:
        before = held()
        for pid in (hosts[0].pid, *map(int, hosts[0].workers())):
            os.kill(pid, signal.SIGKILL)
        killed_at = time.monotonic()
        # More than the clients' own files can account for.
        for number in range(2 * options.clients):
            (corpus / f"late-{number}.md").write_text(f"Written late, number {number}.")
        seconds = seconds_until(lambda: held() > before + options.clients, killed_at)
        print(f"New files were in the index {seconds:.1f} s after the kill.")

    phase("With all running", hosts, lambda: None)
    phase("While a node is killed", hosts, kill_a_node)
    phase("While the indexing host is killed too", hosts[1:], kill_the_leader)


def measure(corpus: Path, options: argparse.Namespace) -> None:
    database, nodes = os.environ["TEST_DATABASE_URL"], os.environ["TEST_OPENSEARCH_URL"]
    prefix = f"benchmark-{secrets.token_hex(4)}"
    os.environ |= {"HLD_OPENSEARCH_URL": nodes, "HLD_OPENSEARCH_PREFIX": prefix}
    engine = OpenSearchEngine(prefix, "sources", FORMAT)
    with ExitStack() as stack:
        first, second = (stack.enter_context(installation(database, cluster=nodes)) for _ in "12")
        alone, web = stack.enter_context(installation()), stack.enter_context(load.hanging_web())
        for site in (first, alone):
            site.run("collection", "add", "corpus", corpus)
        seconds = [site.run_and_time("index") for site in (first, alone)]
        own_bytes = sum(file.stat().st_size for file in alone.data.glob("indexes/sources*/*"))
        sizes = [engine.size() / 1e6, own_bytes / 1e6]
        table("Building the index", _ENGINES, {"seconds": seconds, "MB, of one copy": sizes})
        hosts = [stack.enter_context(first.serve(**web))]
        wait_for_every_worker(hosts[0])
        started = time.monotonic()
        hosts.append(stack.enter_context(second.serve(**web)))
        print(f"A new host ranks after {seconds_until(partial(ranks, hosts[1]), started):.1f} s.\n")
        wait_for_every_worker(hosts[1])
        with alone.serve() as embedded:
            wait_for_every_worker(embedded)
            latency([hosts[1], embedded], corpus)
            megabytes = [server.peak_worker_megabytes() for server in (hosts[1], embedded)]
            table("Memory of a worker", _ENGINES, {"peak, MB": megabytes})
        if options.seconds:
            under_failures(hosts, corpus, engine, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="it is copied, not changed")
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=int, default=40, help="of each phase of the load")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="hldsearch-corpus-") as folder:
        own = Path(shutil.copytree(options.corpus, f"{folder}/corpus", symlinks=True))
        with copied(own, options.copies) as corpus:
            measure(corpus, options)


if __name__ == "__main__":
    main()
