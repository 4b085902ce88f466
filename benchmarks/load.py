"""Many clients at once, while files change, regexes crawl and a stand-in for the web hangs."""

import argparse
import http.client
import json
import os
import random
import re
import shutil
import socket
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from benchmarks.harness import Server, installation
from benchmarks.sources import QUERIES, QUESTIONS, wait_for_every_worker
from benchmarks.strains import Strains, report_strains
from searchapp.sources import glob_sources

_SLOW_REGEX = r"(\w+\W+){30}\w{25}\d"
_SLOW_CLIENTS = 4


class Client:
    """One agent on one connection. `faults` counts what must never happen."""

    def __init__(self, server: Server, corpus: Path, sources: list[str], number: int) -> None:
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        self.refused: Counter[str] = Counter()
        self.incomplete: Counter[str] = Counter()
        self.problems: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.written: list[int] = []
        self._server, self._corpus, self._sources = server, corpus, sources
        self._number = number
        self._random = random.Random(number)
        self._connection = http.client.HTTPConnection("127.0.0.1", server.connection.port)

    def run(self, until: float) -> None:
        usual = [self._exact] * 4 + [self._ranked] * 2 + [self._read] * 2 + [self._note, self._file]
        slow = [self._regex if self._number % 2 else self._web]
        actions: list[Callable[[], None]] = slow if self._number < 2 * _SLOW_CLIENTS else usual
        with closing(self._connection):
            while time.monotonic() < until:
                self._random.choice(actions)()

    def _exact(self) -> None:
        self._ask("exact", "/api/search/", q=self._random.choice(QUERIES))

    def _ranked(self) -> None:
        self._ask("ranked", "/api/sources/search/", q=self._random.choice(QUESTIONS), mode="ranked")

    def _regex(self) -> None:
        self._ask("slow regex", "/api/sources/search/", q=_SLOW_REGEX, mode="regex")

    def _web(self) -> None:
        self._ask("hanging web", "/api/web/search/", q="x")
        time.sleep(0.5)

    def _read(self) -> None:
        path = self._random.choice(self._sources)
        self._ask("read", "/api/sources/read/", collection="corpus", path=path)

    def _note(self) -> None:
        if note := self._ask("write a note", "/api/notes/", {"subject": f"Load {self._number}"}):
            self.written.append(note["id"])

    def _file(self) -> None:
        word = f"fresh{self._random.getrandbits(64):x}"
        (self._corpus / f"load-{self._number}.md").write_text(word)
        answer = self._ask("find a change", "/api/sources/search/", q=word)
        self.faults["stale answers"] += bool(answer and answer["count"] != 1)

    def _ask(self, kind: str, route: str, body: Any = None, **parameters: str) -> Any:
        headers = {
            "Authorization": f"Bearer {self._server.token}",
            "Content-Type": "application/json",
        }
        started = time.perf_counter()
        self._connection.request(
            "POST" if body else "GET",
            f"{route}?{urlencode(parameters)}",
            body and json.dumps(body),
            headers,
        )
        response = self._connection.getresponse()
        content = response.read()
        self.seconds[kind].append(time.perf_counter() - started)
        is_refused = response.status in (429, 503) or bool(response.getheader("Retry-After"))
        self.refused[kind] += is_refused
        is_error = response.status >= 400 or b'"reason":"error"' in content
        if not is_refused and b'"status":"partial"' in content:
            self.incomplete[kind] += 1
            details = re.findall(r'"detail":"([^".]*)', content.decode())
            self.problems.update(f"{kind}: {detail}" for detail in details if detail)
        self.faults["errors"] += is_error and not is_refused
        return None if is_refused or is_error else json.loads(content)


def resources(server: Server) -> str:
    workers = server.workers()
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in workers)
    files = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in workers)
    return f"{pages * os.sysconf('SC_PAGESIZE') >> 20} MB, {files} descriptors"


def run_together(server: Server, clients: list[Client], seconds: int) -> None:
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(len(clients)) as pool:
        running = [pool.submit(client.run, until) for client in clients]
        for quarter in range(1, 5):
            time.sleep(seconds / 4)
            print(f"Workers after {quarter}/4 of the time: {resources(server)}")
    for client in running:
        client.result()


def report(server: Server, clients: list[Client], seconds: int) -> None:
    print(f"{'':<16}{'requests':>9}{'refused':>9}{'partial':>9}{'p50 ms':>9}{'p99 ms':>9}")
    total = 0
    for kind in sorted({kind for client in clients for kind in client.seconds}):
        times = [taken * 1000 for client in clients for taken in client.seconds[kind]]
        cuts, total = statistics.quantiles(times, n=100, method="inclusive"), total + len(times)
        refused = sum(client.refused[kind] for client in clients)
        partial = sum(client.incomplete[kind] for client in clients)
        row = len(times), refused, partial, cuts[49], cuts[98]
        print(f"{kind:<16}" + "".join(f"{value:>9.0f}" for value in row))
    for problem, count in sum((client.problems for client in clients), Counter[str]()).items():
        print(f"{count} times, {problem}")
    stored = {
        note["id"] for note in server.get("/items/fleet_notes", limit=-1, fields="id")["data"]
    }
    written = [key for client in clients for key in client.written]
    faults = {name: sum(c.faults[name] for c in clients) for name in ("errors", "stale answers")}
    faults["lost writes"] = len(written) - len(stored.intersection(written))
    print(
        f"{total / seconds:.0f} requests a second;", *(f"{n} {name};" for name, n in faults.items())
    )
    if any(faults.values()):
        raise SystemExit(1)


@contextmanager
def hanging_web() -> Iterator[dict[str, str]]:
    """Give the settings for a provider that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=1000) as web:
        url = f"http://127.0.0.1:{web.getsockname()[1]}/"
        yield {"HLD_BRAVE_URL": url, "NO_PROXY": "*", "BRAVE_SEARCH_API_KEY": "key"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="it is copied, not changed")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=int, default=60, help="0 leaves only the strains")
    parser.add_argument("--notes", type=int, default=100_000, help="how many to import")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="hldsearch-corpus-") as folder,
        installation(os.environ.get("TEST_DATABASE_URL", "")) as site,
        hanging_web() as web,
    ):
        corpus = Path(shutil.copytree(options.corpus, f"{folder}/corpus", symlinks=True))
        sources = list(map(str, glob_sources(corpus)))
        site.run("collection", "add", "corpus", corpus)
        site.run("index")
        with site.serve(**web) as server:
            wait_for_every_worker(server)
            if options.seconds:
                clients = [Client(server, corpus, sources, n) for n in range(options.clients)]
                run_together(server, clients, options.seconds)
                report(server, clients, options.seconds)
            report_strains(Strains(site, server, corpus, options.notes), server)


if __name__ == "__main__":
    main()
