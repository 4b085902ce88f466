import json

import pytest

from searchapp.text.citation import digest_of
from tests.lint.test_checks import BARE
from tests.support.files import Folder
from tests.support.process import Installation, wait_until


@pytest.fixture
def lint(tmp_path, folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Installation(tmp_path / "data") as site:
        yield lambda *arguments, **options: site.run("lint", "runbooks", *arguments, **options)


def test_it_needs_no_database_and_leaves_nothing_behind(lint, folder, tmp_path):
    folder.write({"a.md": "\n[b](b.md) [c](https://example.org/)", "rules.yml": BARE})
    done = lint(status=1, DATABASE_URL="postgres://127.0.0.1:9/none")
    assert done.stdout.splitlines() == [
        "runbooks/rules.yml:1: error: DiskFull has no runbook. [alert_without_runbook]",
        "runbooks/a.md:2: error: b.md leads to no file. [dead_link]",
    ]
    assert "not checked: 1" in done.stderr
    assert {path.name for path in tmp_path.rglob("*")} == {"runbooks", "a.md", "rules.yml"}
    lint("--check=dead_link,dead_anchor", "--skip=dead_link")


def test_a_baseline_survives_moved_lines_and_a_renamed_checkout(lint, folder, tmp_path):
    folder.write({"a.md": "[b](b.md)\n"})
    old = lint("--json", status=1).stdout.replace('"runbooks"', '"elsewhere"')
    (tmp_path / "old.json").write_text(old)
    folder.write({"a.md": "# Title\n\n[b](b.md)\n\n[again](b.md)\n"})
    assert lint("--baseline=old.json", status=1).stdout.startswith("runbooks/a.md:5:")
    assert "is no baseline" in lint("--baseline=runbooks/a.md", status=2).stderr


def test_annotations(lint, folder):
    folder.write({"a,b.md": "[b](100%25.md)\n[b](100%25.md)\n"})
    assert lint("--format=github", status=1).stdout.splitlines()[0] == (
        "::error file=runbooks/a%2Cb.md,line=1,title=dead_link::100%2525.md leads to no file."
    )
    first, second = json.loads(lint("--format=gitlab", status=1).stdout)
    assert first.pop("fingerprint") != second["fingerprint"]
    assert first == {
        "check_name": "dead_link",
        "description": "100%25.md leads to no file.",
        "severity": "major",
        "location": {"path": "runbooks/a,b.md", "lines": {"begin": 1}},
    }


def test_a_changed_citation_is_a_warning(lint, folder):
    cited = [f"runbooks/b.md#L1@{digest_of([text])}" for text in ("Drain it.", "Reboot it.")]
    folder.write({"a.md": "\n".join([*cited, "x" + cited[1]]), "b.md": "New\nDrain it.\n"})
    (line,) = lint().stdout.splitlines()
    assert line.startswith(f"runbooks/a.md:2: warning: The lines of {cited[1]} have changed.")
    lint("--strict", status=1)


def test_silence_never_means_that_nothing_was_read(lint):
    assert "DiskFull" in lint("--rules=-", stdin=BARE, status=1).stdout
    for text in ("", BARE + "   for: ["):
        assert "no rules, or bad YAML" in lint("--rules=-", stdin=text, status=2).stderr
    assert "must start with https" in lint("--site-url=help.example", status=2).stderr
    assert "does not exist" in lint("typo", status=2).stderr


def test_a_served_collection_here_and_from_afar(hldsearch, folder):
    folder.write({"rules.yml": "".join(f"- alert: A{n}\n  expr: a\n" for n in range(25))})
    headers, server = hldsearch.bearer(), hldsearch.serve(folder.root, "--workers=1")
    wait_until(lambda: server.http.get("/api/lint/", headers=headers).json()["count"])
    afar = {"HLD_SERVER_URL": server.url, "HLD_TOKEN": headers["Authorization"].split()[1]}
    here = hldsearch.run("lint", "--collection=runbooks", status=1).stdout
    assert len(here.splitlines()) == 25
    assert hldsearch.run("lint", "--collection=runbooks", status=1, **afar).stdout == here


def test_a_baseline_tells_two_folders_apart(lint, folder, tmp_path):
    (other := Folder(tmp_path / "other")).write({"a.md": "[b](b.md)\n"})
    folder.write({"a.md": "Text\n"})
    (tmp_path / "old.json").write_text(lint("other", "--json", status=1).stdout)
    folder.write({"a.md": "[b](b.md)\n"})
    other.write({"a.md": "Mended\n"})
    assert lint("other", "--baseline=old.json", status=1).stdout.startswith("runbooks/a.md:1:")
