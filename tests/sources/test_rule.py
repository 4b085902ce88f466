import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.runtime.errors import InvalidInput, NotFound
from tests.support.files import Folder

pytestmark = pytest.mark.both_ripgreps

NOT_SOURCES = {
    ".env": ("needle", "hidden"),
    "server.key": ("needle", "excluded"),
    "id_rsa": ("needle", "excluded"),
    "debug.log": ("needle", "gitignored"),
    "logo.png": (b"\x89PNG\r\n\x1a\n needle", "binary"),
    "dump": (b"needle\0\x01\x02\x03" * 10, "binary"),
    "manual": ("%PDF-1.4 needle", "unsupported_document"),
    "sums.xlsx": (b"PK\x03\x04 needle", "damaged"),
    "wide.txt": ("needle".encode("utf-32"), "unsupported_encoding"),
    "unmarked.txt": ("needle".encode("utf-16-le"), "unsupported_encoding"),
}


@pytest.fixture
def mixed(folder, tmp_path):
    outside = Folder(tmp_path / "outside").write({"secret.md": "needle"}).root
    folder.write({name: content for name, (content, _) in NOT_SOURCES.items()})
    folder.write({".gitignore": "*.log\n!.env\n", "a.md": "needle", ".ssh/config": "needle"})
    folder.write({"node_modules/x/a.md": "needle"})
    (folder.root / "link.md").symlink_to(outside / "secret.md")
    (folder.root / "linked").symlink_to(outside)
    (folder.root / "dangling").symlink_to("nowhere")
    os.mkfifo(folder.root / "fifo")
    return folder


@pytest.mark.parametrize("globs", [(), ("*",), ("**/*", ".env", "linked/*", "fifo/*", "link.md")])
def test_list_and_search_agree_and_a_glob_never_widens(mixed, globs):
    assert mixed.listed(*globs) == mixed.paths_holding("needle", globs=globs) == ["a.md"]


@pytest.mark.parametrize("glob", ["linked/*", "fifo/*", ".ssh/*", "node_modules/x/*", "nowhere/*"])
def test_a_glob_cannot_start_in_a_forbidden_folder(mixed, glob):
    assert mixed.listed(glob) == mixed.lines("needle", globs=[glob]) == []


def test_what_is_skipped_is_listed_with_its_reason(mixed):
    assert mixed.skipped() == {name: reason for name, (_, reason) in NOT_SOURCES.items()} | {
        ".gitignore": "hidden",
        ".ssh": "hidden",
        "node_modules": "excluded",
        "link.md": "symlink",
        "linked": "symlink",
        "dangling": "symlink",
        "fifo": "special",
    }


@pytest.mark.parametrize(
    "path",
    [
        *NOT_SOURCES,
        *("link.md", "linked/secret.md", "fifo", "fifo/x", ".ssh/config", "node_modules/x/a.md"),
        *(
            "../outside/secret.md",
            "x/../a.md",
            "%2E%2E/outside/secret.md",
            "..%2Foutside%2Fsecret.md",
        ),
        *("/etc/passwd", "/a.md", "", ".", "missing.md", "a.md/x", "a\0", "\ud800", "x" * 300),
    ],
)
def test_read_refuses_whatever_is_not_a_source(mixed, path):
    with pytest.raises(NotFound):
        mixed.read(path)


def test_hidden_files_can_be_switched_on_and_gitignore_off(folder):
    folder.write({".github/ci.yml": "x", ".git/config": "x", ".gitignore": "x.log", "x.log": "x"})
    folder.options |= {"include_hidden": True, "use_gitignore": False}
    assert folder.listed() == folder.paths_holding("x") == [".github/ci.yml", ".gitignore", "x.log"]


def test_an_excluded_folder_can_be_let_in_again(folder):
    folder.write({"build/a.md": "x", "keep/build/a.md": "x"})
    folder.options |= {"exclude": ("build/", "!keep/build/")}
    assert folder.paths_holding("x") == ["keep/build/a.md"]


def test_other_ignore_files_and_ripgrep_config_never_count(folder, tmp_path, monkeypatch):
    Folder(tmp_path).write(
        {".git/HEAD": "", ".gitignore": "*", ".ignore": "*", "rc": "--max-count=1"}
    )
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(tmp_path / "rc"))
    folder.write({".ignore": "*", ".rgignore": "*", "a.md": "x\nx\n"})
    assert folder.lines("x") == ["x", "x"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_gitignore_saved_on_windows_works(folder, encoding):
    ignore = "*.log\r\nré*/\r\n[z-a]\r\nbad\\".encode(encoding)
    folder.write({".gitignore": ignore, "a.log": "", "re\u0301seau/a.md": "", "a.md": ""})
    assert folder.listed() == ["a.md"]


def test_the_data_folder_is_never_a_source(folder):
    folder.write({"data/secret_key": "needle", "a.md": "needle"})
    folder.options |= {"data_folder": folder.root / "data"}
    assert folder.paths_holding("needle") == ["a.md"]
    assert folder.skipped() == {"data": "data_folder"}


@pytest.mark.parametrize("start", ["MZ is a prefix", "BMC firmware", "ID3 tags", "\x1b[31m red\0"])
def test_text_that_only_resembles_binary_is_a_source(folder, start):
    assert folder.write({"a": start}).listed() == ["a"]


TREE = ["a.md", "b.txt", "docs/a.md", "docs/deep/c.md", "é.md", "#x", "notes [old].md"]


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        (["*.md"], ["a.md", "docs/a.md", "docs/deep/c.md", "notes [old].md", "é.md"]),
        (["./a.md"], ["a.md"]),
        (["docs/*"], ["docs/a.md"]),
        (["./docs/*.md"], ["docs/a.md"]),
        (["docs"], ["docs/a.md", "docs/deep/c.md"]),
        (["docs/"], ["docs/a.md", "docs/deep/c.md"]),
        (["docs/**/*.md", "docs/deep/*"], ["docs/a.md", "docs/deep/c.md"]),
        (["{b,{c,z}}.*"], ["b.txt", "docs/deep/c.md"]),
        (["[é].md"], ["é.md"]),
        (["e\u0301.md"], ["é.md"]),
        (["./?.md"], ["a.md", "é.md"]),
        (["#x"], ["#x"]),
        (["notes [old].md"], ["notes [old].md"]),
        (["!*.md"], ["#x", "b.txt"]),
        (["!docs", "a.md"], ["a.md"]),
        (["*?" * 40 + "z"], []),
    ],
)
def test_globs(folder, globs, expected):
    folder.write(dict.fromkeys(TREE, "x"))
    assert folder.listed(*globs) == folder.paths_holding("x", globs=globs) == expected


@pytest.mark.parametrize("glob", ["", "!", "/etc/*", "../*", "{1..999}", "x" * 1001, "a\0"])
def test_an_unusable_glob_is_refused(folder, glob):
    with pytest.raises(InvalidInput) as refusal:
        folder.listed(glob)
    assert refusal.value.parameter == "glob"


PATTERNS = st.builds(
    lambda sign, lead, names, tail: sign + lead + "/".join(names) + tail,
    st.sampled_from(["", "", "!"]),
    st.sampled_from(["", "", "/"]),
    st.lists(
        st.sampled_from(["a", "b", "*", "**", "*.md", "x.md", "?", "[^a]", "[[:alpha:]]", "\\a"]),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["", "", "/", "  "]),
)


@given(
    st.fixed_dictionaries({place: st.lists(PATTERNS, max_size=4) for place in ("", "a/", "b/a/")})
)
def test_gitignore_means_what_it_means_to_git(tmp_path_factory, ignores):
    folder = Folder(tmp_path_factory.mktemp("git"))
    places = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "b/a/b/"]
    folder.write({place + name: "" for place in places for name in ("x.md", "y")})
    folder.write({f"{place}.gitignore": "\n".join(lines) for place, lines in ignores.items()})
    subprocess.run(["git", "init", "--quiet", "--template="], cwd=folder.root, check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    kept = subprocess.check_output(command, cwd=folder.root, text=True).split()
    assert set(folder.listed()) == {path for path in kept if not path.endswith(".gitignore")}
