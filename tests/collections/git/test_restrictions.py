"""A restriction on a repository holds in every copy of it."""

import shutil
import subprocess

import pytest
from django.core.management import call_command
from django.db.models.signals import post_save

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import as_collections, collections_for
from searchapp.access.nesting import Nesting
from searchapp.management.checks import check_shared_roots, check_sources
from searchapp.models import SourceCollection
from searchapp.operations.registering import add_collection
from searchapp.runtime.errors import InvalidInput
from searchapp.sources.index import freshness
from tests.collections.git.conftest import found, search
from tests.support.index import index
from tests.support.process import wait_until
from tests.support.repositories import Checkout


@pytest.fixture(autouse=True)
def _files(origin, db):
    origin.commit({"a.md": "key of the shed"})
    origin.commit({"hr/pay/b.md": "key of the safe"})


@pytest.fixture
def checkout(origin, tmp_path):
    """Nothing but its history says where it is from."""
    origin.git("clone", "--origin=other", origin.url, path := tmp_path / "srv/copy")
    return path


@pytest.mark.parametrize(
    ("restricted", "root", "shown"),
    [
        ("", "copy", []),
        ("", "copy/hr", []),
        ("", "", []),
        ("hr", "copy", ["a.md"]),
        ("hr", "", ["copy/a.md"]),
        ("hr/pay", "copy/hr", []),
    ],
)
def test_it_holds_in_a_checkout(api, origin, checkout, restricted, root, shown):
    add_collection("open", str(checkout.parent / root))
    assert any(path.endswith("b.md") for path in found(api, "key"))
    add_collection("ops", origin.url, folder=restricted, groups=["hr"])
    assert found(api, "key") == shown
    assert "safe" not in str(search(api, "key", mode="ranked"))
    assert api.get("/api/sources/files/?skipped=true").text.count("pay") == 0
    path = (checkout / "hr/pay/b.md").relative_to(checkout.parent / root)
    assert api.get(f"/sources/open/{path}").status_code == 404


def test_it_holds_in_a_shallow_checkout_and_under_another_url(api, origin, checkout, tmp_path):
    origin.git("clone", "--depth=1", origin.url, tmp_path / "shallow")
    add_collection("ops", origin.url, groups=["hr"])
    add_collection("shallow", str(tmp_path / "shallow"))
    add_collection("mirror", checkout.as_uri())
    assert found(api, "key") == []
    assert (len(list(check_shared_roots())), list(check_sources())) == (2, [])


def test_a_restricted_checkout_wins_over_the_url(api, origin, checkout):
    add_collection("hr", str(checkout / "hr"), groups=["hr"])
    add_collection("ops", origin.url)
    assert found(api, "key") == ["a.md"]


def test_another_repository_and_a_part_opened_on_purpose_stay_open(api, origin, tmp_path):
    Checkout(tmp_path / "other").commit({"c.md": "key"})
    add_collection("ops", origin.url, groups=["hr"])
    add_collection("other", str(tmp_path / "other"))
    add_collection("part", origin.url, folder="hr/pay")
    assert found(api, "key") == ["c.md", "b.md"]


def test_it_holds_without_the_clone_and_for_an_older_row(api, origin, checkout, settings):
    root_commit = add_collection("ops", origin.url, groups=["hr"]).root_commit
    add_collection("open", str(checkout))
    SourceCollection.objects.update(root_commit="")
    assert found(api, "key") == []
    SourceCollection.objects.filter(name="ops").update(root_commit=root_commit)
    shutil.rmtree(settings.HLD_DATA_DIR / "clones")
    assert found(api, "key") == []


def test_a_checkout_made_under_a_running_index_never_shows(api, origin, folder, hasty):
    add_collection("ops", origin.url, groups=["hr"])
    add_collection("open", str(folder.write({"c.md": "key"}).root))
    index(*(collections := collections_for(OPERATOR)))
    freshness.keep(collections)
    wait_until(lambda: search(api, "key")["coverage"]["strategy"] == "index")
    origin.git("clone", origin.url, folder.root / "copy")
    assert found(api, "key") == ["c.md"]
    assert "safe" not in str(search(api, "key", mode="ranked"))


def test_knowing_a_checkout_starts_no_process_twice(origin, checkout, monkeypatch):
    stored = [add_collection("ops", origin.url, groups=["hr"]), add_collection("x", str(checkout))]
    as_collections(Nesting(stored))
    monkeypatch.setattr(subprocess, "Popen", None)
    assert as_collections(Nesting(stored))[1].withheld == {b""}


def test_the_command_adds_a_collection_that_is_never_open(api, alice, origin, capsys):
    def note(instance, **_):
        saved.append(instance.restricted)

    saved = []
    post_save.connect(note, SourceCollection)
    alice.groups.create(name="dba")
    call_command("collection", "add", "ops", origin.url, "--group=dba", "--group=new")
    assert saved == [True]
    assert capsys.readouterr().err == "The group new has no members yet.\n"
    assert found(api, "safe") == ["hr/pay/b.md"]
    alice.groups.clear()
    assert found(api, "safe") == []


def test_an_empty_group_name_adds_nothing(origin):
    with pytest.raises(InvalidInput, match="1 to 150"):
        add_collection("ops", origin.url, groups=[""])
    assert not SourceCollection.objects.exists()
