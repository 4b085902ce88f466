"""The `_or` Query over HTTP, beside an unindexed LIKE scan of the same table.

With TEST_DATABASE_URL set, as `scripts/with-postgres` sets it, this runs on PostgreSQL.
"""

import argparse
import json
import os
import sqlite3
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.harness import Installation, Server, installation, median_milliseconds

RARE = ("FN-054321", "DEP-1042", "CrashLoopBackOff", "connection refused", "split brain")
COMMON = ("rollback", "cluster", "the")
FIELDS = ("subject", "body", "tags")

_SCAN = (
    "SELECT count(*) FROM searchapp_fleetnote "
    "WHERE subject {like} {text} OR body {like} {text} OR tags_text {like} {text}"
)


def scanner(site: Installation) -> Callable[[str], int]:
    """Only the folded copies of these columns are indexed."""
    if url := site.environment["DATABASE_URL"]:
        postgres = psycopg.connect(url, autocommit=True)
        query = _SCAN.format(like="ILIKE", text="%(text)s")
        return lambda text: int(postgres.execute(query, {"text": f"%{text}%"}).fetchall()[0][0])
    sqlite = sqlite3.connect(site.data / "db.sqlite3")
    query = _SCAN.format(like="LIKE", text="?1")
    return lambda text: int(sqlite.execute(query, [f"%{text}%"]).fetchone()[0])


def or_query(server: Server, text: str) -> None:
    wanted = json.dumps({"_or": [{field: {"_icontains": text}} for field in FIELDS]})
    server.get("/items/fleet_notes", filter=wanted, fields="id,subject,body,status")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument(
        "--sync", action="store_true", help="also mirror the notes from that server"
    )
    options = parser.parse_args()
    with installation(os.environ.get("TEST_DATABASE_URL", "")) as site:
        print("import:", site.measure("notes", "import", options.notes))
        # Or the server would build the ranked index while it is timed.
        print("ranked index:", site.measure("index"))
        scan = scanner(site)
        with site.serve() as server:
            print(f"{'term':<22}{'notes':>7}{'scan ms':>9}{'HTTP ms':>9}{'scan/HTTP':>11}")
            gains = {}
            for text in (*RARE, *COMMON):
                plain, ours = median_milliseconds(
                    options.rounds, partial(scan, text), partial(or_query, server, text)
                )
                gains[text] = plain / ours
                print(f"{text:<22}{scan(text):>7}{plain:>9.1f}{ours:>9.1f}{gains[text]:>11.1f}")
            rare = statistics.geometric_mean(gains[text] for text in RARE)
            print(f"rare terms, geometric mean: {rare:.1f} times faster than the scan")
            print(f"common terms, the slowest: {1 / min(gains[t] for t in COMMON):.2f} of the scan")
            if options.sync:
                upstream = {"MIND_API_URL": server.url, "MIND_API_TOKEN": server.token}
                with installation() as mirror:
                    print("first sync, to SQLite:", mirror.measure("sync", **upstream))
                    print(
                        "full sync, nothing changed:", mirror.measure("sync", "--full", **upstream)
                    )


if __name__ == "__main__":
    main()
