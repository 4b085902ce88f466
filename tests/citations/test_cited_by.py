"""A Source knows the notes that cite it, and notes know when their lines have changed."""

import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test.utils import CaptureQueriesContext

from searchapp.models import FleetNote, SourceCollection
from searchapp.pages.viewer.citing import _quote
from searchapp.runtime import limits
from searchapp.text.citation import cite_source, digest_of
from tests.citations.test_verify_quotes import COMMAND, FILLER, PRODUCTION, STAGING, STEPS
from tests.mcp.test_tools import call as call
from tests.mcp.test_tools import size
from tests.support.repositories import Checkout

pytestmark = pytest.mark.both_databases

TEXT = PRODUCTION + STAGING


def cite(first=3, last=8, path="a.md", text=TEXT, collection="runbooks"):
    lines = text.split("\n")[first - 1 : last]
    return cite_source(collection, path.encode(), first, last, digest_of(lines))


CITATION = cite()
QUOTE = _quote(STEPS, CITATION, "/a")


def note(body, subject="This step is wrong", status="published"):
    return FleetNote.objects.create(subject=subject, body=body, status=status)


def read(client, path="a.md", **more):
    asked = {"collection": "runbooks", "path": path, "about": "true"} | more
    return client.get("/api/sources/read/", asked).json()


def places(client, path="a.md"):
    return [
        (n["state"], n["line_number"], n["end_line_number"]) for n in read(client, path)["cited_by"]
    ]


def badges(client):
    hits = client.get("/api/search/", {"q": "e", "mode": "exact"}).json()["sources"]["results"]
    return {hit["source_path"]: hit["citing_notes"] for hit in hits if "citing_notes" in hit}


def changed(client, **more):
    return client.get("/api/citations/verify/", {"notes": "changed"} | more).json()


@pytest.fixture(autouse=True)
def _a_runbook(runbooks):
    runbooks.write({"a.md": TEXT})


def test_a_read_gives_the_notes_that_cite_its_source(api, call, settings):
    assert read(api)["cited_by"] == []
    settings.HLD_PUBLIC_URL = "https://kb.example"
    wrong = note(f"{QUOTE}\nDrain the queue first.")
    note(f"{cite(path='b/a.md')} {cite(collection='old-runbooks')} runbooks/a.md#L3@nonsense")
    (found,) = read(api)["cited_by"]
    assert found.pop("written_at")
    assert found == {
        "id": wrong.id,
        "subject": "This step is wrong",
        "status": "published",
        "excerpt": "Drain the queue first.",
        "url": f"https://kb.example/notes/{wrong.id}/",
        "citation": CITATION,
        "state": "unchanged",
        "line_number": 3,
        "end_line_number": 8,
    }
    assert call("read_source", source_path="a.md", about=True)["cited_by"] == read(api)["cited_by"]
    plain = read(api, about="false")
    assert plain["citing_notes"] == 1
    assert "cited_by" not in plain


def test_every_kind_of_write_is_in_the_next_answer(api):
    def count():
        return read(api).get("citing_notes", 0)

    first = note("Nothing yet.")
    assert count() == 0
    FleetNote.objects.update(body=CITATION.replace("#", "\\#"))
    assert count() == 1
    FleetNote.objects.bulk_create([FleetNote(subject=CITATION), FleetNote(body=QUOTE, status=None)])
    assert count() == 3
    FleetNote.objects.filter(id=first.id).update(status="archived")
    assert count() == 2
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {FleetNote._meta.db_table}")
    assert count() == 0


@pytest.mark.parametrize("path", ["/?q=smoke&layers=sources&once=1", "/sources/runbooks/a.md"])
def test_a_warm_page_does_not_ask_for_each_citing_note(api, path):
    note(QUOTE)
    api.get(path)
    note(CITATION)
    with CaptureQueriesContext(connection) as queries:
        assert ">2 notes</a>" in api.get(path).text
    # A search counts them for all hits, and then shows those of the first.
    expected = 2 if "?q=" in path else 1
    assert sum("searchapp_reference" in query["sql"] for query in queries) == expected


@pytest.mark.parametrize(
    ("body", "now", "expected"),
    [
        (CITATION, "Read this.\n" + TEXT, ("moved", 4, 9)),
        (QUOTE, "Read this.\n" + TEXT.replace("/api", "/web", 1), ("changed", 4, 9)),
        (CITATION, TEXT.replace("/api", "/web", 1), ("changed", None, None)),
        (QUOTE, FILLER, ("changed", None, None)),
        (CITATION, "\n" + TEXT + TEXT, ("ambiguous", None, None)),
        (QUOTE.replace("first", "last"), TEXT, ("misquoted", 3, 8)),
    ],
)
def test_a_note_follows_its_lines(api, runbooks, body, now, expected):
    note(body)
    runbooks.write({"a.md": now})
    assert places(api) == [expected]
    listed = [v["state"] for each in changed(api)["results"] for v in each["citations"]]
    assert listed == [expected[0]] * (expected[0] != "moved")
    assert changed(api, notes="moved")["count"] == 1


def test_a_quote_follows_a_renamed_source_but_not_a_copy(api, runbooks):
    note(QUOTE)
    runbooks.write({"b.md": TEXT, "c.md": "Tell the channel first.\n" + COMMAND})
    assert places(api, "b.md") == []
    (runbooks.root / "a.md").unlink()
    assert places(api, "b.md") == [("moved", 3, 8)]
    assert places(api, "c.md") == []
    assert badges(api) == {"b.md": 1}


def test_history_carries_a_bare_citation_through_renames_and_an_edit(api, runbooks):
    note(CITATION)
    checkout = Checkout(runbooks.root)
    checkout.commit({"a.md": TEXT})
    for old, new in ("ab", "bc"):
        (runbooks.root / f"{old}.md").unlink()
        checkout.commit({f"{new}.md": TEXT})
    checkout.commit({"c.md": "Read this.\n" + TEXT.replace("/api", "/web", 1)})
    assert places(api, "c.md") == [("changed", 4, 9)]
    assert badges(api) == {"c.md": 1}


@pytest.mark.parametrize(
    ("body", "excerpts"),
    [
        ("{quote}\nUse:\n\n```sh\ncd /\nls a[0](b)\n```", ["Use:\ncd /\nls a[0](b)"]),
        ("See [{0}](/a) and [this](https://a.example).", ["See [cited lines] and this."]),
        ("`{0}`\n" + "x" * 400, ["x" * 300 + "…"]),
        (
            "{0} is too slow\nIt is fine: {1}",
            ["[cited lines] is too slow", "It is fine: [cited lines]"],
        ),
        ("{quote}\nSlow.\n\n`{1}`\nFine.", ["Slow.", "Fine."]),
        ("Slow.\n{quote}\nFine.\n`{1}`", ["Slow.", "Fine."]),
    ],
)
def test_each_citation_of_a_note_has_its_own_words(api, body, excerpts):
    note(body.format(CITATION, cite(10, 12), quote=QUOTE))
    answer = read(api)
    assert [each["excerpt"] for each in answer["cited_by"]] == excerpts
    assert answer["citing_notes"] == 1


def test_a_line_that_was_only_pushed_down_is_not_listed(api, runbooks):
    note(cite(3, 3))
    runbooks.write({"a.md": "\n" + TEXT})
    assert (places(api), changed(api)["results"]) == ([("moved", 4, 4)], [])


def test_of_many_notes_those_on_the_lines_read_come_first(api, call):
    oldest = note(cite(10, 12))
    for _ in range(limits.CITATIONS + 5):
        note(QUOTE + "word " * 200)
    answer = call("read_source", source_path="a.md", start=11, end=11, about=True)
    assert (answer["cited_by"][0]["id"], answer["citing_notes"]) == (oldest.id, 106)
    assert size(answer) <= limits.TOOL_ANSWER_BYTES
    assert "6 more notes are not shown" in api.get("/sources/runbooks/a.md").text


@pytest.mark.parametrize("is_edited", [False, True])
def test_of_many_notes_the_choice_goes_by_where_the_lines_are_now(
    api, runbooks, monkeypatch, is_edited
):
    for name in ("_SECONDS", "_SECONDS_TO_CHOOSE"):
        monkeypatch.setattr(f"searchapp.citations.cited_by.{name}", 60)
    text = "".join(f"Step {n}: restart the worker number {n}.\n" for n in range(1, 2_301))
    checkout = Checkout(runbooks.root)
    checkout.commit({"a.md": text})
    oldest = note(cite(1_900, 1_901, text=text))
    FleetNote.objects.bulk_create(FleetNote(body=cite(n, n, text=text)) for n in range(1, 106))
    text = text.replace("number 1900.", "number 1900, twice.") if is_edited else text
    checkout.commit({"a.md": "New.\n" * 300 + text})
    first = read(api, start=2_200, end=2_200)["cited_by"][0]
    assert (first["id"], first["line_number"]) == (oldest.id, 2_200)
    assert f'href="/notes/{oldest.id}/"' in api.get("/sources/runbooks/a.md?line=2200").text


def test_the_list_has_no_empty_page_before_an_old_note(api, monkeypatch):
    monkeypatch.setattr("searchapp.citations.changed_notes._SECONDS_OF_A_PAGE", 0)
    monkeypatch.setattr("searchapp.citations.changed_notes._NOTES_SIFTED", 20)
    oldest = note(cite(text=FILLER))
    FleetNote.objects.bulk_create(FleetNote(body=QUOTE) for _ in range(60))
    answer = changed(api)
    assert ([each["id"] for each in answer["results"]], answer["next"]) == ([oldest.id], None)


@pytest.mark.parametrize("mode", ["ranked", "exact", "regex"])
def test_a_hit_counts_the_notes_that_its_reader_may_see(
    api, client, call, runbooks, settings, mode
):
    settings.HLD_PUBLIC_READ = True
    runbooks.write({"é b.md": TEXT})
    for status in ("published", "draft", "archived"):
        note(f"{cite(path='é b.md')} {cite(10, 12, path='é b.md')}", status=status)

    def counts(answer):
        return {hit["source_path"]: hit.get("citing_notes") for hit in answer["sources"]["results"]}

    asked = {"q": "smoke", "mode": mode}
    assert counts(call("search", query="smoke", mode=mode)) == {"a.md": None, "é b.md": 2}
    assert counts(client.get("/api/search/", asked).json()) == {"a.md": None, "é b.md": 1}
    assert api.get("/", asked).text.count(">2 notes</a>") == 1


def test_a_get_that_asks_for_no_list_is_told_to_post(api):
    refusal = api.get("/api/citations/verify/", {"citation": CITATION})
    assert (refusal.status_code, "POST" in refusal.json()["detail"]) == (405, True)
    assert api.get("/api/citations/verify/?notes=all").status_code == 400


def test_the_public_meets_no_draft(client, api, settings, runbooks):
    settings.HLD_PUBLIC_READ = True
    note(QUOTE, subject="Secret plan", status="draft")
    runbooks.write({"a.md": TEXT.replace("/api", "/web")})
    for path in (
        "/sources/runbooks/a.md",
        "/sources/runbooks/a.md?view=lines",
        "/verify/?notes=changed",
        "/api/citations/verify/?notes=changed",
        "/api/sources/read/?collection=runbooks&path=a.md&about=true",
    ):
        assert "Secret plan" in api.get(path).text
        assert "Secret plan" not in client.get(path).text
    assert "citing_notes" not in read(client) | read(client, about="false")


def test_the_list_tells_nothing_of_a_restricted_collection(api, alice, runbooks):
    note(f"{CITATION} {cite(collection='never-was')}")
    group = Group.objects.create(name="dba")
    SourceCollection.objects.get().groups.add(group)
    before = changed(api)
    runbooks.write({"a.md": FILLER})
    assert changed(api) == before
    assert before["results"] == []
    alice.groups.add(group)
    assert [v["citation"] for v in changed(api)["results"][0]["citations"]] == [CITATION]


def test_the_list_gives_each_note_once_across_its_pages(api, runbooks):
    made = [note(CITATION).id for _ in range(60)]
    runbooks.write({"a.md": FILLER})
    first = changed(api)
    second = api.get(first["next"]).json()
    assert [each["id"] for each in first["results"] + second["results"]] == made[::-1]
    assert second["next"] is None
    assert "cursor" in changed(api, cursor="x")
