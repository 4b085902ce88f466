"""The first page of a search over HTTP, beside plain `rg -l -i -F` on the same folder."""

import argparse
import statistics
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.harness import Server, installation, median_milliseconds
from searchapp.sources import ripgrep

QUERIES = (
    *("DEP-1042", "CrashLoopBackOff", "restart limit exceeded", "connection refused"),
    *("rollback", "cluster", "the"),
)


def plain_ripgrep(corpus: Path, query: str) -> bytes:
    command = [ripgrep.executable(), "--no-config", "-l", "-i", "-F", "--", query, "."]
    return subprocess.run(command, cwd=corpus, stdin=subprocess.DEVNULL, capture_output=True).stdout


def first_page(server: Server, query: str) -> None:
    coverage = server.get("/api/sources/search/", q=query)["coverage"]
    if coverage["status"] != "complete":
        raise SystemExit(f"The search for {query!r} was not complete: {coverage}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--query", action="append", help="instead of the usual ones; repeatable")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with installation() as site:
        site.run("collection", "add", "corpus", options.corpus)
        print(f"ripgrep {ripgrep.version()}, medians of {options.rounds}, first page of 20")
        print(f"{'Query':<24}{'files':>7}{'rg ms':>9}{'HTTP ms':>9}{'HTTP/rg':>9}")
        ratios = []
        with site.serve() as server:
            for query in options.query or QUERIES:
                scan = partial(plain_ripgrep, options.corpus, query)
                plain, ours = median_milliseconds(
                    options.rounds, scan, partial(first_page, server, query)
                )
                ratios.append(ours / plain)
                files = scan().count(b"\n")
                print(f"{query:<24}{files:>7}{plain:>9.1f}{ours:>9.1f}{ratios[-1]:>9.2f}")
        print(f"{'geometric mean':<49}{statistics.geometric_mean(ratios):>9.2f}")


if __name__ == "__main__":
    main()
