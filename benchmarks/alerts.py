"""The time of an alert's page, and a storm of webhooks beside a client that searches."""

import argparse
import json
import os
import statistics
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.harness import Server, installation
from benchmarks.sources import wait_for_every_worker
from benchmarks.strains import search_until

_ALERTS_OF_A_KIND = 10
_NOTES_EACH = 5
_WEBHOOKS = 20
_ALERTS_EACH = 1_000
_QUIET_SECONDS = 3
_COUNT = "from searchapp.models import Firing; print(Firing.objects.count())"


def webhook(names: Iterable[str], group: str) -> bytes:
    """Give Alertmanager's message that these have started to fire."""
    alerts = [
        {
            "status": "firing",
            "labels": {
                "alertname": name,
                "instance": f"10.0.{number // 250}.{number % 250}:9100",
                "job": "node",
                "namespace": group,
                "pod": f"{group}-{number}",
                "severity": "critical",
            },
            "annotations": {
                "summary": f"{name} has been firing on {group}-{number} for 10 minutes.",
                "runbook_url": f"https://runbooks.example/{name}",
            },
            "startsAt": datetime.now(UTC).isoformat(),
            "endsAt": "0001-01-01T00:00:00Z",
            "generatorURL": f"https://prometheus.example/graph?g0.expr={name}",
        }
        for number, name in enumerate(names)
    ]
    return json.dumps({"version": "4", "status": "firing", "alerts": alerts}).encode()


def alert_names(server: Server) -> list[str]:
    page = server.get("/api/alerts/", limit=100)
    names = [alert["name"] for alert in page["results"]]
    while page["cursor"]:
        page = server.get("/api/alerts/", limit=100, cursor=page["cursor"])
        names += [alert["name"] for alert in page["results"]]
    if not names:
        raise SystemExit("The folder defines no alerts. Name one with rule files and runbooks.")
    return names


def _kind_of(answer: dict[str, Any]) -> str:
    if not answer["runbook"]:
        return "No runbook"
    return "A section" if answer["runbook"]["line_number"] > 1 else "A whole page"


def _by_kind(server: Server, names: list[str]) -> dict[str, list[str]]:
    """Pick some alerts of each kind, and write notes on a few that have a runbook."""
    kinds = defaultdict[str, list[str]](list)
    for name in names:
        kind = _kind_of(server.get("/api/alerts/runbook/", name=name))
        is_spare = kind != "No runbook" and len(kinds[kind]) == _ALERTS_OF_A_KIND
        kinds["With notes" if is_spare else kind].append(name)
    chosen = {kind: known[:_ALERTS_OF_A_KIND] for kind, known in sorted(kinds.items())}
    for name in chosen.get("With notes", []) * _NOTES_EACH:
        note = {"subject": name, "body": "Drain it *first*.\n\n" * 20, "tags": [f"alert:{name}"]}
        if server.post("/api/notes/", json.dumps(note).encode()) != 201:
            raise SystemExit("A note was refused.")
    return chosen


def time_pages(server: Server, kinds: dict[str, list[str]], rounds: int) -> None:
    print(f"{'/alert/, ms':<16}{'alerts':>8}{'first':>8}{'median':>8}{'slowest':>8}{'CPU':>8}")
    for kind, names in kinds.items():
        first = [_page_milliseconds(server, name, 0) for name in names]
        before = sum(server.processor_seconds())
        later = [
            statistics.median(_page_milliseconds(server, name, pod + 1) for pod in range(rounds))
            for name in names
        ]
        used = (sum(server.processor_seconds()) - before) * 1000 / len(names) / rounds
        row = len(names), statistics.median(first), statistics.median(later), max(later), used
        print(f"{kind:<16}" + "".join(f"{value:>8.0f}" for value in row))


def _page_milliseconds(server: Server, name: str, pod: int) -> float:
    started = time.perf_counter()
    server.page("/alert/", name=name, label=f"pod=api-{pod}", text=f"It fails on api-{pod}.")
    return (time.perf_counter() - started) * 1000


def storm(server: Server, token: str, names: list[str]) -> Counter[int]:
    """Give how often each status came."""
    firing = list(islice(cycle(names), _ALERTS_EACH))
    bodies = [webhook(firing, f"team-{number}") for number in range(_WEBHOOKS)]

    def deliver(body: bytes) -> int:
        sender = replace(server.another_client(), token=token)
        with closing(sender.connection):
            return sender.post("/api/alerts/events/", body)

    print(f"\n{'Searches beside':<16}{'count':>8}{'p50 ms':>8}{'max ms':>8}{'seconds':>8}")
    for title, sent in (("Nothing", []), ("The storm", bodies)):
        is_over, started = threading.Event(), time.perf_counter()
        with ThreadPoolExecutor(_WEBHOOKS + 1) as pool:
            searching = pool.submit(search_until, is_over, server.another_client())
            try:
                statuses = Counter(pool.map(deliver, sent))
                time.sleep(0 if sent else _QUIET_SECONDS)
            finally:
                is_over.set()
        times, seconds = searching.result(), time.perf_counter() - started
        figures = f"{len(times):>8}{statistics.median(times):>8.0f}{max(times):>8.0f}"
        print(f"{title:<16}{figures}{seconds:>8.1f}")
    return statuses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="runbooks and rule files")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with installation(os.environ.get("TEST_DATABASE_URL", "")) as site:
        site.run("collection", "add", "corpus", options.corpus)
        site.run("index")
        token = site.run("token", "create", "alertmanager", "--alerts").strip()
        with site.serve() as server:
            wait_for_every_worker(server)
            names = alert_names(server)
            kinds = _by_kind(server, names)
            statuses = storm(server, token, names)
            print()
            # After the storm, so that each page has firings to show.
            time_pages(server, kinds, options.rounds)
        stored = int(site.run("shell", "--command", _COUNT).split()[-1])
    sent = _WEBHOOKS * _ALERTS_EACH
    print(f"\n{stored:,} of {sent:,} firings were stored. Statuses: {dict(statuses)}")
    if stored != sent or set(statuses) != {200}:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
