import json
import threading
from datetime import timedelta
from urllib.parse import quote
from uuid import UUID

import pytest
from django.db.models import F

from searchapp.models import Door, FleetNote, NoteChange, SyncRun
from searchapp.notes.mirror import upstream
from searchapp.notes.mirror.sync import sync
from searchapp.notes.mirror.upstream import SyncFailed
from searchapp.notes.records import as_record
from searchapp.notes.store import Author, update_note
from tests.notes.test_files import load
from tests.support.mind import TOKEN, note, refusal
from tests.support.process import wait_until
from tests.support.stand_in import Reply

pytestmark = pytest.mark.both_databases


def uuid(number):
    return str(UUID(int=number))


def name(number):
    return f"db/é #{number:03}"


either_key = pytest.mark.parametrize("key", [int, uuid, name])


def mirrored():
    notes = FleetNote.objects.filter(origin="mirrored").order_by("id")
    return {n.key: as_record(n) | n.extra for n in notes}


def counts(run):
    return run.created, run.changed, run.removed


@either_key
@pytest.mark.parametrize(("cap", "silent"), [(None, False), (7, False), (7, True), (1, False)])
def test_every_note_arrives_and_a_repeat_changes_nothing(mind, api, key, cap, silent):
    mind.limit_cap, mind.caps_silently = cap, silent
    mind.hold(*(note(key(n), owner={"team": n}) for n in range(1, 31)))
    assert counts(sync()) == (30, 0, 0)
    assert counts(sync()) == counts(sync(full=True)) == (0, 0, 0)
    assert api.get("/items/fleet_notes").json()["data"] == list(mind.rows.values())
    one = api.get(f"/items/fleet_notes/{quote(str(key(3)))}?fields=owner,id").json()
    assert one == {"data": {"owner": {"team": 3}, "id": key(3)}}
    by_key = api.get(
        "/items/fleet_notes", {"filter[id][_in]": f"{key(2)},{key(9)}", "fields": "id"}
    )
    assert by_key.json()["data"] == [{"id": key(2)}, {"id": key(9)}]
    assert api.get(f"/notes/{quote(str(key(3)))}/").status_code == 200
    assert NoteChange.objects.count() == 30


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ({"tags": "a, b"}, {"tags": ["a", "b"]}),
        ({"tags": '["a,b", "c"]'}, {"tags": ["a,b", "c"]}),
        ({"tags": [7, "x"]}, {"tags": ["7", "x"]}),
        ({"tags": {"env": "é"}}, {"tags": ['{"env": "é"}'], "tags_upstream": {"env": "é"}}),
        (dict.fromkeys(["subject", "body", "tags", "status", "date_created"]), {}),
        ({"status": "in_review", "subject": "", "tags": []}, {}),
        ({"body": "a\0b"}, {"body": "a\ufffdb"}),
        ({"date_updated": "soon"}, {"date_updated": None, "date_updated_upstream": "soon"}),
        ({"date_updated": "2025-03-01T10:00:00"}, {"date_updated": "2025-03-01T10:00:00.000Z"}),
    ],
)
def test_odd_values_are_kept(mind, sent, kept):
    mind.hold(note(1, **sent))
    sync()
    assert mirrored() == {1: note(1, **sent | kept)}
    assert counts(sync(full=True)) == (0, 0, 0)


@either_key
def test_a_frequent_run_fetches_only_what_changed(mind, key):
    mind.hold(*(note(key(n)) for n in range(1, 101)))
    sync()
    mind.whole_rows_sent = 0
    mind.patch(key(5), body="edited")
    mind.hold(note(key(200), date_created="2020-01-01T00:00:00.000Z"), note(key(201)))
    del mind.rows[key(6)]
    run = sync()
    assert (run.full, counts(run)) == (False, (2, 1, 1))
    # Offset pages overlap, so one of the three may come twice.
    assert mind.whole_rows_sent in (3, 4)
    assert mirrored() == mind.rows


def test_a_note_dated_in_the_future_hides_no_change(mind):
    mind.hold(note(1, date_created="2999-01-01T00:00:00.000Z"), note(2))
    sync()
    mind.patch(2, body="edited")
    assert counts(sync()) == (0, 1, 0)


def test_a_change_that_moved_no_date_is_caught_within_the_hour(mind):
    mind.hold(note(1))
    sync()
    mind.hold(note(1, body="changed by SQL"))
    SyncRun.objects.update(started_at=F("started_at") - timedelta(minutes=61))
    assert counts(sync()) == (0, 1, 0)


@pytest.mark.parametrize("hidden_from_the_start", [True, False])
def test_without_date_fields_every_run_reads_everything(mind, hidden_from_the_start):
    undated = {field: value for field, value in note(1).items() if "date" not in field}
    mind.hold(undated if hidden_from_the_start else note(1))
    sync()
    mind.hold(undated | {"subject": "two"})
    assert (sync().full, FleetNote.objects.get().subject) == (True, "two")


@either_key
def test_rows_that_change_during_a_run_cost_no_other_note(mind, key):
    mind.limit_cap = 10
    mind.hold(*(note(key(n)) for n in range(100, 200)))
    sync()

    def churn(request):
        if len(mind.server.requests) % 3 == 0 and len(mind.rows) > 60:
            for doomed in sorted(mind.rows)[:9]:
                del mind.rows[doomed]

    for row in mind.rows.values():
        row["body"] = "second edition"
    mind.before_each_request = churn
    sync(full=True)
    assert len(mind.rows) < 100
    assert mind.rows.items() <= mirrored().items()
    mind.before_each_request = lambda request: None
    sync()
    assert mirrored() == mind.rows


def test_it_waits_out_rate_limits_and_overload(mind):
    mind.hold(note(1))
    limited = refusal(429, "REQUESTS_EXCEEDED", **{"Retry-After": "0"})
    mind.server.replies(limited, refusal(503, "SERVICE_UNAVAILABLE"), mind, limited, mind)
    assert counts(sync()) == (1, 0, 0)


def test_pages_shrink_until_they_fit(mind, monkeypatch):
    monkeypatch.setattr(upstream, "_REPLY_BYTES", 50_000)
    mind.hold(*(note(n, body="x" * 10_000) for n in range(1, 21)))
    assert counts(sync()) == (20, 0, 0)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refusal(401, "INVALID_CREDENTIALS"), "MIND_API_TOKEN"),
        (refusal(403, "FORBIDDEN"), "MIND_COLLECTION"),
        (refusal(400, "INVALID_QUERY", f"Bad {TOKEN}"), "refused a query"),
        (refusal(503, "SERVICE_UNAVAILABLE"), "HTTP 503. Gave up"),
        (Reply("<html>Sign in</html>"), "not JSON"),
        (Reply({"data": None}), "no list of notes"),
        (Reply({"data": [note(-1.5)]}), "a UUID"),
        (Reply({"data": [note(1)]}), "same notes"),
    ],
)
def test_a_failed_run_names_its_cause_and_removes_nothing(mind, reply, cause):
    mind.limit_cap = 2
    mind.hold(*map(note, range(1, 7)))
    sync()
    del mind.rows[2]
    mind.server.replies(mind, mind, reply)
    with pytest.raises(SyncFailed, match=cause):
        sync(full=True)
    run = SyncRun.objects.first()
    assert (run.outcome, cause in run.error, TOKEN in run.error) == ("failed", True, False)
    assert len(mirrored()) == 6


def test_removing_more_than_half_needs_force(mind):
    mind.hold(*map(note, range(1, 5)))
    sync()
    mind.rows = {1: mind.rows[1]}
    with pytest.raises(SyncFailed, match=r"3 of 4.*--force"):
        sync()
    assert len(mirrored()) == 4
    assert counts(sync(force=True)) == (0, 0, 3)


def test_a_dry_run_leaves_no_trace(mind):
    mind.hold(note(1))
    assert counts(sync(dry_run=True)) == (1, 0, 0)
    assert [model.objects.count() for model in (FleetNote, SyncRun, NoteChange)] == [0, 0, 0]


def test_imported_notes_are_adopted_and_local_ones_left_alone(mind):
    FleetNote.objects.create(id=1, subject="imported", origin="imported")
    FleetNote.objects.create(id=2, subject="only imported", origin="imported")
    local = FleetNote.objects.create(subject="local")
    mind.hold(note(1), note(local.id), note(local.id + 1))
    assert str(local.id) in sync().error
    FleetNote.objects.create(subject="later")
    assert list(FleetNote.objects.order_by("id").values_list("subject", "origin")) == [
        ("Note 1", "mirrored"),
        ("only imported", "imported"),
        ("local", "local"),
        (f"Note {local.id + 1}", "mirrored"),
        ("imported", "local"),
        ("later", "local"),
    ]


def test_an_adopted_note_is_copied_only_if_its_text_was_written_here(mind):
    rows = [note(1, body="stale"), note(2), note(3, date_created=None)]
    load(json.dumps(rows))
    update_note(Author("ops", Door.SITE), FleetNote.objects.get(id=2), {"body": "corrected"})
    mind.hold(note(1), note(2), note(3))
    sync(dry_run=True)
    sync()
    assert [copy.body for copy in FleetNote.objects.filter(origin="local")] == ["corrected"]


def test_a_mirrored_note_is_read_only_while_there_is_an_upstream(mind, writer, settings):
    mind.hold(note(1))
    sync()
    for refused in (
        writer.patch("/api/notes/1/", {}, "application/json"),
        writer.delete("/api/notes/1/"),
    ):
        assert (refused.status_code, "The Mind" in refused.json()["detail"]) == (403, True)
    settings.MIND_API_URL = ""
    assert writer.patch("/api/notes/1/", {"body": "x"}, "application/json").status_code == 200


def test_answers_say_how_current_the_mirror_is(mind, api):
    def coverage():
        found = api.get("/api/notes/search/?q=text").json()["coverage"]
        return found["status"], [p["reason"] for p in found["problems"]], bool(found["synced_at"])

    assert coverage() == ("partial", ["never_synced"], False)
    sync()
    assert coverage() == ("complete", [], True)
    assert "X-Synced-At" in api.get("/items/fleet_notes")
    assert "synced with The Mind" in api.get("/?q=text").text
    SyncRun.objects.update(started_at=F("started_at") - timedelta(hours=1))
    assert coverage() == ("complete", ["stale_mirror"], True)


def test_one_sync_runs_at_a_time_and_a_killed_one_loses_nothing(mind, hldsearch):
    hldsearch.environment |= {"MIND_API_URL": mind.server.url, "MIND_API_TOKEN": TOKEN}
    mind.limit_cap = 10
    mind.hold(*map(note, range(1, 41)))
    assert "40 created" in hldsearch.run("sync").stdout
    del mind.rows[1]
    mind.hold(*(note(n, body="edited") for n in range(2, 41)))
    stuck = threading.Event()

    def hang_on_a_later_page(request):
        if "_gt" in request.parameters.get("filter", ""):
            stuck.set()
            mind.server.closing.wait()

    mind.before_each_request = hang_on_a_later_page
    doomed = hldsearch.start("sync", "--full")
    wait_until(stuck.is_set)
    assert "already running" in hldsearch.run("sync", status=2).stderr
    doomed.kill()
    doomed.wait()
    assert len(json.loads(hldsearch.run("notes", "export").stdout)) == 40

    mind.before_each_request = lambda request: None
    hldsearch.run("sync")
    assert json.loads(hldsearch.run("notes", "export").stdout) == list(mind.rows.values())


def test_serve_keeps_the_mirror_in_step_and_outlives_its_upstream(mind, hldsearch):
    mind.hold(note(1))
    upstream_settings = {"MIND_API_URL": mind.server.url, "MIND_API_TOKEN": TOKEN}
    server = hldsearch.serve("--public-read", MIND_SYNC_SECONDS="1", **upstream_settings)

    def served():
        return server.http.get("/items/fleet_notes").json()["data"]

    wait_until(lambda: served() == [note(1)])
    mind.server.replies(Reply("Down"))
    wait_until(lambda: "not JSON" in hldsearch.log.read_text())
    assert served() == [note(1)]
    mind.patch(1, body="edited")
    mind.server.replies(mind)
    wait_until(lambda: served() == [mind.rows[1]])
    assert TOKEN not in hldsearch.log.read_text()
