"""A collection that follows the symlinks inside its root."""

import pytest

from tests.support.index import index


def link(folder, links):
    for name, target in links.items():
        (folder.root / name).unlink(missing_ok=True)
        (folder.root / name).symlink_to(target)


@pytest.fixture
def volume(indexed):
    """As Kubernetes mounts a ConfigMap."""
    indexed.options["follow_symlinks"] = True
    indexed.write({"..v1/a.md": "first needle", "..v1/d/b.md": "needle", "own.md": "needle"})
    link(indexed, {"..data": "..v1", "a.md": "..data/a.md", "d": "..data/d"})
    return indexed


def test_a_volume_is_searched_and_its_next_version_is_in_the_next_answer(volume):
    volume.start()
    everything = ["a.md", "d/b.md", "own.md"]
    assert (
        volume.listed()
        == volume.paths_holding("needle")
        == sorted(volume.best("needle"))
        == everything
    )
    assert volume.paths_holding("needle", globs=["d/*.md"]) == ["d/b.md"]
    link(volume.write({"..v2/a.md": "other needle"}), {"..data": "..v2"})
    assert (volume.best("other"), volume.lines("first")) == (["a.md"], [])
    assert volume.read("a.md").text == "other needle"


def test_nothing_is_there_twice_and_nothing_loops(volume):
    twice = {"again.md": "own.md", "b.md": "..v1/d/b.md", "e": "d", "z.md": "a.md"}
    loops = {"self": "self", "root": ".", "..v1/d/up": "..", "..v1/d/here": ".", "gone": "nowhere"}
    link(volume, twice | loops)
    index(volume.collection)
    assert volume.listed() == volume.paths_holding("needle") == ["a.md", "d/b.md", "own.md"]
    assert {volume.skipped()[name] for name in (*twice, "self", "root", "d/up")} == {"symlink"}


def test_a_link_opens_nothing_that_is_outside_excluded_private_or_withheld(volume, tmp_path):
    closed = [".env", ".git/config", ".aws/credentials", "..v1/id_rsa", "..vault/a.md"]
    volume.write(dict.fromkeys([*closed, "../outside.md"], "hunter2"))
    link(volume, {f"{n}.md": target for n, target in enumerate([*closed, tmp_path / "outside.md"])})
    volume.options["withheld"] = frozenset([b"..vault", b"..v1/d"])
    assert (volume.lines("hunter2"), volume.listed()) == ([], ["a.md", "own.md"])
    for name in (*(f"{n}.md" for n in range(6)), "d/b.md"):
        with pytest.raises(ValueError, match="Source"):
            volume.read(name)


def test_a_volume_is_followed_by_itself_and_a_collection_with_no_source_is_named(on_sqlite, folder):
    link(folder.write({"d/.worktrees/1/a.md": "needle"}), {"d/a.md": ".worktrees/1/a.md"})
    assert "It has no Source" in on_sqlite.run("collection", "add", "plain", folder.root).stderr
    assert "plain has no Source" in on_sqlite.run("check").stderr
    on_sqlite.run("collection", "add", "asked", folder.root, "--follow-symlinks")
    on_sqlite.run("collection", "add", "volume", folder.root / "d")
    assert on_sqlite.run("files").stdout.split() == ["asked/d/a.md", "volume/a.md"]
