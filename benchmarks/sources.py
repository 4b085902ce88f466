"""The first page of a search over HTTP, beside plain `rg -l -i -F` on the same folder."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.harness import Installation, Server, installation, median_milliseconds
from searchapp.sources import glob_sources
from searchapp.sources.files.stamps import STAMP_SECONDS
from searchapp.sources.grep import ripgrep

QUERIES = (
    *("DEP-1042", "CrashLoopBackOff", "restart limit exceeded", "connection refused"),
    *("rollback", "cluster", "the"),
)
QUESTIONS = (
    "how do I roll back a failed deployment",
    "What does CrashLoopBackOff mean?",
    "why is the database replica lagging behind the primary",
    "increase max_connections in postgres",
    "rotate expired TLS certificates without downtime",
    "which IAM permissions does a Lambda function need to write logs?",
    "connection refused",
)
_SEARCH = "/api/sources/search/"


def plain_ripgrep(corpus: Path, query: str) -> bytes:
    command = [ripgrep.executable(), "--no-config", "-l", "-i", "-F", "--", query, "."]
    return subprocess.run(command, cwd=corpus, stdin=subprocess.DEVNULL, capture_output=True).stdout


def csearch(corpus: Path, index: Path) -> Callable[[str], object] | None:
    """Index the corpus for codesearch, if that is installed, and give a way to ask it."""
    if not (shutil.which("cindex") and shutil.which("csearch")):
        return None
    run = partial(subprocess.run, env={**os.environ, "CSEARCHINDEX": index}, capture_output=True)
    run(["cindex", corpus.resolve()], check=True)
    return lambda query: run(["csearch", "-l", "-i", re.sub(r"[^\w ]", r"\\\g<0>", query)])


def first_page(server: Server, strategy: str, query: str, mode: str = "exact") -> None:
    coverage = server.get(_SEARCH, q=query, mode=mode)["coverage"]
    if (coverage["status"], coverage["strategy"]) != ("complete", strategy):
        raise SystemExit(f"The search for {query!r} was not a complete {strategy}: {coverage}")


def wait_for_every_worker(server: Server) -> None:
    in_a_row, deadline = 0, time.monotonic() + 600
    while in_a_row < 50:
        if time.monotonic() > deadline:
            raise SystemExit("The server goes on scanning. The admin's collections say why.")
        # A new connection may reach another worker.
        server.connection.close()
        indexed = server.get(_SEARCH, q=QUERIES[0])["coverage"]["strategy"] == "index"
        in_a_row = in_a_row + 1 if indexed else 0
        time.sleep(0.05 if indexed else 0.5)


def compare(
    site: Installation,
    server: Server,
    corpus: Path,
    strategy: str,
    queries: Sequence[str],
    rounds: int,
) -> None:
    indexed_tool = csearch(corpus, site.data / "csearch")
    print(f"{'Query':<24}{'files':>7}{'rg ms':>9}{'csearch':>9}{'HTTP ms':>9}{'rg/HTTP':>9}")
    ratios = []
    for query in queries:
        scan = partial(plain_ripgrep, corpus, query)
        actions: list[Callable[[], object]] = [scan, partial(first_page, server, strategy, query)]
        actions += [partial(indexed_tool, query)] if indexed_tool else []
        plain, ours, *other = median_milliseconds(rounds, *actions)
        ratios.append(plain / ours)
        files, theirs = scan().count(b"\n"), f"{other[0]:.1f}" if other else "-"
        print(f"{query:<24}{files:>7}{plain:>9.1f}{theirs:>9}{ours:>9.1f}{ratios[-1]:>9.1f}")
    print(f"{'geometric mean':<58}{statistics.geometric_mean(ratios):>9.1f}")


def compare_ranked(server: Server, corpus: Path, rounds: int) -> None:
    print(f"{'Ranked question':<66}{'rg ms':>9}{'HTTP ms':>9}{'HTTP/rg':>9}")
    ratios = []
    for question in QUESTIONS:
        plain, ours = median_milliseconds(
            rounds,
            partial(plain_ripgrep, corpus, question),
            partial(first_page, server, "index", question, "ranked"),
        )
        ratios.append(ours / plain)
        print(f"{question:<66}{plain:>9.1f}{ours:>9.1f}{ratios[-1]:>9.2f}")
    print(f"{'geometric mean':<84}{statistics.geometric_mean(ratios):>9.2f}")


def measure(corpus: Path, options: argparse.Namespace) -> None:
    sources = glob_sources(corpus)
    text = sum((corpus / path).stat().st_size for path in sources)
    print(f"\n{len(sources):,} documents, {text / 1e6:.0f} MB")
    with installation() as site:
        site.run("collection", "add", "corpus", corpus)
        if not options.scan:
            print(f"Build: {site.measure('index')}")
            for file in sorted(site.data.glob("indexes/corpus/*/*")):
                size = file.stat().st_size
                print(f"Index of {file.stem}: {size / 1e6:.1f} MB, {size / text:.2f} of the text")
        with site.serve(HLD_INDEX="off" if options.scan else "on") as server:
            if not options.scan:
                wait_for_every_worker(server)
            strategy = "scan" if options.scan else "index"
            compare(site, server, corpus, strategy, options.query or QUERIES, options.rounds)
            if not options.scan and not options.query:
                compare_ranked(server, corpus, options.rounds)
            print(f"Peak memory of a worker: {server.peak_worker_megabytes():.0f} MB")


@contextmanager
def copied(corpus: Path, copies: int) -> Iterator[Path]:
    if copies == 1:
        yield corpus
        return
    with tempfile.TemporaryDirectory(prefix="hldsearch-corpus-") as folder:
        for number in range(copies):
            shutil.copytree(corpus, f"{folder}/copy-{number}", symlinks=True)
        os.sync()
        time.sleep(STAMP_SECONDS)
        yield Path(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--query", action="append", help="instead of the usual ones; repeatable")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10], help="default: 1 10")
    parser.add_argument("--scan", action="store_true", help="with HLD_INDEX=off")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    print(f"ripgrep {ripgrep.version()}, medians of {options.rounds}, first page of 20")
    for copies in options.copies:
        with copied(options.corpus, copies) as corpus:
            measure(corpus, options)


if __name__ == "__main__":
    main()
