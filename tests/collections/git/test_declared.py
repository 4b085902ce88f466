"""HLD_COLLECTIONS."""

import pytest
from django.contrib.auth.models import Group

from searchapp.collections import pulls
from searchapp.management.checks import check_declared
from searchapp.models import SourceCollection
from searchapp.operations.registering import add_collection, apply_declared
from searchapp.runtime.errors import InvalidInput
from tests.collections.git.conftest import found
from tests.support.process import wait_until

pytestmark = pytest.mark.both_databases

FILE = """\
collections:
  ops:
    url: URL
    site_url: https://ops.example.com
  vault:
    url: URL
    folder: vault
    groups:
      - sec-admins
open: [ops]"""


@pytest.fixture
def declare(settings, origin, db):
    origin.commit({"a.md": "needle", "vault/b.md": "needle"})
    settings.HLD_COLLECTIONS = "collections.yaml"

    def declare(text=FILE, encoding="utf-8", apply=apply_declared):
        file = settings.HLD_DATA_DIR / "collections.yaml"
        file.write_text(text.replace("URL", origin.url), encoding)
        return list(apply())

    return declare


def readers():
    return {
        stored.name: sorted(map(str, stored.groups.all())) if stored.restricted else "open"
        for stored in SourceCollection.objects.all()
    }


AS_DECLARED = {"ops": "open", "vault": ["sec-admins"]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_adds_collections_once(declare, api, encoding):
    assert declare(FILE.replace("\n", "\r\n"), encoding) == declare() == []
    assert readers() == AS_DECLARED
    assert not pulls.pull_now(SourceCollection.objects.get(name="ops")).error
    assert found(api, "needle") == ["a.md"]


def test_check_changes_nothing_and_names_the_mistake(declare, settings):
    assert declare(apply=check_declared) == []
    assert readers() == {}
    (error,) = declare(FILE.replace("folder", "fodler"), apply=check_declared)
    assert "vault: There is no key 'fodler'" in error.msg
    settings.HLD_COLLECTIONS = "absent.yaml"
    assert "No such file" in next(check_declared()).msg


GROUPS = "groups:\n      - sec-admins"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("groups", "group", "list of `groups`"),
        *((GROUPS, f"groups: {value}", "list of `groups`") for value in ("", "[]", "null", "~")),
        (GROUPS, "groups: ['']", "A group's name"),
        (GROUPS, "groups: [[a]]", "must be a text"),
        (GROUPS, "", "list of `groups`"),
        (GROUPS, f"{GROUPS}\n    groups: [all]", "Line 10 repeats 'groups'"),
        ("  vault:", "  ops:", "repeats 'ops'"),
        ("  vault:", "  a vault:", "cannot be a name"),
        ("[ops]", "[ops, vault]", "list of `groups`"),
        ("[ops]", "[ops, {a: b}]", "no collection"),
        ("folder: vault", "folder: ../x", "vault: folder: It must be"),
        ("folder: vault", "credential_variable: hunter2", "No such variable"),
        ("URL\n    folder", "https://me:hunter2@h/x\n    folder", "no password"),
        ("    folder", "\tfolder", "line 7"),
    ],
)
def test_a_mistake_applies_nothing(declare, old, new, cause):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        declare(FILE.replace(old, new))
    assert "hunter2" not in str(refusal.value)
    assert readers() == {}


def test_a_file_that_is_cut_anywhere_is_refused(declare):
    for whole in (FILE, FILE.replace("[ops]", "\n  - ops")):
        for length in range(len(whole)):
            with pytest.raises(InvalidInput):
                declare(whole[:length])
    assert readers() == {}


def test_an_entry_that_drops_its_groups_stays_restricted(declare):
    declare()
    (remark,) = declare(FILE.replace(GROUPS, "").replace("[ops]", "[ops, vault]"))
    assert "vault stays restricted to sec-admins" in remark
    assert readers() == AS_DECLARED
    declare(FILE.replace("sec-admins", "auditors"))
    assert readers()["vault"] == ["auditors"]


def test_what_the_admin_did_stays(declare, origin):
    add_collection("own", origin.url, branch="main")
    declare()
    SourceCollection.objects.filter(name="ops").update(restricted=True, description="Ours")
    SourceCollection.objects.get(name="vault").groups.set([Group.objects.create(name="few")])
    assert len(declare(FILE.replace("ops.example", "new.example"))) == 2
    assert readers() == {"ops": [], "own": "open", "vault": ["few"]}
    ops = SourceCollection.objects.get(name="ops")
    assert (ops.description, ops.site_url) == ("Ours", "https://new.example.com")
    ops.delete()
    declare()
    assert readers()["ops"] == []


def test_the_name_of_one_that_the_admin_restricted_gains_no_reader(declare, origin):
    add_collection("vault", origin.url, folder="vault", groups=["few"])
    add_collection("ops", origin.url, groups=["few"])
    assert len(declare()) == len(declare()) == 2
    assert readers() == {"ops": ["few"], "vault": ["few"]}


def test_the_admins_collection_is_not_replaced(declare, origin):
    add_collection("ops", origin.url, folder="vault")
    with pytest.raises(InvalidInput, match="in the admin first"):
        declare()


def test_a_restriction_is_not_moved_off_its_files(declare):
    declare()
    with pytest.raises(InvalidInput, match="in the admin first"):
        declare(FILE.replace("folder: vault", "folder: valut"))


def test_a_renamed_entry_gains_no_reader(declare):
    declare()
    renamed = FILE.replace("  vault:", "  safe:")
    opened = renamed.replace(GROUPS, "branch: main").replace("[ops]", "[ops, safe]")
    for wider in (opened, renamed.replace("sec-admins", "all")):
        with pytest.raises(InvalidInput, match="The restricted vault"):
            declare(wider)
    assert "vault is no longer in" in declare(renamed)[0]
    assert readers() == AS_DECLARED | {"safe": ["sec-admins"]}


@pytest.mark.once
def test_servers_start_together_while_the_remote_is_down(hldsearch, origin, tmp_path):
    origin.commit({"a.md": "needle", "vault/b.md": "needle"})
    file, later = tmp_path / "collections.yaml", tmp_path / "later"
    hldsearch.environment |= {"HLD_COLLECTIONS": str(file), "HLD_PULL_SECONDS": "1"}
    file.write_text(FILE.replace("groups", "group"))
    assert "`groups`" in hldsearch.run("serve", "--bind=127.0.0.1:0", status=2).stderr
    file.write_text(FILE.replace("URL", f"file://{later}"))
    other = hldsearch.start("serve", "--workers=1", "--bind=127.0.0.1:0")
    server = hldsearch.serve("--workers=1", "--public-read")
    assert "ops, vault" in server.banner
    assert b"ops, vault" in other.stdout.read1()
    origin.root.rename(later)
    hits = wait_until(lambda: server.http.get("/api/sources/search/?q=needle").json()["results"])
    assert [hit["source_path"] for hit in hits] == ["a.md"]
