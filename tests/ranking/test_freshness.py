"""The same Query on the same files gives the same answer, whatever the index has been through."""

import shutil
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchapp.core import limits
from searchapp.query.query import Paging, Query
from searchapp.ranking.question import read_question
from searchapp.sources.files.globs import Globs
from searchapp.sources.index import freshness, mounts, trackers
from searchapp.sources.index.writer import find_damage, update_index
from searchapp.sources.ranked.search import rank_sources
from tests.support.index import IndexedFolder
from tests.support.process import wait_until

WORDS = st.sampled_from(["disk", "full", "quota", "a.b.c", "a.b", "b.c", "the", "\n\n# "])
TEXTS = st.lists(WORDS, max_size=12).map(" ".join)
FILES = st.dictionaries(st.sampled_from(["a.md", "b.md", "c/d.md", "e.sh"]), TEXTS)


@settings(max_examples=25)
@given(built=FILES, added=FILES, changed=FILES, query=st.lists(WORDS, min_size=1, max_size=3))
def test_the_answer_does_not_depend_on_the_history_of_the_index(
    tmp_path_factory, hasty, monkeypatch, built, added, changed, query
):
    monkeypatch.setattr(freshness, "QUIET_SECONDS", 60)
    query = " ".join(query).replace("\n", "")
    folder = IndexedFolder(tmp_path_factory.mktemp("history") / "root")
    update_index(folder.write(built | {"gone.md": "disk full"}).collection)
    folder.write(added).start().ready()
    folder.write(changed)
    (folder.root / "gone.md").unlink()
    lived_in = folder.ask(query)

    trackers.keep([])
    update_index(folder.collection, replace=folder.directory.newest_build())
    assert lived_in == folder.ask(query)


def test_without_an_index_it_gives_the_exact_passages_alone_and_says_so(indexed):
    indexed.write({"a.md": "# Disks\n\nThe disk is full.", "b.md": "full disk"})
    answer = indexed.ask("disk is full")
    assert [(hit.source_path, hit.heading) for hit in answer.results] == [("a.md", "Disks")]
    assert (answer.coverage.status, answer.coverage.strategy) == ("partial", "scan")
    assert answer.coverage.has("index_not_ready")
    assert indexed.ask("nowhere").coverage.missing_terms == []


@pytest.mark.parametrize("why", ["the index is off", "the file system is remote"])
def test_where_nothing_is_watched_it_is_still_current(indexed, monkeypatch, why):
    monkeypatch.setattr(mounts, "_LOCAL", set())
    trackers.keep([indexed.write({"a.md": "disk"}).collection], watch=why != "the index is off")
    wait_until(lambda: indexed.ask("disks").results)
    assert indexed.write({"a.md": "tape", "b/c.md": "disk"}).best("disks") == ["b/c.md"]
    wait_until(lambda: b"b/c.md" in trackers.snapshot_for_ranking(indexed.collection).reader.paths)
    shutil.rmtree(indexed.directory.folder)
    wait_until(lambda: indexed.ask("disks").results)


def test_a_file_too_large_to_rank_is_named_and_searched_as_typed(holding, monkeypatch):
    monkeypatch.setattr(limits, "INDEXED_FILE_BYTES", 20)
    answer = holding({"big.log": "one\ntwo\nthe disk is full\n", "a.md": "disk"}).ask("disk is")
    assert [(hit.source_path, hit.text) for hit in answer.results] == [
        ("big.log", "the disk is full"),
        ("a.md", "disk"),
    ]
    assert [(p.reason, p.source_path) for p in answer.coverage.problems] == [
        ("too_large_to_rank", "big.log")
    ]


def test_collections_are_ranked_as_one(holding):
    files = {"x/a.md": "disk quota", "x/b.md": "disk", "y/a.md": "quota quota", "y/b.md": "disk"}
    together = holding(files)
    apart = [replace(together.collection, name=name, root=together.root / name) for name in "yx"]
    for collection in apart:
        update_index(collection)
    question = read_question(Query("quotas of disks", "ranked"))
    hits = rank_sources(apart, question, Globs(), Paging()).results
    assert [(f"{hit.collection}/{hit.source_path}", hit.score) for hit in hits] == [
        (hit.source_path, hit.score) for hit in together.ask("quotas of disks").results
    ]


@pytest.mark.parametrize("noticed_by", ["a Query", "a check"])
def test_damage_inside_the_words_is_mended_by_the_next_update(holding, noticed_by):
    folder = holding({f"{n}.md": f"disk {n} " * 99 for n in range(200)})
    words = folder.directory.newest_build() / "words.sqlite3"
    data = words.read_bytes()
    words.write_bytes(data[:8192] + bytes(len(data) - 8192))
    if noticed_by == "a Query":
        assert folder.ask("disks").coverage.has("index_not_ready")
    else:
        find_damage(folder.collection)
    update_index(folder.collection)
    assert len(folder.best("disks")) == 200
