"""The first candidates are read before ripgrep is, which gets only those that a page needs."""

import subprocess

import pytest

from searchapp.query.query import Paging

pytestmark = pytest.mark.both_engines


def test_one_ripgrep_gets_only_the_files_that_fill_the_page(indexed, monkeypatch):
    files = {f"{n:02}.md": "disk full\n" * 8 for n in range(1, 30)}
    indexed.write(files | {"00.md": "disk fuel, a risk full"}).start().settled()
    indexed.search("fuel")
    commands, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda c, **o: commands.append(c) or popen(c, **o))
    answer = indexed.search("Disk Full", paging=Paging(20))
    assert (len(answer.results), bool(answer.cursor)) == (20, True)
    (command,) = commands
    assert [name[-5:] for name in command[command.index(b"--") + 1 :]] == [
        b"01.md",
        b"02.md",
        b"03.md",
    ]


@pytest.mark.parametrize("query", [{}, {"whole_word": True}, {"ignore_case": False}])
def test_pages_go_on_past_the_files_that_were_read_first(indexed, query):
    files = {f"{n:02}.md": "Disks\n" * 4 + "disk\n" * (n % 3) for n in range(30)}
    indexed.write(files).start().settled()
    assert len(indexed.all_pages("disk", 7, **query)) == (30 if query else 150)
