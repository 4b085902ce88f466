"""What history tells the reader, for a clone and for a folder that is a checkout."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from searchapp.access.collections import as_collection
from searchapp.collections.git import revisions
from searchapp.collections.git.codeowners import owners_of
from searchapp.collections.git.remotes import edit_url
from searchapp.collections.git.repository import origin_of
from searchapp.markup.front_matter import front_matter
from searchapp.models import SourceCollection
from searchapp.operations.registering import add_collection
from tests.collections.git.conftest import pull
from tests.mcp.test_tools import post
from tests.pages.conftest import texts
from tests.support.process import wait_until
from tests.support.repositories import Checkout

PAGE = "# Failover\n\nStop the writer.\nPromote the replica.\nMove the address.\n"


def about(api, path):
    return api.get("/api/sources/read/", {"collection": "ops", "path": path, "about": True}).json()


def page(api, url):
    return LexborHTMLParser(api.get(url).text)


def age(api, text):
    shown = page(api, f"/?q={text}&mode=exact").css_first(".age time")
    return shown and shown.attrs["datetime"]


def test_a_read_tells_about_its_source_only_when_asked(api, origin, publish):
    files = {"docs/db/a b.md": PAGE, ".github/CODEOWNERS": "* @all\n/docs/db/ @dba @sre"}
    revision = origin.commit(files, "Describe <failover>", by="Zoë", at="2020-01-02T03:04:05+01:00")
    origin.commit(
        {"docs/index.md": "x\nSee [it](db/a%20b.md#top).", "docs/other.md": "[no](a%20b.md)"}
    )
    publish("docs")
    told = about(api, "db/a b.md")
    assert told["last_changed"] == {
        "at": "2020-01-02T02:04:05Z",
        "by": "Zoë",
        "revision": revision,
        "subject": "Describe <failover>",
    }
    assert (told["owner"], told["edit_url"], told["review_by"]) == ("@dba, @sre", None, None)
    assert [(x["source_path"], x["line_number"]) for x in told["linked_from"]] == [("index.md", 2)]
    by_mcp = post(api, "read_source", {"source_path": "db/a b.md", "about": True})
    assert by_mcp.json()["result"]["structuredContent"] == told
    assert "owner" not in api.get("/api/sources/read/?collection=ops&path=index.md").json()
    assert "by Zoë: Describe <failover>" in page(api, "/sources/ops/db/a%20b.md").text()


def test_links_to_a_source_that_is_named_like_a_common_word(api, origin, publish):
    links = {"b.md": "[a]: c++.md", "c.html": '<a href="c%2B%2B.html">', "d.md": "[a](c++.sh)"}
    origin.commit({"c++.md": "c++\n" * 200, **links})
    publish()
    assert [x["source_path"] for x in about(api, "c++.md")["linked_from"]] == ["b.md", "c.html"]


def test_the_viewer_names_the_owner_and_an_overdue_review(api, origin, publish):
    head = "---\nowner: Storage\nreview_by: {}-01-31\n---\n"
    origin.commit({"old.md": head.format(2020), "new.md": head.format(2999), "CODEOWNERS": "* @x"})
    publish()
    old = page(api, "/sources/ops/old.md")
    assert texts(old, ".about .loud") == ["Review overdue since 2020-01-31"]
    assert "Owner: Storage" in old.css_first(".about").text()
    assert not page(api, "/sources/ops/new.md").css(".about .loud")


def test_results_show_each_sources_age_also_across_a_merge(api, origin, publish):
    origin.commit({"a.md": "kept", "b.md": "second"}, at="2019-01-01T00:00:00Z")
    publish()
    assert wait_until(lambda: age(api, "kept")) == "2019-01-01T00:00:00Z"
    origin.git("checkout", "-b", "side")
    origin.commit({"a.md": "dropped"}, at="2022-01-01T00:00:00Z")
    origin.git("checkout", "main")
    origin.git("merge", "--strategy=ours", "side", at="2023-01-01T00:00:00Z")
    origin.commit({"b.md": "third"}, at="2024-01-01T00:00:00Z")
    publish()
    assert age(api, "third") != "2019-01-01T00:00:00Z"
    wait_until(lambda: age(api, "third") == "2024-01-01T00:00:00Z")
    assert age(api, "kept") == about(api, "a.md")["last_changed"]["at"] == "2019-01-01T00:00:00Z"


def ops():
    return as_collection(SourceCollection.objects.get())


@pytest.mark.parametrize("kind", ["clone", "checkout", "packed", "worktree"])
def test_a_warm_page_starts_no_process_and_shows_a_new_commit(
    api, origin, tmp_path, monkeypatch, kind
):
    origin.commit({"a.md": "# One", "b.md": "b", "c.sh": "true", "CODEOWNERS": "* @old"})
    origin.git("remote", "add", "origin", "git@github.com:a/b.git")
    if kind == "worktree":
        origin.git("worktree", "add", "--detach", tmp_path / "tree")
    root = tmp_path / "tree" if kind == "worktree" else origin.root
    add_collection("ops", origin.url if kind == "clone" else str(root))

    def facts(name="a.md"):
        return page(api, f"/sources/ops/{name}").css_first("article").text()

    for author, owner in (("Bob", "@dba"), ("Cleo", "@sre")):
        origin.commit({"a.md": f"# Of {author}", "CODEOWNERS": f"* {owner}"}, by=author)
        if kind == "clone":
            pull()
        elif kind == "packed":
            origin.git("pack-refs", "--all")
        elif kind == "worktree":
            origin.git("-C", root, "checkout", "--detach", "main")
        first, script = facts(), facts("c.sh")
        assert all(fact in first for fact in (f"by {author}", f"Of {author}", owner))
        assert revisions.prepare_revision(ops()).is_ready.wait(20)
        with monkeypatch.context() as patched:
            patched.setattr(subprocess, "Popen", None)
            patched.setattr("searchapp.markup.rendering.sandbox._idle_or_new_child", None)
            assert (facts(), facts("c.sh")) == (first, script)
            assert about(api, "b.md")["last_changed"]["by"] == "Ada"


def test_a_new_mailmap_renames_the_authors_of_earlier_commits(api, origin, publish):
    origin.commit({"docs/a.md": "x"})
    email = origin.git("log", "--format=%ae").strip()
    for files, name in (({}, "Ada"), ({".mailmap": f"Lovelace <{email}>"}, "Lovelace")):
        origin.commit(files)
        publish("docs")
        assert revisions.prepare_revision(ops()).is_ready.wait(20)
        assert about(api, "a.md")["last_changed"]["by"] == name


def test_a_collection_knows_its_remote_and_its_folder_there(origin, publish):
    origin.commit({"docs/a.md": "x"})
    publish("docs")
    for url in ("https://github.com/a/b", "https://github.com/a/renamed"):
        origin.git("config", "remote.origin.url", url.replace("//", "//ops:hunter2@"))
        assert origin_of(ops()) == (origin.url if ops().clone else url, "main", b"docs/")


def test_a_shallow_checkout_names_no_change_that_it_cannot_know(api, origin, tmp_path):
    origin.commit({"old.md": "kept"})
    origin.commit(by="Bob")
    origin.commit({"new.md": "added"}, by="Cleo")
    origin.git("clone", "--depth=2", origin.url, tmp_path / "shallow")
    add_collection("ops", str(tmp_path / "shallow"))
    assert about(api, "new.md")["last_changed"]["by"] == "Cleo"
    assert wait_until(lambda: age(api, "added"))
    assert about(api, "old.md")["last_changed"] is age(api, "kept") is None


def test_what_git_does_not_have_goes_by_the_files_time(api, origin, folder):
    origin.commit({"edited.md": "one\n", "crlf.md": "one\n"})
    origin.write({"edited.md": "edited\n", "new.md": "untracked", "crlf.md": "one\r\n"})
    for name in ("edited.md", "new.md"):
        os.utime(origin.root / name, (0, 86_400))
    add_collection("ops", str(origin.root))
    by_time = {"at": "1970-01-02T00:00:00Z", "by": None, "revision": None, "subject": None}
    assert (
        about(api, "edited.md")["last_changed"] == about(api, "new.md")["last_changed"] == by_time
    )
    assert about(api, "crlf.md")["last_changed"]["by"] == "Ada"
    assert wait_until(lambda: age(api, "edited")) == by_time["at"]

    SourceCollection.objects.update(
        root=folder.write({"a.md": "x", "CODEOWNERS": "*.md @docs"}).root
    )
    assert (about(api, "a.md")["last_changed"]["by"], about(api, "a.md")["owner"]) == (
        None,
        "@docs",
    )
    assert "History" not in texts(page(api, "/sources/ops/a.md"), ".views a")


def test_a_checkout_inside_the_root_has_its_own_history_and_link(api, folder):
    inner = Checkout(folder.root / "team")
    inner.commit({"d/a #1.md": "x"}, by="Grace")
    inner.git("remote", "add", "origin", "https://ops:hunter2@gitlab.example.org/a/b.git")
    add_collection("ops", str(folder.root))
    told = about(api, "team/d/a #1.md")
    assert told["last_changed"]["by"] == "Grace"
    assert told["edit_url"] == "https://gitlab.example.org/a/b/-/edit/main/d/a%20%231.md"


def test_the_history_has_diffs_and_goes_back_through_a_rename(api, origin, publish):
    origin.commit({"old.md": PAGE}, "Write it")
    origin.commit({"old.md": None, "a.md": PAGE.replace("Stop", "<b>Fence")}, "Rename it")
    for n in range(10):
        origin.commit({"a.md": PAGE + "more\n" * n * 70}, f"Add {n}")
    publish()
    newest = page(api, "/sources/ops/a.md?view=history")
    assert texts(newest, ".revision q") == [f"Add {n}" for n in range(9, -1, -1)]
    whole = page(api, "/sources/ops/a.md" + newest.css_first(".revision a").attributes["href"])
    assert texts(whole, "ins") == ["more"] * 70
    older = page(api, "/sources/ops/a.md" + newest.css_first("[rel=next]").attributes["href"])
    assert texts(older, ".revision q") == ["Rename it", "Write it"]
    assert texts(older, "del") + texts(older, "ins")[:1] == [
        "Stop the writer.",
        "<b>Fence the writer.",
    ]
    assert api.get("/sources/ops/old.md?view=history").url == "/sources/ops/a.md?view=history"


@pytest.mark.parametrize("hidden", ["outside.md", "docs/.hidden.md", "docs/node_modules/a.md"])
def test_the_history_ends_where_the_file_came_from_out_of_sight(api, origin, publish, hidden):
    origin.commit({hidden: PAGE + "hunter2\n"}, "Secret subject")
    origin.commit({hidden: None, "docs/a.md": PAGE}, "Publish it")
    publish("docs")
    shown = page(api, "/sources/ops/a.md?view=history")
    assert texts(shown, ".revision q") == ["Publish it"]
    assert "hunter2" not in shown.html


def test_the_history_can_be_switched_off(api, origin, publish):
    origin.commit({"a.md": "hunter2"})
    origin.commit({"a.md": "public"})
    publish()
    SourceCollection.objects.update(use_history=False)
    assert "hunter2" not in api.get("/sources/ops/a.md?view=history").text
    assert list(about(api, "a.md")["last_changed"].values()) == [
        "2021-03-04T05:06:07Z",
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("url", "forge", "link"),
    [
        ("git@github.com:a/b.git", "", "https://github.com/a/b/edit/v/1/x.md"),
        ("ssh://git@gitlab.com:2222/a/s/b.git", "", "https://gitlab.com/a/s/b/-/edit/v/1/x.md"),
        ("https://codeberg.org/a/b/", "", "https://codeberg.org/a/b/_edit/v/1/x.md"),
        ("https://git.example:3000/a/b", "gitea", "https://git.example:3000/a/b/_edit/v/1/x.md"),
        ("https://git.example/a/b", "", None),
        ("/srv/github/b.git", "github", None),
        ("javascript://github.com/%0Aalert(1)", "", None),
    ],
)
def test_links_to_edit(url, forge, link):
    assert edit_url(url, "v/1", b"x.md", forge) == link


@pytest.mark.parametrize(
    ("project", "path", "link"),
    [
        ("github.com/a/b", b"db/Disk full.md", "github.com/a/b/wiki/Disk-full/_edit"),
        ("gitlab.com/a/b", b"db/Disk-full.md", "gitlab.com/a/b/-/wikis/db/Disk-full/edit"),
        ("gitlab.com/a", b"home.adoc", "gitlab.com/groups/a/-/wikis/home/edit"),
        ("gitea.com/a/b", b"99%25 up.-.md", "gitea.com/a/b/wiki/99%25+up.-?action=_edit"),
        ("gitea.com/a/b", b"db/Home.md", None),
        ("gitlab.com/a/b", b"uploads/manual.pdf", None),
    ],
)
def test_a_wiki_is_edited_by_page(project, path, link):
    assert edit_url(f"https://{project}.wiki.git", "main", path) == (link and f"https://{link}")


@pytest.mark.parametrize(
    ("text", "owner", "review_by"),
    [
        ("---\nOwners: [dba, sre]\nreview-by: 2020-01-31T10:00:00Z\n---", "dba, sre", "2020-01-31"),
        ("+++\nowner = 'dba'\nreviewDate = 2020-01-31\n+++", "dba", "2020-01-31"),
        ("---\ntitle: Disk: full\nowner: @dba\nnext_review: soon\n---", "@dba", None),
        ("---\nlast_reviewed_on: 2020-01-01\nreview_in: 2 weeks\nowner:\n---", None, "2020-01-15"),
        ("---\nowner: {a: b}\nreview_by: 2020-13-45\n---", None, None),
        ("---\nowner: never closed", None, None),
        pytest.param(f"+++\nowner = 'dba'\nid = 0x{'f' * 4_000}\n+++", "dba", None, id="huge"),
        ("text\n---\nowner: dba\n---", None, None),
    ],
)
def test_front_matter(text, owner, review_by):
    read, _ = front_matter(text.split("\n"))
    assert (read.owner, read.review_by) == (owner, review_by)


ODD_LINES = st.lists(st.text("owner: =[]{}&*!\\\"'#-/@^?\0", max_size=12), max_size=4)


@given(st.sampled_from(["---", "+++"]), ODD_LINES)
def test_odd_front_matter_gives_a_text_or_nothing(fence, lines):
    assert isinstance(front_matter([fence, *lines, fence])[0].owner, str | None)


@pytest.mark.parametrize(
    ("rules", "owners"),
    [
        ("* @all\n*.md @docs # why", ["@docs"]),
        ("docs @dir\n/db/ @not", ["@dir"]),
        ("* @all\ndocs/* @direct", ["@all"]),
        ("* @all\n/docs/db/", []),
        ("a\\ b.md @space", ["@space"]),
        ("* @all\n^[Docs][2] @writers\n*.md\n[Other]\n*.sh @sh", ["@all", "@writers"]),
    ],
)
def test_code_owners(rules, owners):
    assert owners_of("docs/db/a b.md", rules.split("\n")) == owners


@pytest.mark.parametrize(
    ("forge", "rules", "owners"),
    [
        ("gitlab", "* @all\ndb/*.md @anywhere", ["@anywhere"]),
        ("gitlab", "* @all\n/docs @file\n/db/ @top\n/docs/** @direct", ["@all"]),
        ("gitlab", "db/ @dba # or ask @ada", ["@dba", "@ada"]),
        ("gitlab", "* @all\n[Docs] @writers\n!/docs/db/\n*.md", ["@all"]),
        ("gitea", ".*\\\\.md @docs\ndocs/(db|web)/.* @org/dba # why", ["@docs", "@org/dba"]),
        ("gitea", "!web/.* @rest\n!docs/.* @not\ndocs @part\n( @bad", ["@rest"]),
        ("gitea", "/docs/db/a\\ b.md ada\n((.*)*)*((.*)*)*x @slow", ["ada"]),
    ],
)
def test_code_owners_as_each_forge_reads_them(forge, rules, owners):
    assert owners_of("docs/db/a b.md", rules.split("\n"), forge) == owners


def test_the_forge_decides_which_file_names_the_owners(api, origin, publish):
    rules = {".github": "* @hub", ".gitlab": "* @lab", ".gitea": ".* @tea"}
    origin.commit({"a.md": "x", **{f"{place}/CODEOWNERS": rule for place, rule in rules.items()}})
    publish()
    for forge, owner in {"": "@hub", "gitlab": "@lab", "gitea": "@tea"}.items():
        SourceCollection.objects.update(forge=forge)
        assert about(api, "a.md")["owner"] == owner


@given(ODD_LINES, st.sampled_from(["gitlab", "gitea"]))
def test_no_odd_line_hides_a_later_owner(lines, forge):
    assert "@last" in owners_of("d/a.md", [*lines, "[Last]", "/d/a.md @last"], forge)


@given(ODD_LINES)
def test_the_last_rule_wins_whatever_stands_before_it(lines):
    assert "@last" in owners_of("d/a.md", [*lines, "/d/a.md @last"])
