"""The index looks after itself."""

import errno
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from inotify_simple import INotify

from searchapp.sources.index import freshness, mounts
from searchapp.sources.index.freshness import NotReady
from searchapp.sources.index.schema import SUBSTRINGS
from searchapp.sources.index.writer import update_index
from tests.support.process import wait_until

FILES = {f"{n}.md": f"needle {n} {os.urandom(2000).hex()}" for n in range(40)}


def why_it_scans(folder):
    try:
        folder.tracker.snapshot()
    except NotReady as reason:
        return str(reason)
    return ""


def test_it_is_built_in_the_background_while_scans_answer(indexed):
    with indexed.write(FILES).directory.writing():
        answer = indexed.start(build=False).search("needle")
        assert (answer.count, answer.coverage.strategy) == (40, "scan")
        assert why_it_scans(indexed) == "The index is being built."
    answer = indexed.settled().search("needle")
    assert (answer.count, answer.coverage.strategy) == (40, "index")


def test_a_changed_file_is_added_to_the_same_build(indexed):
    build = indexed.write(FILES).start().settled().directory.newest_build()
    reader = indexed.write({"7.md": "changed"}).settled().ready().reader
    assert (reader.build, reader.paths[40:]) == (build, [b"7.md"])


def test_a_build_that_is_mostly_changes_is_replaced(indexed):
    build = indexed.write(FILES).start().settled().directory.newest_build()
    indexed.write({f"new-{n}.md": str(n) for n in range(600)}).settled()
    assert indexed.directory.newest_build() != build
    assert not build.exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: shutil.rmtree(file.parents[2]),
        lambda file: file.unlink(),
        lambda file: os.truncate(file, 0),
        lambda file: os.truncate(file, file.stat().st_size // 8192 * 4096),
        lambda file: os.truncate(file, file.stat().st_size - 100),
        lambda file: file.write_bytes(b"?" * file.stat().st_size),
    ],
)
@pytest.mark.parametrize("name", [SUBSTRINGS, "words.sqlite3"])
def test_damage_while_serving_loses_no_hit_and_is_mended(indexed, damage, name):
    build = indexed.write(FILES).start().settled().directory.newest_build()
    damage(build / name)
    assert len(indexed.ask("needle").results) == 40
    assert len(indexed.lines("needle")) == len(indexed.listed()) == 40
    wait_until(lambda: indexed.ready().reader.build != build)
    assert indexed.search("needle").coverage.strategy == "index"


def test_an_older_copy_put_in_its_place_is_noticed(indexed):
    file = indexed.write(FILES).start().settled().directory.newest_build() / SUBSTRINGS
    backup = file.read_bytes()
    indexed.write({"new.md": "latest"}).settled()
    file.write_bytes(backup)
    assert indexed.lines("latest") == ["latest"]


@contextmanager
def disk_full():
    """Children inherit a limit on the size of files, which fails writes as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    popen = subprocess.Popen.__init__

    def limited(process, *arguments, **options):
        popen(process, *arguments, **options)
        if "python" in process.args[0]:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (20_000, before[1]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess.Popen, "__init__", limited)
        yield


def test_a_full_disk_is_reported_and_outlasted(indexed):
    with disk_full():
        indexed.write(FILES).start(build=False)
        wait_until(lambda: "could not be written" in why_it_scans(indexed))
        assert len(indexed.lines("needle")) == 40
    indexed.settled()
    with disk_full():
        indexed.write({"new.md": "latest"})
        wait_until(lambda: indexed.tracker.write_queue.failure)
        assert indexed.lines("latest") == ["latest"]
    assert indexed.settled().lines("latest") == ["latest"]
    assert len(list(indexed.directory.folder.glob("*/"))) == 1


def test_a_file_system_that_may_change_unannounced_is_scanned(indexed, monkeypatch):
    monkeypatch.setattr(mounts, "_LOCAL", set())
    indexed.write(FILES).start()
    wait_until(lambda: "may change unannounced" in why_it_scans(indexed))
    answer = indexed.search("needle")
    assert (answer.count, answer.coverage.strategy) == (40, "scan")


def test_it_scans_while_the_limit_on_watches_is_reached(indexed, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr(freshness, "SWEEP_SECONDS", 0.05)
    indexed.write(FILES).start().settled()
    with monkeypatch.context() as patch:
        patch.setattr(INotify, "add_watch", refuse)
        indexed.write({"new/a.md": "first"})
        wait_until(lambda: "fs.inotify.max_user_watches" in why_it_scans(indexed))
        assert indexed.write({"new/a.md": "second"}).lines("second") == ["second"]
    assert indexed.settled().lines("second") == ["second"]


def test_a_root_that_vanishes_and_returns(indexed):
    indexed.write(FILES).start().settled()
    shutil.rmtree(indexed.root)
    assert indexed.search("needle").coverage.has("missing_root")
    assert indexed.write({"a.md": "needle"}).paths_holding("needle") == ["a.md"]
    assert indexed.settled().paths_holding("needle") == ["a.md"]


def test_a_build_of_another_format_is_ignored_and_removed(indexed):
    update_index(indexed.write(FILES).collection)
    other = indexed.directory.newest_build().rename(indexed.directory.folder / "v999-1")
    assert indexed.start(build=False).settled().search("needle").count == 40
    assert not other.exists()
