import pytest
from django.test import Client

from searchapp.models import FleetNote, NoteChange, Token
from tests.mcp.test_tools import post

pytestmark = pytest.mark.both_databases


@pytest.fixture
def agent(alice):
    return Client(headers={"Authorization": f"Bearer {Token(user=alice, own_notes=True).issue()}"})


def call(client, name, **arguments):
    result = post(client, name, arguments).json()["result"]
    if result["isError"]:
        return result["content"][0]["text"]
    fields = {"id", "subject", "tags", "status", "version", "url", "cites"}
    assert result["structuredContent"].keys() == fields
    return result["structuredContent"]


def test_a_token_that_only_reads_has_no_tool_that_writes(api):
    assert "--own-notes" in post(api, "write_note", {"subject": "S"}).json()["error"]["message"]
    assert not FleetNote.objects.exists()


def test_an_agent_writes_and_appends_and_learns_of_a_wrong_citation(agent, runbooks):
    citation = runbooks.write({"a.md": "step"}).read("a.md", line=1).citation
    written = call(agent, "write_note", subject="S", body=f"one {citation}", tags="db, pg,")
    assert written["cites"] == [{"citation": citation, "state": "unchanged"}]
    added = call(agent, "append_to_note", id=written["id"], text="runbooks/b.md#L1@0123456789ab")
    assert (added["version"], added["cites"][0]["state"]) == (2, "gone")
    note = FleetNote.objects.get()
    assert note.body == f"one {citation}\n\nrunbooks/b.md#L1@0123456789ab"
    assert (note.tags, note.status) == (["db", "pg"], "draft")
    assert {(c.door, c.author[:12]) for c in NoteChange.objects.all()} == {("mcp", "alice (token")}


def test_an_own_notes_token_changes_no_other_note_at_any_door(agent, writer):
    other = FleetNote.objects.create(subject="Theirs", body="kept")
    address, as_json = f"/api/notes/{other.id}/", "application/json"
    assert "somebody else's" in call(agent, "append_to_note", id=other.id, text="x")
    assert agent.patch(address, {"body": ""}, as_json).status_code == 403
    assert agent.delete(address).status_code == 403
    own = agent.post("/api/notes/", {"subject": "Mine"}, as_json)["Location"]
    assert agent.patch(own, {"body": "x"}, as_json).status_code == 200
    call(writer, "append_to_note", id=other.id, text="more")
    assert FleetNote.objects.get(id=other.id).body == "kept\n\nmore"


@pytest.mark.parametrize(
    ("name", "arguments", "refusal"),
    [
        ("write_note", {"subject": "x" * 1001}, "`subject`: Ensure"),
        ("write_note", {"subject": "S", "body": "a\0b"}, "`body`: Null"),
        ("write_note", {"subject": "S", "tags": ["a", ""]}, "`tags`: This field may not be blank"),
        ("write_note", {"subject": "S", "id": 7}, "There is no argument `id`"),
        ("append_to_note", {"id": 7, "text": " "}, "`text`: There is nothing"),
        ("append_to_note", {"id": 7, "text": "x" * 600_000}, "`text`: A note's body may be"),
        ("append_to_note", {"id": 8, "text": "x"}, "There is no note 8"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(writer, name, arguments, refusal):
    FleetNote.objects.create(id=7, subject="S", body="y" * 600_000)
    assert call(writer, name, **arguments).startswith(refusal)
    assert [len(note.body) for note in FleetNote.objects.all()] == [600_000]
