"""What many small collections cost, beside the same files in one collection."""

import argparse
import os
import shutil
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.harness import Server, installation, median_milliseconds
from benchmarks.sources import first_page, table, wait_for_every_worker

_FILES_EACH = 10
_IDLE_SECONDS = 20
_ADD_ALL = """
from pathlib import Path
from searchapp.models import SourceCollection
for folder in Path({!r}).iterdir():
    SourceCollection.objects.create(name=folder.name, root=str(folder))
"""


def held_by_a_worker(server: Server) -> tuple[int, int]:
    """Count its threads and its inotify instances."""
    process = Path(f"/proc/{server.workers()[0]}")
    links = [os.readlink(descriptor) for descriptor in (process / "fd").iterdir()]
    return len(list((process / "task").iterdir())), links.count("anon_inode:inotify")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--collections", type=int, default=200)
    options = parser.parse_args()
    files = sorted(options.corpus.rglob("*.md"))[: options.collections * _FILES_EACH]
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for number, file in enumerate(files):
            (folder := root / f"c{number // _FILES_EACH:03}").mkdir(exist_ok=True)
            shutil.copy(file, folder / f"{number}-{file.name}")
        many, one = (stack.enter_context(installation()) for _ in range(2))
        many.run("shell", "--command", _ADD_ALL.format(str(root)))
        one.run("collection", "add", "all", root)
        servers = [stack.enter_context(site.serve()) for site in (many, one)]
        for server in servers:
            wait_for_every_worker(server)
        columns = [str(options.collections), "1"]
        for mode, query in (("exact", "cluster"), ("exact", "DEP-1042"), ("ranked", "rotate keys")):
            pages = (partial(first_page, server, "index", query, mode) for server in servers)
            table(f"Collections, {mode}, ms", columns, {query: median_milliseconds(25, *pages)})
        before = [max(server.processor_seconds()) for server in servers]
        time.sleep(_IDLE_SECONDS)
        for name, server, earlier in zip(columns, servers, before, strict=True):
            idle = (max(server.processor_seconds()) - earlier) / _IDLE_SECONDS
            threads, instances = held_by_a_worker(server)
            print(f"{name}: idle {idle:.1%} of a core, {threads} threads, {instances} inotify")


if __name__ == "__main__":
    main()
