"""A restricted collection inside the folder of an open one."""

import pytest
from django.contrib.auth.models import Group
from django.test import Client

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import collections_for
from searchapp.management.checks import check_shared_roots
from searchapp.models import SourceCollection
from searchapp.sources.index import freshness
from tests.support.index import index
from tests.support.process import wait_until

LISTS = [
    "/api/sources/search/?q=key&count=true",
    "/api/sources/search/?q=k.y&mode=regex",
    "/api/sources/search/?q=key&mode=ranked",
    "/api/sources/search/?q=hunterr2&mode=ranked",
    "/api/sources/search/?q=key&glob=team/**",
    "/api/sources/files/",
    "/api/sources/files/?skipped=true",
    "/sources/runbooks/team/",
]
READS = [
    "/api/sources/read/?collection=runbooks&path=team/vault/{}",
    "/sources/runbooks/team/vault/{}",
    "/sources/runbooks/team/vault/{}?cite=1-1",
]


def restrict(root, **options):
    inner = SourceCollection.objects.create(name="inner", root=str(root), **options)
    inner.groups.add(Group.objects.create(name="dba"))
    return inner


@pytest.fixture(autouse=True)
def _files(runbooks, hasty, settings, tmp_path):
    settings.HLD_DATA_DIR = tmp_path / "data"
    settings.HLD_DATA_DIR.mkdir()
    secrets = {"team/vault/a.md": "key hunter2", "team/vault/b.png": b"\x89PNG\r\n"}
    runbooks.write({"team/vaulted.md": "key of the shed", **secrets})


def assert_nothing_shows(api):
    for url in LISTS:
        shown = api.get(url).text.replace("vaulted", "")
        assert "vault" not in shown, url
        assert "hunter2" not in shown, url
    assert api.get(LISTS[0]).json()["count"] == 1
    assert api.get("/sources/runbooks/team/vault/").status_code == 404
    for url in READS:
        there, absent = (api.get(url.format(name)) for name in ("a.md", "z.md"))
        assert there.status_code == absent.status_code >= 400
        assert there.text.replace("a.md", "z.md") == absent.text


def keep_indexed(api):
    collections = collections_for(OPERATOR)
    index(*collections)
    freshness.keep(collections)
    wait_until(lambda: api.get(LISTS[0]).json()["coverage"]["strategy"] == "index")


@pytest.mark.both_engines
def test_the_restriction_wins_from_the_next_request_on(api, runbooks):
    keep_indexed(api)
    assert "hunter2" in api.get(LISTS[0]).text
    inner = restrict(runbooks.root / "team/vault")
    assert_nothing_shows(api)
    keep_indexed(api)
    runbooks.write({"team/vault/new.md": "key"})
    assert_nothing_shows(api)
    inner.delete()
    assert api.get(LISTS[0]).json()["count"] == 3


def test_it_wins_through_a_symlinked_root(api, runbooks, tmp_path):
    (tmp_path / "current").symlink_to(runbooks.root / "team/vault")
    restrict(tmp_path / "current")
    assert_nothing_shows(api)


def test_an_old_citation_holds_only_for_members(api, alice, runbooks):
    claim = {"citation": runbooks.read("team/vault/a.md").citation, "quote": "hunter2"}

    def state():
        answer = api.post("/api/citations/verify/", {"citations": [claim]}, "application/json")
        return answer.json()["results"][0]["state"]

    inner = restrict(runbooks.root / "team/vault")
    assert state() == "gone"
    alice.groups.set(inner.groups.all())
    assert state() == "unchanged"
    hits = api.get("/api/sources/search/?q=hunter2").json()["results"]
    assert [(hit["collection"], hit["source_path"]) for hit in hits] == [("inner", "a.md")]


def test_an_open_twin_shows_nothing_whatever_it_excludes(runbooks, settings):
    settings.HLD_PUBLIC_READ = True
    restrict(runbooks.root)
    assert Client().get(LISTS[0]).json()["count"] == 0
    assert "it has no Sources" in next(check_shared_roots()).msg
    SourceCollection.objects.filter(name="runbooks").update(exclude="vault/")
    assert Client().get(LISTS[0]).json()["count"] == 0
