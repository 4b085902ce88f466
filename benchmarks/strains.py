"""One strain at a time, while a client searches. It should fare much as on a quiet server."""

import json
import socket
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import httpx

from benchmarks.harness import Installation, Server
from benchmarks.sources import QUERIES
from searchapp.runtime import limits

_TABLE = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "|x\n" * 250 + "\n"
_COSTLY = {
    "cells.md": _TABLE * 7,
    "more-cells.md": _TABLE * 70,
    "rows.md": "|a|b|\n|-|-|\n" + "|1|2|\n" * 19_000,
    "nested.html": "<div>" * 90_000,
}
_STALLED_CLIENTS = 150
_LOG_LINES = 1_000_000


class Strains:
    """Each public method is a strain, and says how it fared itself."""

    def __init__(self, site: Installation, server: Server, corpus: Path, notes: int) -> None:
        self._site, self._server, self._notes = site, server, notes
        self._http = httpx.Client(
            base_url=server.url,
            headers={"Authorization": f"Bearer {server.token}"},
            timeout=120,
            trust_env=False,
        )
        (folder := corpus.with_name("strains")).mkdir()
        self._notes_file = corpus.with_name("notes.jsonl")
        for name, text in _COSTLY.items():
            (folder / name).write_text(text)
        with (folder / "big.log").open("w") as log:
            log.writelines(f"{n:>9} INFO {'request served ' * 6}\n" for n in range(_LOG_LINES))
        texts = (path.read_text(errors="replace") for path in corpus.rglob("*.md"))
        passages = (text[at : at + 600] for text in texts for at in range(0, len(text), 600))
        with self._notes_file.open("w") as file:
            for passage in islice(cycle(passages), notes):
                print(json.dumps({"subject": passage[:40], "body": passage}), file=file)
        site.run("collection", "add", "strains", folder)
        site.run("index")

    def nothing(self) -> str:
        time.sleep(5)
        return ""

    def costly_pages(self) -> str:
        def show(name: str) -> float:
            return _seconds(self._http.get, f"/sources/strains/{name}?view=rendered")

        with ThreadPoolExecutor(len(_COSTLY)) as pool:
            slowest = max(pool.map(show, _COSTLY))
        peak = self._server.peak_worker_megabytes()
        return f"the slowest took {slowest:.1f} s; a worker's peak is {peak:.0f} MB"

    def a_large_log(self) -> str:
        read = {"collection": "strains", "path": "big.log"}
        late = range(_LOG_LINES - 100_000, _LOG_LINES, 1_000)
        cited = [self._server.get("/api/sources/read/", **read, line=n)["citation"] for n in late]
        verify = _seconds(self._http.post, "/api/citations/verify/", json={"citations": cited})
        asked = read | {"line": str(late[-1]), "unit": "section"}
        section = _seconds(self._http.get, "/api/sources/read/", params=asked)
        return f"100 Citations took {verify:.2f} s, and a section {section:.2f} s"

    def an_import(self) -> str:
        waits, statuses = [], Counter[int]()
        with ThreadPoolExecutor(1) as pool:
            importing = pool.submit(self._site.run_and_time, "notes", "import", self._notes_file)
            while not importing.done():
                written = self._http.post("/api/notes/", json={"subject": "Meanwhile"})
                waits.append(written.elapsed.total_seconds())
                statuses[written.status_code] += 1
                time.sleep(0.2)
        return (
            f"{self._notes:,} notes took {importing.result():.0f} s; of {len(waits)} writes, "
            f"{statuses[503]} were refused, and the longest waited {max(waits):.1f} s"
        )

    def clients_that_stall_in_a_header(self) -> str:
        return self._stall("GET /healthz", "", limits.HEAD_SECONDS)

    def clients_that_stop_reading(self) -> str:
        return self._stall("GET /items/fleet_notes?limit=-1", "\r\n", limits.STALLED_SECONDS)

    def _stall(self, request: str, end: str, seconds: int) -> str:
        head = f"{request} HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Authorization: Bearer {self._server.token}\r\n{end}"
        with ExitStack() as stack:
            for _ in range(_STALLED_CLIENTS):
                client = stack.enter_context(socket.socket())
                client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                client.connect(("127.0.0.1", self._server.connection.port))
                with suppress(ConnectionError):
                    client.sendall(head.encode())
            time.sleep(seconds + 5)
        return f"{_STALLED_CLIENTS} of them, for {seconds + 5} s"


def _seconds(send: Callable[..., httpx.Response], url: str, **options: Any) -> float:
    return send(url, **options).raise_for_status().elapsed.total_seconds()


def report_strains(strains: Strains, server: Server) -> None:
    print(f"{'Searches beside':<32}{'count':>6}{'p50 ms':>8}{'p99 ms':>8}{'max ms':>8}")
    for name in (name for name in vars(Strains) if not name.startswith("_")):
        is_over = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            searching = pool.submit(search_until, is_over, server.another_client())
            try:
                outcome = getattr(strains, name)()
            finally:
                is_over.set()
        times = searching.result()
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        figures = f"{len(times):>6}{cuts[49]:>8.0f}{cuts[98]:>8.0f}{max(times):>8.0f}"
        print(f"{name.replace('_', ' '):<32}{figures}  {outcome}", flush=True)


def search_until(is_over: threading.Event, client: Server) -> list[float]:
    times: list[float] = []
    for query in cycle(QUERIES):
        # A new connection each time, as a newcomer would need.
        client.connection.close()
        started = time.perf_counter()
        client.get("/api/search/", q=query, collection="corpus")
        times.append((time.perf_counter() - started) * 1000)
        if is_over.wait(0.05) and times[1:]:
            break
    client.connection.close()
    return times
