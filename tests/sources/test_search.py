import hashlib
import json
import os
import shutil
from dataclasses import replace

import pytest

from searchapp.collections import ripgrep
from searchapp.collections.files.globs import Globs
from searchapp.query.query import Paging, Query
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.sources.listing import list_files
from searchapp.sources.search import search_sources
from tests.support.files import marked

pytestmark = pytest.mark.both_ripgreps


def places(hits):
    return [(hit.source_path, hit.line_number) for hit in hits]


def test_hits_come_in_the_order_of_collection_path_and_line(folder):
    folder.write({"a.md": "x\nx", "a/z": "x", "B": "x", "a-b": "x"})
    collections = [folder.collection, replace(folder.collection, name="first")]
    hits, cursor = [], None
    for _ in range(4):
        answer = search_sources(collections, Query("x"), Globs(), Paging(3, cursor))
        hits, cursor = hits + answer.results, answer.cursor
    assert cursor is None
    assert places(hits) == [("B", 1), ("a/z", 1), ("a-b", 1), ("a.md", 1), ("a.md", 2)] * 2
    assert [hit.collection for hit in hits] == ["first"] * 5 + ["runbooks"] * 5


def test_paging_survives_the_deletion_of_its_file(folder):
    folder.write({"a": "x", "b": "x\nx", "c": "x"})
    cursor = folder.search("x", paging=Paging(2)).cursor
    (folder.root / "b").unlink()
    assert places(folder.search("x", paging=Paging(2, cursor)).results) == [("c", 1)]


def test_count_is_lines_and_is_given_when_asked_for_or_known(folder):
    folder.write({f"{n:04}.md": "x x\nx\n" for n in range(1200)})
    first = folder.search("x", paging=Paging(5))
    assert first.count is None
    second = folder.search("x", paging=Paging(5, first.cursor, count=True))
    assert (second.count, places(second.results)[0]) == (2400, ("0002.md", 2))
    assert folder.search("x", globs=["0001.md"], paging=Paging(2)).count == 2


def test_lists_page_too(folder):
    folder.write({"a": "", "b": "", "c": ""})
    first = list_files([folder.collection], Globs(), Paging(2))
    second = list_files([folder.collection], Globs(), Paging(2, first.cursor))
    assert [file.source_path for file in first.results + second.results] == ["a", "b", "c"]
    assert second.cursor is None


@pytest.mark.parametrize("cursor", ["nonsense", "e30", "W10", "WyJzb3VyY2VzIiwxLDIsM10", "é"])
def test_a_made_up_cursor_is_refused(folder, cursor):
    with pytest.raises(InvalidInput, match="Not a cursor"):
        folder.search("x", paging=Paging(5, cursor))


def test_context_may_overlap_and_stops_at_the_ends(folder):
    hits = folder.write({"a": "x1\nx2\n3\n4\n5\n6\nx7"}).search("x", context=2).results
    assert [(hit.before, hit.after) for hit in hits] == [
        ([], ["x2", "3"]),
        (["x1"], ["3", "4"]),
        (["5", "6"], []),
    ]


def test_an_empty_folder_is_a_complete_empty_answer(folder):
    answer = folder.search("x")
    assert (answer.results, answer.count) == ([], 0)
    expected = {"status": "complete", "strategy": "scan", "problems": [], "skipped": None}
    assert answer.coverage.as_json() == expected


@pytest.mark.parametrize("mode", ["exact", "regex"])
def test_a_huge_line_is_clipped_around_its_match_and_cited_whole(folder, mode):
    line = "é" * 3_000_000 + "needle" + "x" * 4_000_000
    (hit,) = folder.write({"a": line}).search("needle", mode=mode).results
    assert (len(hit.text), marked(hit), hit.clipped) == (1000, ["needle"], True)
    assert line[hit.column - 1 :].startswith(hit.text)
    assert hit.citation == f"runbooks/a#L1@{hashlib.sha256(line.encode()).hexdigest()[:12]}"
    assert folder.read("a", line=1).citation == hit.citation


@pytest.mark.parametrize("mode", ["exact", "regex"])
def test_a_line_full_of_matches_stays_small(folder, mode):
    (hit,) = folder.write({"a": "x" * 500_000}).search("x", mode=mode).results
    assert len(hit.text) == len(hit.spans) == 1000


def test_a_line_too_long_to_hold_is_reported(folder, monkeypatch):
    monkeypatch.setattr(limits, "SEARCHED_LINE_BYTES", 1 << 20)
    answer = folder.write({"a": "x" * 3_000_000 + "\nx"}).search("x")
    assert places(answer.results) == [("a", 2)]
    assert (answer.coverage.status, answer.coverage.problems[0].reason) == (
        "partial",
        "line_too_long",
    )


def test_an_answer_stops_at_its_size_limit_and_goes_on(folder):
    folder.write({"a": ("needle " + "w" * 990 + "\n") * 100})
    answer = folder.search("needle", context=50)
    assert len(json.dumps([hit.as_json() for hit in answer.results])) < limits.ANSWER_BYTES
    assert (answer.coverage.status, answer.coverage.problems[0].reason) == (
        "complete",
        "answer_size",
    )
    assert [h.line_number for h in folder.all_pages("needle", 1000, context=50)] == [*range(1, 101)]


def test_a_vanished_root_is_named_and_the_rest_is_searched(folder):
    gone = replace(folder.write({"a": "x"}).collection, name="zone", root=folder.root / "gone")
    answer = search_sources([folder.collection, gone], Query("x"), Globs(), Paging())
    assert (places(answer.results), answer.coverage.status) == ([("a", 1)], "partial")
    assert [(p.reason, p.collection) for p in answer.coverage.problems] == [
        ("missing_root", "zone")
    ]


def test_unreadable_files_and_folders_are_named_among_the_hits(folder, hldsearch):
    folder.write({"a.md": "x", "b: c.md": "x", "shut/d.md": "x", "secret.key": "x", "z.md": "x"})
    for name in ("b: c.md", "shut", "secret.key"):
        (folder.root / name).chmod(0)
    hldsearch.run("collection", "add", "runbooks", folder.root)
    for answer in (hldsearch.json("search", "x")["sources"], hldsearch.json("files")):
        assert [hit["source_path"] for hit in answer["results"]] == ["a.md", "z.md"]
        assert answer["coverage"]["status"] == "partial"
        named = {(p["reason"], p["source_path"]) for p in answer["coverage"]["problems"]}
        assert named == {("unreadable", "b: c.md"), ("unreadable", "shut")}
    assert "not able to read" in hldsearch.run("search", "absent", status=2).stderr
    hldsearch.run("search", "absent", "--glob=docs/*", status=1)
    (folder.root / "shut").chmod(0o700)


def test_a_slow_regex_is_stopped_and_keeps_what_it_found(folder, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 2.0)
    noise = os.urandom(8_000_000).translate(b"ab" * 128)
    folder.write({"a": "needle", "b": noise})
    answer = folder.search("needle|a[ab]{2000}[^ab]", mode="regex")
    assert (answer.coverage.status, answer.coverage.problems[0].reason) == ("partial", "deadline")
    assert answer.count is None
    assert places(answer.results) in ([("a", 1)], [])


def wrap_ripgrep(tmp_path, monkeypatch, script):
    wrapper = tmp_path / "rg"
    wrapper.write_text(f"#!/bin/sh\necho $$ >> {tmp_path}/pids\n{script}\n")
    wrapper.chmod(0o755)
    monkeypatch.setenv("HLD_RIPGREP", str(wrapper))


@pytest.mark.parametrize("hangs", [True, False])
def test_ripgrep_is_killed_and_reaped(folder, tmp_path, monkeypatch, hangs):
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 1.3 if hangs else 30)
    program = f"{shutil.which('sleep')} 600" if hangs else f'{ripgrep.executable()} "$@"'
    wrap_ripgrep(tmp_path, monkeypatch, f"exec {program}")
    answer = folder.write({"a": "x\n" * 500_000}).search("x", paging=Paging(1))
    assert answer.coverage.has("deadline") == hangs
    for pid in (tmp_path / "pids").read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("kill -9 $$", "status -9"),
        ("exit 1", "is not ripgrep"),
        ("echo no such flag >&2; exit 2", "such flag"),
    ],
)
def test_a_failing_ripgrep_is_never_an_empty_answer(folder, tmp_path, monkeypatch, script, cause):
    wrap_ripgrep(tmp_path, monkeypatch, script)
    coverage = folder.write({"a": "x"}).search("x").coverage
    assert coverage.status == "unavailable"
    assert cause in coverage.problems[0].detail
