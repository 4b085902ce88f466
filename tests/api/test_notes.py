from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from searchapp.models import FleetNote
from searchapp.models.submission import Submission

pytestmark = pytest.mark.both_databases

JSON = "application/json"
KEY = "Idempotency-Key"


def test_a_note_is_created_read_changed_and_deleted(writer):
    sent = {"subject": "Disk", "body": " two\r\nlines ", "tags": ["a", "b"], "status": "published"}
    created = writer.post("/api/notes/", sent, JSON)
    note, url = created.json(), created["Location"]
    assert (created.status_code, note["id"], note["date_updated"]) == (201, 1_000_000_001, None)
    assert writer.get(url).json() == note | sent

    changed = writer.put(url, note | {"subject": "Memory"}, JSON).json()
    assert (changed["subject"], changed["body"]) == ("Memory", sent["body"])
    assert changed["date_updated"] >= changed["date_created"] == note["date_created"]
    assert writer.patch(url, {"tags": []}, JSON).json()["tags"] == []

    assert writer.delete(url).status_code == 204
    assert writer.get(url).status_code == 404


def test_an_idempotency_key_makes_one_note_for_each_user(writer, admin_client):
    def post(client, subject="one", key="k1"):
        return client.post("/api/notes/", {"subject": subject}, JSON, headers={KEY: key})

    first = post(writer)
    writer.patch(first["Location"], {"subject": "edited"}, JSON)
    again = post(writer)
    assert (again.status_code, again.json()) == (201, first.json())
    assert [r.get("Idempotent-Replayed") for r in (first, again)] == [None, "true"]
    assert (again["Location"], again["ETag"]) == (first["Location"], first["ETag"])
    assert post(writer, "other").status_code == 422
    assert KEY in post(writer, key="k" * 256).json()
    assert FleetNote.objects.count() == 1

    assert post(admin_client).json()["id"] != first.json()["id"]
    Submission.objects.update(at=timezone.now() - timedelta(hours=25))
    assert post(writer, "other").status_code == 201


def test_a_refused_request_does_not_use_up_its_key(writer):
    assert writer.post("/api/notes/", {}, JSON, headers={KEY: "k"}).status_code == 400
    assert writer.post("/api/notes/", {"subject": "x"}, JSON, headers={KEY: "k"}).status_code == 201


def test_twins_that_arrive_together_make_one_note(hldsearch):
    headers, server = hldsearch.bearer("--write") | {KEY: "k"}, hldsearch.serve("--workers=2")

    def post(_):
        return server.http.post("/api/notes/", json={"subject": "x"}, headers=headers)

    with ThreadPoolExecutor(8) as pool:
        answers = [(each.status_code, each.json()) for each in pool.map(post, range(8))]
    assert answers == [(201, answers[0][1])] * 8
    assert server.http.get("/api/notes/", headers=headers).json()["count"] == 1


def test_a_write_based_on_an_old_version_is_refused(writer):
    created = writer.post("/api/notes/", {"subject": "one"}, JSON)
    url, first = created["Location"], {"If-Match": created["ETag"]}
    second = {"If-Match": "W/" + writer.patch(url, {"subject": "two"}, JSON, headers=first)["ETag"]}
    assert writer.patch(url, {"subject": "lost"}, JSON, headers=first).status_code == 412
    assert writer.delete(url, headers=first).status_code == 412
    assert writer.delete(url, headers={"If-Match": "nonsense"}).status_code == 412
    assert writer.get(url).json()["subject"] == "two"
    assert writer.delete(url, headers=second).status_code == 204


def test_an_id_is_never_given_twice(writer):
    FleetNote.objects.create(id=7, subject="from upstream")
    writer.delete(writer.post("/api/notes/", {"subject": "first"}, JSON)["Location"])
    assert writer.post("/api/notes/", {"subject": "second"}, JSON).json()["id"] == 1_000_000_002


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "subject"),
        ({"subject": "a\0"}, "subject"),
        ({"subject": "a\ud800"}, "subject"),
        ({"subject": "a", "body": "é" * 600_000}, "body"),
        ({"subject": "a", "tags": "a"}, "tags"),
        ({"subject": "a", "tags": ["a,b"]}, "tags"),
        ({"subject": "a", "status": "done"}, "status"),
        ({"subject": "a", "title": "b"}, "title"),
        ([1], "non_field_errors"),
        ("{", "detail"),
        pytest.param("[" * 100_000, "detail", id="deep"),
    ],
)
def test_a_bad_note_is_refused_by_field(writer, body, named):
    response = writer.post("/api/notes/", body, JSON)
    assert (response.status_code, list(response.json())) == (400, [named])
    assert not FleetNote.objects.exists()


@pytest.mark.parametrize("key", ["9", "abc", "9" * 30, "-1", "%00"])
def test_a_missing_note_is_a_404(api, key):
    assert api.get(f"/api/notes/{key}/").status_code == 404


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", [1, 2, 3]),
        ("q=NGINX", [1, 2, 3]),
        ("q=reload+n", [1]),
        ("status=draft&status=archived", [2, 3]),
        ("tag=TLS", [1]),
        ("tag=tls&tag=nginx", []),
        ("ordering=-id", [3, 2, 1]),
        ("ordering=status,-id", [3, 2, 1]),
        ("ordering=-subject", [3, 1, 2]),
    ],
)
def test_the_list_filters_orders_and_pages(api, query, ids):
    FleetNote.objects.create(id=1, subject="Reload nginx", tags=["tls"], status="published")
    FleetNote.objects.create(id=2, subject="Other", body="see Nginx", tags=["mtls"])
    FleetNote.objects.create(id=3, tags=["nginx"], status="archived")
    found, url = [], f"/api/notes/?limit=2&{query}"
    while url:
        page = api.get(url).json()
        found, url = found + [note["id"] for note in page["results"]], page["next"]
        assert page["count"] == len(ids)
    assert found == ids


def test_a_list_of_large_notes_stops_at_the_size_limit(api):
    FleetNote.objects.bulk_create(FleetNote(body="x" * 1_000_000) for _ in range(3))
    response = api.get("/api/notes/")
    assert len(response.content) < 2_000_000
    assert api.get(response.json()["next"]).json()["results"][0]["id"] == 1_000_000_002
