"""Titles, outlines and backlinks come from the Catalog, and are as fresh as the index."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.catalog.entry import Entry, parse_source
from searchapp.markup.structure import structure_of
from searchapp.sources import entries
from searchapp.sources.entries import entries_of, linked_from
from tests.support.index import index


def entry(text, name="a.md"):
    return parse_source(name, text.split("\n"))[1]


def linking(folder, path):
    links = linked_from(folder.collection, path.encode())
    return [(link.source_path, link.line_number) for link in links]


@pytest.mark.parametrize(
    "head",
    [
        "---\ntitle: >-\n  Disk is\n  full\n---",
        '---\n# Made by hand\ntitle: "Disk is \\u0066ull" # why\n...',
        "+++\ntitle = '''Disk is full'''\n[menu]\ntitle = 'Other'\n+++",
        '{\n  "menu": {"title": "Other"},\n  "title": "Disk is full"\n}',
        ';;;\n"title": "Disk is full"\n;;;',
        '---\n{\n  "title": "Disk is full"\n}\n---',
        "# Disk is **full**",
    ],
)
def test_a_ranked_hit_has_its_title(api, runbooks, folder, head):
    folder.write({"t.md": f"{head}\n\nFree some inodes.\n"})
    found = api.get("/api/sources/search/", {"q": "inodes", "mode": "ranked"}).json()
    assert [hit["title"] for hit in found["results"]] == ["Disk is full"]


def test_a_fault_in_parsing_one_file_keeps_no_file_out_of_the_index(indexed, monkeypatch, caplog):
    def parse(lines, markup, path):
        if path == "odd.md":
            raise RecursionError
        return structure_of(lines, markup, path)

    monkeypatch.setattr("searchapp.catalog.entry.structure_of", parse)
    indexed.write({"odd.md": "# Odd\nThe disk is full.", "usual.md": "# Usual\nDisks fill up."})
    index(indexed.collection)
    answer = indexed.ask("disks")
    assert {hit.title for hit in answer.results} == {"odd.md", "Usual"}
    assert (answer.coverage.strategy, answer.coverage.status) == ("index", "complete")
    assert "'odd.md' could not be parsed" in caplog.text


@pytest.mark.both_engines
def test_backlinks_in_any_case_and_late_in_a_file(indexed):
    indexed.write(
        {
            "alerts/DiskFull.md": "# Full\n[myself](DiskFull.md)",
            "alerts/index.md": "[a](diskfull/)",
            "alerts/deep/b.md": "[up](../)",
            "late.md": "filler\n" * 3_000 + "x " * 900 + "[a](/alerts/DISKFULL#top)",
            "code.md": "`[a](alerts/DiskFull.md)`\n\n```\n[a](alerts/DiskFull.md)\n```",
            "other/c.md": "[a](DiskFull.md)",
        }
    )
    indexed.start()
    assert linking(indexed, "alerts/DiskFull.md") == [("alerts/index.md", 1), ("late.md", 3_001)]
    assert linking(indexed, "alerts/index.md") == [("alerts/deep/b.md", 1)]


@pytest.mark.both_engines
def test_a_change_is_in_the_next_answer_and_only_it_is_read(indexed, monkeypatch):
    indexed.write({"a.md": "# Old\n[b](b.md)", "b.md": "# Kept"})
    indexed.start()
    indexed.settled()
    read, really_read = [], entries._read
    monkeypatch.setattr(entries, "_read", lambda c, path: read.append(path) or really_read(c, path))
    indexed.write({"a.md": "# New", "c.md": "\n[b](b.md)"})
    found = entries_of([(indexed.collection, "a.md"), (indexed.collection, "b.md")])
    assert [each.title for each in found] == ["New", "Kept"]
    assert "b.md" not in read
    assert linking(indexed, "b.md") == [("c.md", 2)]


PIECES = [
    "---\n",
    "{\n",
    "}\n",
    "title: ",
    '"\\ud800"',
    "[" * 3_000,
    "](",
    "]: ",
    "a",
    "`",
    "\n",
    "# ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=10), st.sampled_from(["a.md", "a.html", "a.rst"]))
def test_any_text_has_an_entry_that_can_be_stored(pieces, name):
    stored = entry("".join(pieces), name).as_bytes()
    assert Entry.from_bytes(stored).as_bytes() == stored
