"""The index chooses files, and changes nothing else."""

import os
import sys
import unicodedata
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.collections.files.globs import Globs
from searchapp.engine.substrings import holding
from searchapp.query.query import Paging, Query
from searchapp.sources.index import freshness
from searchapp.sources.index.manifest import searcher_of
from searchapp.sources.search import search_sources
from searchapp.text.matching import fold, loosen
from tests.support.index import AlwaysIndexedFolder, comparable, index
from tests.support.process import wait_until

TEXT = st.text("abAB ßſKİıéÉe\u0301\u0323ΣςΩ한\"*'\0", min_size=3, max_size=9)


@pytest.mark.both_engines
def test_only_files_that_may_match_are_candidates(indexed):
    far_apart = "restart all, then set limit; start later"
    files = {"holds.md": "Restart LIMIT", "other.md": "limit restart", "far.md": far_apart}
    snapshot = indexed.write(files).start().settled().ready()
    assert list(searcher_of([snapshot]).in_order(holding("restart limit"))) == [
        ("runbooks", b"holds.md")
    ]


@pytest.mark.both_engines
def test_a_text_that_starts_with_a_space_is_found_at_the_top_of_a_long_file(indexed):
    indexed.write({"a.md": " a disk" + " word" * 40}).start().settled()
    assert indexed.paths_holding(" a disk") == ["a.md"]


@pytest.mark.parametrize(
    ("pattern", "strategy"), [(r"DEP-\d+", "index"), ("DEP-|zzz", "index"), (r"\w+-\d", "scan")]
)
def test_a_regex_uses_the_index_only_with_a_required_literal(indexed, pattern, strategy):
    answer = indexed.write({"a.md": "dep-1"}).start().settled().search(pattern, mode="regex")
    assert (answer.count, answer.coverage.strategy) == (1, strategy)


@given(line=TEXT, cut=st.slices(9), encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_any_part_of_any_line_is_found_as_a_scan_finds_it(
    tmp_path_factory, hasty, line, cut, encoding
):
    folder = AlwaysIndexedFolder(tmp_path_factory.mktemp("part") / "root")
    folder.write({"a.md": f"{'padding ' * 200}\n{line}\n".encode(encoding, "replace")})
    part = line[cut.start : cut.stop].replace("\0", "") or "ab"
    for query in (part, part.swapcase()):
        assert folder.search(query).coverage.strategy == "index"


def test_every_character_is_indexed_like_all_that_it_matches():
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.category(character) not in ("Cn", "Co", "Cs"):
            decomposed = unicodedata.normalize("NFD", character)
            assert loosen(character) == loosen(fold(character)) == loosen(decomposed)


@pytest.mark.both_engines
def test_pages_merge_built_added_and_changed_files_in_order(indexed, monkeypatch):
    indexed.write({f"{n % 5}/{n}.md": "needle" for n in range(0, 1800, 2)}).start().settled()
    indexed.write({f"{n % 5}/{n}.md": "needle rare" for n in range(1, 1800, 60)})
    index(indexed.collection)
    indexed.settled()
    # So that every Query finds these files changed, and not yet indexed.
    monkeypatch.setattr("searchapp.sources.index.tracker.QUIET_SECONDS", 600)
    indexed.write({"3/7.md": "needle rare", "0/0.md": "", "3.md": "needle"})
    scopes = [(), ("3/",), ("1/*.md", "3/*.md"), ("*7.md",), ("!2/",)]
    for query, globs in product(["needle", "e", "rare"], scopes):
        found = indexed.all_pages(query, 250, globs=globs)
        assert found == indexed.scanned.all_pages(query, 250, globs=globs), (query, globs)
        counting = {"globs": globs, "paging": Paging(1, count=True)}
        assert indexed.search(query, **counting).count == len(found), (query, globs)


@pytest.mark.both_engines
def test_collections_with_and_without_an_index_are_paged_as_one(indexed):
    indexed.write({f"{name}/{n}.md": "needle" for name in "abcd" for n in range(30)})
    every = [replace(indexed.collection, name=n, root=indexed.root / n) for n in "abcd"]
    every += [replace(every[0], name="twin")]
    every[2] = replace(every[2], use_index=False)
    index(*every)
    freshness.keep(every)
    wait_until(lambda: len(freshness.snapshots_for_exact(every)) == 4)
    found, cursor = [], None
    while cursor or not found:
        answer = search_sources(every, Query("needle"), Globs(), Paging(7, cursor, count=True))
        found += [(hit.collection, hit.source_path) for hit in answer.results]
        cursor = answer.cursor
        assert answer.count == 150
    assert found == sorted((c.name, f"{n}.md") for c in every for n in range(30))


@pytest.mark.both_engines
def test_a_command_alone_uses_the_index_and_sees_what_it_lacks(indexed):
    index(indexed.write({"a.md": "needle", "b.md": "needle"}).collection)
    answer = indexed.write({"b.md": "other", "c.md": "needle"}).search("needle")
    assert [hit.source_path for hit in answer.results] == ["a.md", "c.md"]
    assert answer.coverage.strategy == "index"


@pytest.mark.both_engines
def test_a_rare_match_among_many_candidates(indexed):
    indexed.write({f"{n:04}.md": "qz" if n == 1300 else "text" for n in range(1400)})
    answer = indexed.start().settled().search("qz")
    assert answer.coverage.strategy == "index"
    assert [hit.source_path for hit in answer.results] == ["1300.md"]


def test_an_empty_answer_counts_what_is_not_a_source(indexed):
    files = {"a.md": "", ".env": "", "node_modules/x/y.js": "", "d/logo.png": b"\x89PNG\r\n"}
    indexed.write(files).start().settled().write({"d/new.gz": b"\x1f\x8b"})
    (indexed.root / "link").symlink_to("a.md")
    counts = {"binary": 2, "excluded": 1, "hidden": 1, "symlink": 1}
    assert indexed.search("nowhere").coverage.skipped == counts
    assert indexed.list("d/*").coverage.skipped == {"binary": 2}
    assert comparable(indexed.list("d/*")) == comparable(indexed.scanned.list("d/*"))


def test_a_file_that_becomes_a_fifo_or_a_symlink_is_not_opened(indexed, tmp_path):
    indexed.write({"a.md": "secret", "b.md": "secret"}).start().settled()
    (tmp_path / "outside").write_text("secret")
    for name in ("a.md", "b.md"):
        (indexed.root / name).unlink()
    os.mkfifo(indexed.root / "a.md")
    (indexed.root / "b.md").symlink_to(tmp_path / "outside")
    assert indexed.lines("secret") == indexed.settled().lines("secret") == []


def test_unreadable_files_are_reported_as_a_scan_reports_them(folder, hldsearch):
    folder.write(dict.fromkeys(("a.md", "b.md", "shut/c.md", "z.md"), "needle"))
    server = hldsearch.serve(folder.root, "--workers=1", "--public-read")

    def from_the_index():
        answer = server.http.get("/api/sources/search/?q=needle&limit=1").json()
        return answer["coverage"].pop("strategy") == "index" and answer

    assert wait_until(from_the_index)["coverage"]["status"] == "complete"
    for name in ("z.md", "shut"):
        (folder.root / name).chmod(0)
    scanned = hldsearch.json("search", "needle", "--limit=1", HLD_INDEX="off")["sources"][
        "coverage"
    ]
    assert [problem["source_path"] for problem in scanned["problems"]] == ["shut", "z.md"]
    assert wait_until(from_the_index)["coverage"] | {"strategy": "scan"} == scanned
    for name in ("z.md", "shut"):
        (folder.root / name).chmod(0o755)
    assert wait_until(from_the_index)["coverage"]["status"] == "complete"
