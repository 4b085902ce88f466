"""Collections that are not shaped as ours is, and tokens that may not read all of them."""

import pytest

from searchapp.models import FleetNote, SyncRun
from searchapp.notes.mirror.sync import sync
from searchapp.notes.mirror.upstream import SyncFailed
from tests.notes.test_files import exported, load
from tests.notes.test_mirror import counts, mirrored
from tests.support.mind import note


def coverage(api):
    found = api.get("/api/notes/search/?q=text").json()["coverage"]
    return found["status"], [problem["reason"] for problem in found["problems"]]


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize("field", ["subject", "body", "tags", "status"])
def test_a_field_that_the_token_lost_is_kept_and_the_run_fails(mind, api, field, full):
    mind.hold(note(1), note(2), note(3))
    sync()
    before = mirrored()
    mind.hidden = {field}
    mind.patch(1, **{field: ["b"] if field == "tags" else "draft"})
    del mind.rows[3]
    with pytest.raises(SyncFailed, match=f"without {field}.*MIND_API_TOKEN"):
        sync(full=full)
    assert {key: row[field] for key, row in mirrored().items()} == {
        key: row[field] for key, row in before.items()
    }
    assert coverage(api) == ("partial", ["unreadable_fields"])
    mind.hidden = set()
    sync()
    assert (mirrored(), coverage(api)) == (mind.rows, ("complete", []))


def test_force_drops_a_deleted_field_but_never_a_body(mind):
    mind.hold(note(1, owner="db"))
    sync()
    mind.hidden = {"owner", "date_created"}
    sync(full=True)
    assert mirrored() == mind.rows
    mind.hidden = {"owner", "tags"}
    sync(force=True)
    assert mirrored() == {1: note(1, tags=None)}
    mind.hidden = {"body"}
    with pytest.raises(SyncFailed):
        sync(force=True)
    assert FleetNote.objects.get().body == "text"


def test_bodies_that_could_never_be_read_are_named_but_absent_tags_are_no_fault(mind, api):
    mind.hold(note(1))
    mind.hidden = {"body", "tags"}
    assert "without body." in sync().error
    sync()
    assert mirrored() == {1: note(1, body=None, tags=None)}
    assert coverage(api) == ("partial", ["unreadable_fields"])


@pytest.mark.parametrize("tag", [lambda n: {"id": 5, "name": n}, lambda n: {"id": n}])
def test_related_tags_arrive_by_name(mind, tag):
    mind.limit_cap = 2
    mind.tag_of_junction = {17: tag("nginx"), 18: tag("2024 ops"), 19: None}
    mind.hold(note(1, tags=[]), note(2, tags=[17, 18]), note(3, tags=[19, 18]))
    assert sync().error == ""
    assert [row["tags"] for row in mirrored().values()] == [[], ["nginx", "2024 ops"], ["2024 ops"]]
    assert counts(sync(full=True)) == (0, 0, 0)


@pytest.mark.parametrize(("hidden", "why"), [({"tags_id"}, "may not read"), (set(), "no field")])
def test_related_tags_without_names_say_why_and_keep_the_old_ones(mind, api, hidden, why):
    mind.tag_of_junction = {17: {"id": 5, "name": "nginx"}}
    mind.hold(note(1, tags=[17]))
    sync()
    mind.hidden, mind.tag_of_junction = hidden, {17: {"id": 5, "colour": "red"}}
    sync(full=True)
    assert why in SyncRun.objects.first().error
    assert mirrored() == {1: note(1, tags=["nginx"], tags_upstream=[17])}
    assert coverage(api) == ("partial", ["unreadable_fields"])


def test_numbers_in_a_field_of_json_are_tags(mind):
    mind.hold(note(1, tags=[502, 2024]))
    assert (sync().error, mirrored()[1]["tags"]) == ("", ["502", "2024"])


def test_archived_stands_for_the_status(mind):
    mind.hold(note(1, archived=True), note(2, archived=False))
    mind.hidden = {"status"}
    sync()
    assert [row["status"] for row in mirrored().values()] == ["archived", "published"]


def test_archived_never_stands_for_a_status_that_the_token_lost(mind):
    mind.hold(note(1, status="draft", archived=False))
    sync()
    mind.hidden = {"status"}
    with pytest.raises(SyncFailed, match="without status"):
        sync(full=True)
    assert mirrored()[1]["status"] == "draft"


KEYS = ["007", "7", "db/failover #1", "1.5", " x", "note:é%2F"]


def test_text_keys_are_kept_as_written_and_can_be_read_and_cited(mind, api):
    mind.limit_cap = 2
    mind.hold(*(note(key, body=f"text of {key}") for key in KEYS))
    assert counts(sync()) == (6, 0, 0)
    hits = api.get("/api/notes/search/?q=text").json()["results"]
    assert sorted(str(hit["id"]) for hit in hits) == sorted(KEYS)
    for hit in hits:
        url = hit["url"].partition("#")[0]
        assert api.get(f"/api{url}").json()["body"] == f"text of {hit['id']}"
        assert api.get(url).status_code == 200
    claims = {"citations": [hit["citation"] for hit in hits]}
    verdicts = api.post("/api/citations/verify/", claims, "application/json").json()["results"]
    assert {verdict["state"] for verdict in verdicts} == {"unchanged"}
    del mind.rows["007"]
    assert counts(sync()) == (0, 0, 1)


def test_keys_that_are_all_digits_may_be_text_too(mind):
    mind.limit_cap = 2
    mind.hold(*(note(str(number)) for number in range(1, 12)))
    assert counts(sync()) == (11, 0, 0)


@pytest.mark.parametrize("file_format", ["json", "csv"])
def test_text_keys_survive_an_export(mind, file_format):
    mind.hold(*map(note, KEYS))
    sync()
    before, text = set(mirrored()), exported(file_format)
    FleetNote.objects.all().delete()
    load(text)
    assert {n.key: n.extra for n in FleetNote.objects.all()} == {key: {} for key in before}
