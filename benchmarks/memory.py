"""Whether a worker keeps growing, over many requests of all kinds that do not repeat."""

import argparse
import json
import os
import random
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from benchmarks.alerts import alert_names, webhook
from benchmarks.harness import Server, installation
from benchmarks.sources import wait_for_every_worker

_CLIENTS = 4
_SAMPLES = 20
_SHARE_ON_NEW_CONNECTIONS = 0.1
_FILES_CHANGED = 20


@dataclass
class Material:
    """What requests are made of: the words of each page by its path, and the names of alerts."""

    corpus: Path
    words: dict[str, list[str]]
    alerts: list[str]


class Client:
    def __init__(self, server: Server, alerts_token: str, material: Material, seed: int) -> None:
        self._server = server.another_client()
        self._sender = replace(self._server, token=alerts_token)
        self._material, self._paths = material, list(material.words)
        self._random = random.Random(seed)

    def run(self, requests: int) -> None:
        per_thousand: dict[Callable[[], object], int] = {
            self._exact: 300,
            self._read: 570,
            self._ranked: 70,
            self._paste: 12,
            self._webhook: 20,
            self._note: 6,
            self._results_page: 6,
            self._source_page: 6,
            self._alert_page: 6,
            self._notes: 3,
            self._change: 1,
        }
        actions = self._random.choices([*per_thousand], [*per_thousand.values()], k=requests)
        with closing(self._server.connection):
            for action in actions:
                if self._random.random() < _SHARE_ON_NEW_CONNECTIONS:
                    self._server.connection.close()
                action()

    def _exact(self) -> None:
        self._server.page("/api/search/", q=self._random.choice([self._text(4), self._new_word()]))

    def _read(self) -> None:
        place = {"path": self._path(), "line": 1, "context": self._random.randrange(10)}
        self._server.page("/api/sources/read/", collection="corpus", **place)

    def _ranked(self) -> None:
        self._server.page("/api/sources/search/", q=self._text(5), mode="ranked", limit=5)

    def _paste(self) -> None:
        paste = f"[FIRING:1] {self._alert()} (api-{self._new_word()} critical)\n{self._text(20)}"
        self._server.page("/api/search/", q=paste, mode="ranked", limit=5)

    def _notes(self) -> None:
        self._server.page("/api/notes/search/", q=self._text(3), mode="ranked")

    def _results_page(self) -> None:
        self._server.page("/", q=self._text(3))

    def _source_page(self) -> None:
        self._server.page(f"/sources/corpus/{quote(self._path())}")

    def _alert_page(self) -> None:
        label = f"pod={self._new_word()}"
        self._server.page("/alert/", name=self._alert(), label=label, text=self._text(8))

    def _webhook(self) -> None:
        names = [self._alert()] * int(1 + self._random.expovariate(0.1))
        if self._sender.post("/api/alerts/events/", webhook(names, self._new_word())) != 200:
            raise SystemExit("A webhook was refused.")

    def _note(self) -> None:
        note = {
            "subject": self._text(5),
            "body": self._text(60),
            "tags": [f"alert:{self._alert()}"],
        }
        if self._server.post("/api/notes/", json.dumps(note).encode()) != 201:
            raise SystemExit("A note was refused.")

    def _change(self) -> None:
        word, name = self._new_word(), f"changing-{self._random.randrange(_FILES_CHANGED)}.md"
        (self._material.corpus / name).write_text(f"# {word}\n\n{self._text(200)}\n")
        self._server.page("/api/sources/search/", q=word)

    def _path(self) -> str:
        return self._random.choice(self._paths)

    def _alert(self) -> str:
        return self._random.choice(self._material.alerts)

    def _text(self, length: int) -> str:
        words = self._material.words[self._path()]
        start = self._random.randrange(len(words))
        return " ".join(words[start : start + length])

    def _new_word(self) -> str:
        return f"{self._random.getrandbits(48):x}"


def _words_of(corpus: Path) -> dict[str, list[str]]:
    """Only plain words, since a Query with stray quotes or operators may be refused."""
    texts = {path: path.read_text(errors="replace") for path in sorted(corpus.rglob("*.md"))}
    return {
        str(path.relative_to(corpus)): words
        for path, text in texts.items()
        if (words := [word for word in text.lower().split() if word.isalnum()])
    }


def _sample(server: Server) -> str:
    process = Path(f"/proc/{server.workers()[0]}")
    megabytes = (server.peak_worker_megabytes(measure) for measure in ("RssAnon", "VmRSS"))
    counts = (len(os.listdir(process / folder)) for folder in ("task", "fd"))
    seconds = round(server.processor_seconds()[0])
    figures = [*(f"{size:.1f}" for size in megabytes), *counts, seconds]
    return "".join(f"{figure:>10}" for figure in figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="runbooks and rule files; it is copied")
    parser.add_argument("--requests", type=int, default=100_000)
    options = parser.parse_args()
    each = options.requests // _SAMPLES // _CLIENTS
    with (
        tempfile.TemporaryDirectory(prefix="hldsearch-corpus-") as folder,
        installation(os.environ.get("TEST_DATABASE_URL", "")) as site,
    ):
        corpus = Path(shutil.copytree(options.corpus, f"{folder}/corpus"))
        site.run("collection", "add", "corpus", corpus)
        site.run("index")
        token = site.run("token", "create", "alertmanager", "--alerts").strip()
        with site.serve(1) as server, ThreadPoolExecutor(_CLIENTS) as pool:
            wait_for_every_worker(server)
            material = Material(corpus, _words_of(corpus), alert_names(server))
            clients = [Client(server, token, material, seed) for seed in range(_CLIENTS)]
            columns = "requests", "own MB", "resident", "threads", "files", "CPU s"
            print("".join(f"{column:>10}" for column in columns))
            for sample in range(_SAMPLES + 1):
                if sample:
                    list(pool.map(lambda client: client.run(each), clients))
                print(f"{sample * each * _CLIENTS:>10}{_sample(server)}", flush=True)


if __name__ == "__main__":
    main()
