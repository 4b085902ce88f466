"""A change that finished before a Query began is in its answer."""

import mmap
import os
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from searchapp.collections.files import paths
from searchapp.engine import is_on_a_cluster
from searchapp.runtime import limits
from searchapp.sources.index import freshness, tracker
from tests.support import changes
from tests.support.index import IndexedFolder, index
from tests.support.process import wait_until

FILES = {"x.md": "alpha\n", "a/y.md": "bravo\n", "a/b/z.log": "delta\n"}


@pytest.fixture(autouse=True)
def _trust_young_stamps(monkeypatch):
    """Otherwise no file in a quick test would ever be trusted by its stamp."""
    monkeypatch.setattr(paths, "STAMP_SECONDS", 0.01)


@pytest.mark.once
@pytest.mark.both_engines
def test_any_mix_of_changes_and_queries_answers_as_a_plain_scan(
    tmp_path_factory, hasty, monkeypatch
):
    strategies, prefix = Counter(), os.environ.get("HLD_OPENSEARCH_PREFIX", "")

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            # Each is an installation of its own, so on a cluster it needs its own indexes.
            home = tmp_path_factory.mktemp("machine")
            monkeypatch.setenv("HLD_OPENSEARCH_PREFIX", prefix + home.name)
            self.folder = IndexedFolder(home / "root")
            self.folder.write(FILES).start().ready()

        def teardown(self):
            freshness.stop()

        @rule(made=st.lists(changes.CHANGES, min_size=1, max_size=3))
        def change(self, made):
            for change in made:
                changes.apply(self.folder.root, change)

        @rule(change=changes.CHANGES)
        def change_while_the_server_is_down(self, change):
            freshness.stop()
            changes.apply(self.folder.root, change)
            self.folder.start(build=False).ready()

        @rule(rebuild=st.booleans())
        def another_process_indexes(self, rebuild):
            index(self.folder.collection, anew=rebuild)
            self.folder.ready()

        @invariant()
        def answers_are_current(self):
            for word in changes.WORDS:
                answer = self.folder.search(word)
                strategies[answer.coverage.strategy] += 1
                found = [(hit.source_path, hit.line_number) for hit in answer.results]
                assert found == changes.plain_scan(self.folder.root, word)
                holders = {path for path, _ in found}
                assert set(self.folder.best(f"is {word} there?")) == holders
            everything = dict.fromkeys(path for path, _ in changes.plain_scan(self.folder.root, ""))
            assert self.folder.listed() == list(everything)
            assert self.folder.skipped() == self.folder.scanned.skipped()

    # Each example makes indexes, which is dear on a cluster.
    few = settings(max_examples=5 if is_on_a_cluster() else 15, stateful_step_count=15)
    run_state_machine_as_test(Machine, settings=few)
    assert strategies["index"] > 100


@pytest.mark.once
def test_two_real_workers_are_never_stale(folder, hldsearch):
    folder.write(FILES)
    server = hldsearch.serve(folder.root, "--workers=2", "--public-read")

    def ask(word):
        # Each request has a connection of its own, so both workers get some.
        closing = {"Connection": "close"}
        return server.http.get("/api/sources/search/", params={"q": word}, headers=closing).json()

    def all_use_the_index(pool):
        return {a["coverage"]["strategy"] for a in pool.map(ask, ["alpha"] * 8)} == {"index"}

    with ThreadPoolExecutor(4) as pool:

        @settings(max_examples=20)
        @given(st.lists(changes.CHANGES, min_size=4, max_size=8))
        def check(made):
            wait_until(lambda: all_use_the_index(pool))
            for change in made:
                changes.apply(folder.root, change)
                for word, answer in zip(changes.WORDS, pool.map(ask, changes.WORDS), strict=True):
                    found = [(hit["source_path"], hit["line_number"]) for hit in answer["results"]]
                    assert found == changes.plain_scan(folder.root, word)

        check()


@pytest.mark.both_engines
def test_threads_that_share_a_tracker_each_see_their_own_write(indexed):
    indexed.write({f"{n}.md": "" for n in range(4)}).start().settled()

    def write_and_ask(n):
        for step in range(30):
            indexed.write({f"{n}.md": f"word-{n}-{step}."})
            assert indexed.paths_holding(f"word-{n}-{step}.") == [f"{n}.md"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_and_ask, range(4)))


@pytest.mark.once
def test_a_checkout_of_thousands_of_files(indexed):
    def git(*arguments):
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@localhost"]
        subprocess.run(["git", *identity, *arguments], cwd=indexed.root, check=True)

    git("init", "--quiet")
    for word in ("alpha", "bravo"):
        indexed.write({f"{n % 20}/{n}.md": f"{word} {n}." for n in range(2000)})
        git("add", ".")
        git("commit", "--quiet", "--message", word)
    indexed.start().settled()
    git("checkout", "--quiet", "HEAD~")
    for _ in ("at once", "once it is indexed"):
        assert indexed.search("alpha 1999.").count == 1
        assert indexed.search("bravo").count == 0
        indexed.settled()


def test_events_lost_in_an_overflow(indexed):
    indexed.write(FILES).start().settled()
    with open("/proc/sys/fs/inotify/max_queued_events") as limit:
        queue = int(limit.read())
    # Holding the lock keeps the tracker from draining.
    with freshness.tracker._lock:
        for n in range(queue + 1):
            os.utime(indexed.root / ("x.md", "a/y.md")[n % 2])
        indexed.write({"a/b/z.log": "gamma"})
    assert indexed.paths_holding("gamma") == ["a/b/z.log"]
    assert indexed.settled().paths_holding("gamma") == ["a/b/z.log"]


def test_a_flipped_symlink_to_the_root(tmp_path, hasty):
    for release in ("alpha", "bravo"):
        changes.create(tmp_path / release, "x.md", release)
    (tmp_path / "current").symlink_to("alpha")
    folder = IndexedFolder(tmp_path / "current").start().settled()
    (tmp_path / "next").symlink_to("bravo")
    (tmp_path / "next").replace(tmp_path / "current")
    assert folder.lines("bravo") == ["bravo"]
    assert folder.settled().lines("bravo") == ["bravo"]


def test_a_write_through_another_name_of_a_hard_linked_file(indexed, tmp_path):
    indexed.write(FILES)
    (tmp_path / "outside").hardlink_to(indexed.root / "x.md")
    indexed.start().settled([b"x.md"])
    (tmp_path / "outside").write_text("gamma")
    assert indexed.paths_holding("gamma") == ["x.md"]

    (indexed.root / "link.md").hardlink_to(indexed.root / "a/y.md")
    indexed.write({"link.md": "omega"})
    assert indexed.paths_holding("omega") == ["a/y.md", "link.md"]


@pytest.mark.both_engines
def test_a_file_too_large_to_index_is_always_searched(indexed, monkeypatch):
    monkeypatch.setattr(limits, "INDEXED_FILE_BYTES", 10)
    indexed.write({"large.log": "padding " * 5 + "gamma", **FILES}).start().settled([b"large.log"])
    answer = indexed.search("gamma")
    assert (answer.count, answer.coverage.strategy) == (1, "index")


def test_the_sweep_catches_a_write_through_an_open_memory_map(indexed, monkeypatch):
    monkeypatch.setattr(tracker, "SWEEP_SECONDS", 0.05)
    indexed.write(FILES).start().settled()
    with (indexed.root / "x.md").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:5] = b"gamma"
        wait_until(lambda: indexed.paths_holding("gamma") == ["x.md"])
