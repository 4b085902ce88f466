import os
import pty
import re
from contextlib import suppress

import pytest

from searchapp.management.base import printable
from tests.support import forks

FILES = {
    "a.md": "# Title\n\none needle\nneedle two\nend\n",
    "b\x1b[2J.md": "\x1b]0;x\x07needle\u202e",
}


@pytest.fixture
def command(hldsearch, folder):
    hldsearch.run("collection", "add", "docs", folder.write(FILES).root)
    return hldsearch


def on_a_terminal(hldsearch, *arguments, **environment):
    ours, theirs = pty.openpty()
    environment = hldsearch.environment | {"TERM": "xterm", "NO_COLOR": ""} | environment
    streams = [os.open(os.devnull, os.O_RDONLY), theirs, os.dup(theirs)]
    with forks.Fork(hldsearch.command(*arguments), environment, streams):
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    return shown.decode().replace("\r\n", "\n")


def test_a_pipe_gets_the_lines_of_grep(command):
    assert command.run("search", "needle", "--glob=a.md", "--context=1").stdout == (
        "docs/a.md-2-\ndocs/a.md:3:one needle\ndocs/a.md:4:needle two\ndocs/a.md-5-end\n"
    )
    done = command.run("search", "neddle ends", "--mode=ranked")
    assert done.stdout.splitlines()[::4] == ["docs/a.md:1:# Title", "docs/a.md:5:end"]
    assert "Searched for needle instead of neddle." in done.stderr
    assert "--mode ranked" in command.run("search", "two needle", status=1).stderr


@pytest.mark.once
def test_a_terminal_gets_groups_and_colour_but_no_control_character_of_a_file(command):
    shown = on_a_terminal(command, "search", "needle")
    assert "one \x1b[1;31mneedle\x1b[0m\n" in shown
    plain = re.sub(r"\x1b\[[0-9;]+m", "", shown)
    assert plain == (
        "docs/a.md\n3:one needle\n4:needle two\n\n"
        "docs/b\\x1b[2J.md\n1:\\x1b]0;x\\x07needle\\u202e\n"
    )
    assert on_a_terminal(command, "search", "needle", NO_COLOR="1") == plain
    for arguments in [["files"], ["read", "docs", "b\x1b[2J.md"], ["read", "docs", "\x1b[2J"]]:
        lines = on_a_terminal(command, *arguments, DJANGO_COLORS="nocolor").split("\n")
        assert "x1b" in "".join(lines)
        assert list(map(printable, lines)) == lines


def test_verify_checks_a_document(command, folder, tmp_path):
    first, second = (
        hit["citation"] for hit in command.json("search", "needle")["sources"]["results"][:2]
    )
    report = tmp_path / "postmortem.md"
    report.write_text(f"We ran `{first}`, then ({second}).", "utf-16")
    assert (
        command.run("verify", "--file", report).stdout
        == f"unchanged  {first}\nunchanged  {second}\n"
    )

    folder.write({"a.md": "new\n" + FILES["a.md"]})
    assert f"{first} -> {first.replace('#L3', '#L4')}" in command.run("verify", first).stdout
    command.run("verify", first, "--strict", status=1)
    assert (
        command.json("verify", first, "--quote=two", status=1)["results"][0]["state"] == "misquoted"
    )

    folder.write({"a.md": FILES["a.md"].replace("two", "2")})
    done = command.run("verify", "--file", report, status=1)
    assert done.stdout.endswith(f"changed    {second}\n{'':13}4: needle 2\n")
    assert "no Citation" in command.run("verify", "--file=-", stdin="none", status=1).stderr
    assert "Cannot read" in command.run("verify", "--file", tmp_path, status=2).stderr


def test_a_ranked_query_of_any_size_comes_from_stdin(command):
    paste = "\x1b[31mneedle\x1b[0m\n" + "and again\n" * 30_000
    done = command.run("search", "--mode=ranked", "-", stdin=paste)
    assert "one needle" in done.stdout
    assert "only the start and the end" in done.stderr
