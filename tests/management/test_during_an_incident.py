import json
import re

import pytest

from searchapp.runtime.limits import QUERY_CHARACTERS
from tests.alerts.conftest import firing
from tests.management.test_output import on_a_terminal

pytestmark = pytest.mark.once

GUIDE = "# Restart\n\nDrain the node first.\n"
RANKED = "Nothing was found exactly as typed, so this is the answer of --mode ranked.\n"


@pytest.fixture
def command(hldsearch, folder):
    hldsearch.run("collection", "add", "docs", folder.write({"a.md": GUIDE, "b.md": GUIDE}).root)
    return hldsearch


def test_a_note_is_added_and_read_here_and_from_a_laptop(command, tmp_path):
    tokens = [command.run("token", "create", "me", *how).stdout for how in (["--own-notes"], [])]
    laptop = {"HLD_SERVER_URL": command.serve("--workers=1").url, "HLD_TOKEN": tokens[0]}
    laptop["HLD_DATA_DIR"] = str(tmp_path / "laptop")
    for where in ({}, laptop):
        printed = command.run("search", "Drain", **where).stdout.splitlines()[0]
        read = command.run("read", printed, "--context=0", **where)
        assert read.stdout == "3: Drain the node first.\n"
        citation = read.stderr.splitlines()[0]
        assert command.run("read", citation, **where).stdout == read.stdout
        options = ["--body=-", "--tags=db, pg"]
        note = command.run("notes", "add", "Wait", *options, stdin=citation, **where).stdout.strip()
        assert command.run("read", note, **where).stdout == f"0: Wait\n1: {citation}\n"
        read = json.loads(command.run("read", note, "--json", **where).stdout)
        assert (read["tags"], read["status"]) == (["db", "pg"], "draft")
        assert "subject: " in command.run("notes", "add", "", status=2, **where).stderr
    assert not (tmp_path / "laptop").exists()
    reader = laptop | {"HLD_TOKEN": tokens[1]}
    assert "--own-notes" in command.run("notes", "add", "No", status=2, **reader).stderr
    assert command.run("read", "docs", "a.md", "--about").stdout.count("Cited by note:") == 2
    doors = "print(*NoteChange.objects.values_list('door', flat=True))"
    assert command.run("shell", "-v0", "-c", doors).stdout == "api command\n"


def test_only_a_terminal_gets_the_ranked_answer_when_nothing_is_exact(command):
    def shown(*arguments):
        return on_a_terminal(command, "search", *arguments, NO_COLOR="1")

    said, found = shown("node drain", "--limit=1").partition(RANKED)[1:]
    assert said
    assert "3:Drain the node first." in found
    more = re.search("For more sources, add (.*)", found)[1].split()
    assert "docs/b.md" in shown("node drain", *more)
    for arguments in (["node drain", "--mode=exact"], ["node drain", "--json"], ["the node"]):
        assert RANKED not in shown(*arguments)
    assert command.run("search", "node drain", status=1).stdout == ""


def test_a_terminal_ranks_a_paste_that_cannot_be_exact(command):
    for paste in (
        "[FIRING:1] Restart\ndrain the node",
        "drain the node " * (QUERY_CHARACTERS // 10),
    ):
        assert "3:Drain the node first." in on_a_terminal(command, "search", paste, NO_COLOR="1")
        assert "q: " in command.run("search", paste, status=2).stderr


def test_an_option_may_stand_between_the_collection_and_the_path(command, folder):
    folder.write({"-c.md": GUIDE})
    for arguments in (
        ["docs", "--start=3", "a.md"],
        ["--start", "3", "docs/a.md"],
        ["docs", "--start=3", "--", "-c.md"],
        ["--start=3", "docs", "--", "-c.md"],
        ["--start=3", "--", "docs", "-c.md"],
    ):
        assert command.run("read", *arguments).stdout == "3: Drain the node first.\n"
    assert "required: COLLECTION" in command.run("read", status=2).stderr


def test_a_long_runbook_says_where_it_goes_on(command, folder):
    folder.write({"NodeDown.md": "# NodeDown\n" + "Drain it.\n" * 600})
    assert "`hldsearch read --start 501`" in command.run("runbook", "NodeDown").stderr
    assert command.json("runbook", "NodeDown")["runbook"]["next"].endswith("NodeDown.md&start=501")


def test_an_alerts_notes_and_firings_outlive_a_move(command, tmp_path):
    command.run("notes", "add", "Wait", "--tags=alert:Restart")
    token = command.run("token", "create", "alertmanager", "--alerts").stdout.strip()
    server, sender = command.serve("--workers=1"), {"Authorization": f"Bearer {token}"}
    server.http.post("/api/alerts/events/", json={"alerts": [firing("Restart")]}, headers=sender)
    laptop = {
        "HLD_SERVER_URL": server.url,
        "HLD_TOKEN": command.run("token", "create", "me").stdout,
    }
    before = command.json("runbook", "Restart", **laptop)
    assert (before["notes"][0]["subject"], before["firings_in_30_days"]) == ("Wait", 1)
    command.run("backup", tmp_path / "backup")
    command.run("notes", "export", tmp_path / "notes.csv")
    restored, imported = ({"HLD_DATA_DIR": str(tmp_path / n), "DATABASE_URL": ""} for n in "ab")
    command.run("restore", tmp_path / "backup", **restored)
    after = command.json("runbook", "Restart", **restored)
    assert (after["notes"], after["firings"]) == (before["notes"], before["firings"])
    command.run("notes", "import", tmp_path / "notes.csv", **imported)
    assert command.json("runbook", "Restart", status=1, **imported)["notes"] == before["notes"]
