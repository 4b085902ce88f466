"""The same Query on the same files gives the same answer, whatever the index has been through."""

import os
import time
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchapp.collections.files import paths
from searchapp.engine import is_on_a_cluster
from searchapp.engine.writing import write_lock
from searchapp.query.query import Paging
from searchapp.ranking import corpus, order
from searchapp.runtime import limits
from searchapp.sources.index import freshness, tracker, watcher
from searchapp.sources.index.tracker import current_view
from searchapp.sources.ranked.corpus import document_of
from tests.support.files import ranked
from tests.support.index import IndexedFolder, index
from tests.support.process import wait_until

WORDS = st.sampled_from(["disk", "full", "quota", "a.b.c", "a.b", "b.c", "the", "\n\n# "])
TEXTS = st.lists(WORDS, max_size=12).map(" ".join)
FILES = st.dictionaries(st.sampled_from(["a.md", "b.md", "c/d.md", "e.sh"]), TEXTS)


# Each example makes indexes, which is dear on a cluster.
@settings(max_examples=8 if is_on_a_cluster() else 25)
@given(built=FILES, added=FILES, changed=FILES, query=st.lists(WORDS, min_size=1, max_size=3))
@pytest.mark.both_engines
def test_the_answer_does_not_depend_on_the_history_of_the_index(
    tmp_path_factory, hasty, monkeypatch, built, added, changed, query
):
    monkeypatch.setattr(tracker, "QUIET_SECONDS", 60)
    # So that it matters which documents the first stage picks.
    monkeypatch.setattr(order, "RESCORED", 2)
    query = " ".join(query).replace("\n", "")
    folder = IndexedFolder(tmp_path_factory.mktemp("history") / "root")
    index(folder.write(built | {"gone.md": "disk full"}).collection)
    folder.write(added).start().ready()
    folder.write(changed)
    (folder.root / "gone.md").unlink()
    lived_in = folder.ask(query)

    freshness.stop()
    index(folder.collection, anew=True)
    assert lived_in == folder.ask(query)


def test_a_small_folder_is_ranked_before_it_has_an_index(indexed):
    assert indexed.write({"a.md": "The disk is full.", "b.md": "tape"}).best("disks") == ["a.md"]


@pytest.mark.both_engines
def test_without_an_index_it_gives_the_exact_passages_alone_and_says_so(indexed, monkeypatch):
    monkeypatch.setattr(corpus, "BYTES", 1_500)
    indexed.write({"a.md": "# Disks\n\nThe disk is full.", "b.md": "full disk"})
    answer = indexed.ask("disk is full")
    assert [(hit.source_path, hit.heading) for hit in answer.results] == [("a.md", "Disks")]
    assert (answer.coverage.status, answer.coverage.strategy) == ("partial", "scan")
    assert answer.coverage.has("index_not_ready")
    assert indexed.ask("nowhere").coverage.missing_terms == []


@pytest.mark.parametrize("why", ["the index is off", "the file system is remote"])
def test_where_nothing_is_watched_it_is_still_current(indexed, monkeypatch, why):
    monkeypatch.setattr(watcher, "_LOCAL", set())
    indexed.options["use_index"] = why != "the index is off"
    freshness.keep([indexed.write({"a.md": "disk"}).collection])

    def is_indexed():
        (snapshot,) = freshness.snapshots_for_ranking([indexed.collection])
        return snapshot.indexed + len(snapshot.hidden) == len(list(indexed.root.rglob("*.md")))

    wait_until(is_indexed)
    assert indexed.write({"a.md": "tape", "b/c.md": "disk"}).best("disks") == ["b/c.md"]
    wait_until(is_indexed)
    with write_lock(indexed.data_folder):
        indexed.lose_the_index()
    assert indexed.best("disks") == ["b/c.md"]
    wait_until(is_indexed)


def test_where_changes_go_unannounced_the_answer_says_how_old_the_index_is(indexed, monkeypatch):
    def ask():
        answer = indexed.ask("disks")
        return [hit.source_path for hit in answer.results], answer.coverage

    monkeypatch.setattr(watcher, "_LOCAL", set())
    before = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    indexed.write({"a.md": "disk"}).start(build=False)
    # It is built although no Query asks for it.
    wait_until(lambda: (view := current_view(indexed.data_folder)) and view.versions("runbooks"))
    found, coverage = ask()
    assert (found, coverage.status, coverage.indexed_at >= before) == (["a.md"], "complete", True)

    # On a volume too large to go through for each Query, the last survey has to do.
    monkeypatch.setattr(tracker, "SECONDS_BETWEEN_ASKED_WRITES", 600)
    monkeypatch.setattr(tracker, "SECONDS_OF_A_QUICK_SURVEY", 0)
    freshness.stop()
    indexed.start(build=False)
    wait_until(lambda: ask()[1].has("index_age"))
    indexed.write({"b.md": "disk"})
    found, coverage = ask()
    assert (found, coverage.status, coverage.indexed_at >= before) == (["a.md"], "partial", True)
    assert indexed.paths_holding("disk") == ["a.md", "b.md"]
    # As after a Query that came before the first survey. It must not put the next one off.
    freshness.tracker.asked.add(indexed.collection)
    monkeypatch.setattr(tracker, "SECONDS_BETWEEN_SURVEYS", 0.05)
    wait_until(lambda: ask()[0] == ["a.md", "b.md"])


@pytest.mark.both_engines
def test_far_behind_its_files_it_gives_what_holds_the_query_and_says_so(holding, monkeypatch):
    monkeypatch.setattr(corpus, "BYTES", 5_000)
    monkeypatch.setattr(paths, "STAMP_SECONDS", 0)
    folder = holding({"old.md": "disks fill"})
    answer = folder.write({f"{n}.md": "disk full" for n in range(9)} | {"x.md": "full"}).ask(
        "disk full"
    )
    assert {hit.source_path for hit in answer.results} == {"old.md", *(f"{n}.md" for n in range(9))}
    assert [problem.reason for problem in answer.coverage.problems] == ["not_indexed_yet"]


@pytest.mark.parametrize("is_behind", [False, True])
def test_the_deadline_holds_while_files_are_read_and_hits_are_made(holding, monkeypatch, is_behind):
    files = {f"{n}.md": "disk full" for n in range(30)}
    folder = holding({} if is_behind else files).write(files if is_behind else {})
    now, opened, really_open = [time.monotonic()], [], os.open

    def slowly(path, *arguments, **options):
        if os.fsdecode(path).endswith(".md"):
            opened.append(path)
            now[0] += 1
        return really_open(path, *arguments, **options)

    monkeypatch.setattr(paths, "STAMP_SECONDS", 0)
    if not is_behind:
        index(folder.collection)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(os, "open", slowly)
    answer = folder.ask("disk full")
    assert answer.coverage.status == "partial"
    assert answer.coverage.has("deadline")
    assert len(opened) <= limits.SEARCH_SECONDS + 1
    assert bool(answer.cursor) == bool(answer.results)
    assert answer.results or is_behind


@pytest.mark.parametrize("limit", [7, 260])
@pytest.mark.both_engines
def test_a_better_file_between_pages_repeats_no_hit_and_loses_none(holding, limit):
    files = {f"{n}.md": "disks " * (n % 5 + 1) + "pad " * (n % 150) for n in range(400)}
    folder, found, cursor = holding(files), [], None
    while cursor or not found:
        answer = folder.ask("which disk", paging=Paging(limit, cursor))
        found += [hit.source_path for hit in answer.results]
        cursor = answer.cursor
        folder.write(
            {f"better-{len(found)}.md": "# Disk\n" + "disk " * 9} if len(found) < 330 else {}
        )
    assert len(found) == len(set(found))
    assert set(files) <= set(found)


@pytest.mark.both_engines
def test_a_collection_that_is_not_searched_changes_no_score_and_lends_no_word(holding):
    folder = holding({f"open/{n}.md": "disk " * n + "quota" for n in range(60)})
    folder.write({f"secret/{n}.md": "disk takeover " * 50 for n in range(60)})
    public, secret = (
        replace(folder.collection, name=n, root=folder.root / n) for n in ("open", "secret")
    )

    def ask():
        return ranked([public], "disk quotas takeovr?", Paging(100, explain=True))

    index(public)
    alone = ask()
    index(secret)
    assert ask() == alone
    assert (alone.coverage.missing_terms, alone.coverage.did_you_mean) == (["takeovr"], None)


@pytest.mark.both_engines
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


@pytest.mark.both_engines
def test_collections_are_ranked_as_one(holding):
    files = {"x/a.md": "disk quota", "x/b.md": "disk", "y/a.md": "quota quota", "y/b.md": "disk"}
    together = holding(files)
    apart = [replace(together.collection, name=name, root=together.root / name) for name in "yx"]
    for collection in apart:
        index(collection)
    hits = ranked(apart, "quotas of disks", Paging()).results
    assert [(f"{hit.collection}/{hit.source_path}", hit.score) for hit in hits] == [
        (hit.source_path, hit.score) for hit in together.ask("quotas of disks").results
    ]


def test_damage_inside_a_file_is_mended_by_the_next_update(holding):
    folder = holding({f"{n}.md": f"disk {n} " * 99 for n in range(200)})
    postings = next(folder.build.glob("*.idx"))
    data = postings.read_bytes()
    postings.write_bytes(data[:99] + bytes(99) + data[198:])
    assert folder.ask("disks").coverage.strategy == "scan"
    index(folder.collection)
    assert (len(folder.best("disks")), folder.ask("disks").coverage.strategy) == (200, "index")


def test_a_version_analysed_on_the_spot_is_kept_only_while_queries_use_it(indexed, monkeypatch):
    analysed = []
    monkeypatch.setattr(
        "searchapp.sources.ranked.corpus.document_of",
        lambda *arguments: analysed.append(arguments) or document_of(*arguments),
    )
    indexed.write({"a.md": "The disk of the archive is full."})
    for minutes_idle, expected in ((3, 1), (1, 1), (3, 2)):
        corpus._remembered.expire(time.monotonic() + 60 * minutes_idle)
        assert indexed.best("disks") == ["a.md"]
        assert len(analysed) == expected
