"""Each kind of warm request stays within its SQL statements and child processes."""

import subprocess
from ipaddress import ip_network
from pathlib import Path

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.db import OperationalError
from django.db.backends.utils import CursorWrapper
from django.test import Client

from searchapp.access.collections import as_collection
from searchapp.models import FleetNote, SourceCollection
from searchapp.models.note import WRITE_OWN
from searchapp.sources.index import freshness
from tests.support.index import index
from tests.support.process import wait_until
from tests.support.repositories import Checkout

pytestmark = pytest.mark.both_databases

SEARCH = "/api/sources/search/?q=failover"
PAGE = "/sources/runbooks/db/0.md"
READ = "/api/sources/read/?collection=runbooks&path=db/0.md&line=3"


@pytest.fixture
def cost(runbooks, api, hasty, monkeypatch):
    """Give the statements and the programs of a request, on whichever thread they run."""
    files = {f"db/{n}.md": f"# Step {n}\n\nStart the failover of db-{n}.\n" for n in range(30)}
    Checkout(runbooks.root).commit(files)
    collection = as_collection(SourceCollection.objects.get())
    index(collection)
    freshness.keep([collection])
    wait_until(lambda: any(not s.unsure for s in freshness.snapshots_for_exact([collection])))
    # Git's table of ages is read in the background.
    wait_until(lambda: b"<time" in api.get("/?q=failover").content)
    statements, programs = [], []
    execute, start = CursorWrapper.execute, subprocess.Popen.__init__

    def counted_execute(cursor, sql, *arguments):
        # PostgreSQL alone needs this, to tell which writes of notes have been committed.
        if "txid_current_snapshot" not in sql:
            statements.append(sql)
        return execute(cursor, sql, *arguments)

    def counted_start(process, command, *arguments, **options):
        programs.append(Path(command[0]).name)
        start(process, command, *arguments, **options)

    monkeypatch.setattr(CursorWrapper, "execute", counted_execute)
    monkeypatch.setattr(subprocess.Popen, "__init__", counted_start)

    def cost(url, client=api):
        client.get(url)
        statements.clear()
        programs.clear()
        assert b"failover" in client.get(url).content
        return list(statements), list(programs)

    return cost


def test_each_kind_of_warm_request_is_cheap(cost):
    for url, most_statements, most_processes in [
        (SEARCH, 3, 1),
        (f"{SEARCH}&mode=ranked", 4, 0),
        ("/?q=failover", 4, 0),
        ("/?q=failover&mode=exact", 5, 3),
        (PAGE, 3, 0),
        (READ, 3, 0),
        ("/alert/?name=Step+7", 8, 0),
    ]:
        statements, programs = cost(url)
        assert len(statements) <= most_statements, (url, statements)
        assert len(programs) <= most_processes, (url, programs)


def test_a_signed_in_person_with_notes_and_restrictions(cost, client, alice, tmp_path, settings):
    settings.MIND_API_URL, settings.HLD_PROXY_USER_HEADER = "http://127.0.0.1:9", "HTTP_X_USER"
    settings.HLD_TRUSTED_PROXIES = [ip_network("127.0.0.1")]
    client.force_login(alice)
    for number in range(3):
        FleetNote.objects.create(subject=f"Failover {number}", tags=["db"], status="published")
    for name in ("dba", "security"):
        SourceCollection.objects.create(name=name, root=str(tmp_path / name), restricted=True)
    exact = "/?mode=exact&q=failover"
    # Where no note matches, those that nearly do are read for a suggestion.
    for url, most in [("/?q=failover", 6), (exact, 5), (f"{exact}+of", 7), (PAGE, 4)]:
        statements, _ = cost(url, client)
        assert len(statements) <= most, (url, statements)
    through_a_proxy = Client(headers={"X-User": "dana"})
    assert len(cost("/?q=failover", through_a_proxy)[0]) <= 6
    assert b"New note" in through_a_proxy.get("/").content
    User.objects.get(username="dana").user_permissions.clear()
    assert b"New note" not in through_a_proxy.get("/").content
    assert (
        FleetNote.objects.last().get_absolute_url() in client.get("/?q=failover").content.decode()
    )


@pytest.mark.parametrize("codename", ["add_fleetnote", WRITE_OWN])
def test_a_revoked_right_is_gone_from_the_next_page(runbooks, client, codename):
    runbooks.write({"a.md": "the failover of db-7"})
    user, group = User.objects.create_user("bob"), Group.objects.create(name="dba")
    SourceCollection.objects.get().groups.add(group)
    permission = Permission.objects.get(codename=codename)
    client.force_login(user)

    def shown():
        page = client.get("/?q=failover&mode=exact").content
        return b"db-7" in page, b"New note" in page

    user.user_permissions.clear()
    group.permissions.add(permission)
    user.groups.set([group])
    assert shown() == (True, True)
    user.groups.clear()
    assert shown() == (False, False)
    user.user_permissions.add(permission)
    assert shown() == (False, True)
    for change in ({"is_active": False}, {"is_active": True, "password": "another"}):
        User.objects.filter(pk=user.pk).update(**change)
        assert shown() == (False, False)


@pytest.mark.parametrize("glob", ["", "db/"])
def test_counting_by_the_index_gives_the_hits_that_paging_does(runbooks, api, hasty, glob):
    # The third has the words of the synonym "roll back", but apart.
    texts = ["please undo it", "we roll back", "roll the dice back", "please wait"]
    files = {f"{'db' if n % 3 else 'web'}/{n}.md": texts[n % 4] for n in range(160)}
    runbooks.write(files)
    collection = as_collection(SourceCollection.objects.get())
    index(collection)
    freshness.keep([collection])
    asked = {"q": "undo wait", "mode": "ranked", "glob": [glob] if glob else []}
    every = api.get("/api/sources/search/", asked | {"limit": 1000}).json()["results"]
    counted = api.get("/api/sources/search/", asked | {"limit": 2, "count": "true"}).json()
    wanted = [path for path, text in files.items() if path.startswith(glob) and text != texts[2]]
    assert counted["count"] == len(every) == len(wanted)


@pytest.mark.parametrize("mode", ["exact", "ranked"])
def test_a_fault_in_notes_leaves_the_hits_in_sources(runbooks, api, monkeypatch, tmp_path, mode):
    runbooks.write({"a.md": "failover"})
    SourceCollection.objects.create(name="dba", root=str(tmp_path / "dba"), restricted=True)
    execute = CursorWrapper.execute

    def failing(cursor, sql, *arguments):
        if "searchapp_fleetnote" in sql or "searchapp_reference" in sql:
            raise OperationalError("The table is damaged.")
        return execute(cursor, sql, *arguments)

    monkeypatch.setattr(CursorWrapper, "execute", failing)
    answer = api.get("/api/search/", {"q": "failover", "mode": mode}).json()
    assert [hit["source_path"] for hit in answer["sources"]["results"]] == ["a.md"]
    assert [p["reason"] for p in answer["sources"]["coverage"]["problems"]] == ["notes_not_counted"]
    assert answer["notes"]["coverage"]["status"] == "unavailable"
    page = api.get("/", {"q": "failover", "mode": mode}).content.decode()
    assert "runbooks/a.md" in page
    assert "could not be counted" in page
