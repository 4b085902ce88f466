import re

import pytest
from django.contrib.auth.models import Group, Permission
from django.test import Client

from searchapp.models import FleetNote, SourceCollection, Token

READS = [
    "/api/search/?q=x",
    "/api/sources/search/?q=x",
    "/api/sources/files/",
    "/api/sources/read/?collection=runbooks&path=a.md",
    "/api/collections/",
    "/api/notes/",
    "/api/notes/1/",
    "/api/notes/search/?q=x",
    "/items/fleet_notes",
    "/?q=x",
    "/web/",
    "/sources/runbooks/a.md",
    "/notes/1/",
    "/live/?q=x",
    "/live/?q=path:*",
    "/files/?skipped=true",
    "/sources/runbooks/",
    "/sources/runbooks/a.md?cite=1-1",
    "/sources/runbooks/a.md?view=rendered",
    "/verify/?citation=runbooks/a.md%23L1@0123456789ab",
    "/api/sources/search/?q=marsk+files&mode=ranked&count=true",
]
JSON = "application/json"


@pytest.fixture(autouse=True)
def _content(runbooks):
    runbooks.write({"a.md": "x marks the file"})
    FleetNote.objects.create(id=1, subject="x is published", status="published")
    FleetNote.objects.create(id=2, subject="x is a draft", tags=["secret"], status="draft")


@pytest.mark.parametrize("url", READS)
def test_reading_needs_a_session_or_a_valid_token(client, api, alice, url):
    refusal = 401 if url.startswith("/api/") else 403 if url.startswith("/items") else 302
    assert client.get(url).status_code == refusal
    assert api.get(url).status_code == 200
    Token.objects.revoke()
    assert api.get(url).status_code == 401
    client.force_login(alice)
    assert client.get(url).status_code == 200


@pytest.mark.parametrize("url", ["/healthz", "/login/", "/static/hldsearch/site.css"])
def test_a_few_routes_are_open(client, url):
    response = client.get(url)
    assert response.status_code == 200
    assert response.getvalue()


def test_a_token_dies_with_its_user(api, alice):
    alice.is_active = False
    alice.save()
    assert api.get("/api/collections/").status_code == 401


def test_a_token_is_stored_only_as_a_hash(alice):
    secret = Token(user=alice).issue()
    assert secret[10:] not in str(list(Token.objects.values()))


@pytest.mark.parametrize("url", READS)
def test_public_read_shows_no_draft(client, settings, url):
    settings.HLD_PUBLIC_READ = True
    response = client.get(url)
    assert response.status_code == 200
    assert "draft" not in response.text


def test_public_read_neither_opens_a_draft_nor_writes_nor_forgives_a_bad_token(client, settings):
    settings.HLD_PUBLIC_READ = True
    assert client.get("/notes/2/").status_code == client.get("/api/notes/2/").status_code == 404
    assert client.get("/items/fleet_notes?meta=*").json()["meta"]["total_count"] == 1
    assert client.post("/api/notes/", {"subject": "x"}, JSON).status_code == 401
    assert client.get("/api/notes/", headers={"Authorization": "Bearer no"}).status_code == 401


@pytest.mark.parametrize(
    ("method", "url"),
    [("post", ""), ("put", "1/"), ("patch", "1/"), ("delete", "1/")],
)
def test_writing_needs_a_write_token_or_the_permission(api, client, alice, method, url):
    def status(sender):
        return getattr(sender, method)(f"/api/notes/{url}", {"subject": "y"}, JSON).status_code

    client.force_login(alice)
    # As for a user who was there before the right to write one's own notes.
    alice.user_permissions.clear()
    assert status(api) == status(client) == 403
    alice.user_permissions.set(Permission.objects.filter(codename__endswith="_fleetnote"))
    assert status(api) == 403
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(alice)
    assert status(forged) == 403
    assert status(client) in (200, 201, 204)


@pytest.mark.parametrize(
    "url", [*READS, "/", "/api/search/?q=x&collection=runbooks", "/?q=x&collection=runbooks"]
)
def test_a_restricted_collection_looks_like_one_that_does_not_exist(api, url):
    SourceCollection.objects.get().groups.add(Group.objects.create(name="dba"))
    restricted = api.get(url)
    SourceCollection.objects.all().delete()
    absent = api.get(url)
    assert restricted.status_code == absent.status_code
    assert len({re.sub(r"\d+&nbsp;ms", "", each.text) for each in (restricted, absent)}) == 1


@pytest.mark.both_engines
def test_members_and_superusers_see_a_restricted_collection(api, alice, admin_client):
    groups = [Group.objects.create(name=name) for name in ("dba", "sre")]
    SourceCollection.objects.get().groups.set(groups)
    alice.groups.set(groups)
    for sender in (api, admin_client):
        assert sender.get("/api/sources/search/?q=x").json()["count"] == 1
