import os
import subprocess
import sys
from dataclasses import FrozenInstanceError
from pathlib import PurePosixPath

import pytest

from searchapp.sources import GrepMatch, glob_sources, grep_sources, read_source_window


@pytest.fixture
def root(folder):
    return folder.write(
        {"docs/a.md": "one\nDEP-1042 f(x)\nthree\nfour\nfive\n", "b.sh": "dep-7\n"}
    ).root


def test_glob_sources(root):
    assert glob_sources(root) == [PurePosixPath("b.sh"), PurePosixPath("docs/a.md")]
    assert glob_sources(str(root), "**/*.md") == [PurePosixPath("docs/a.md")]


def test_grep_sources_takes_a_case_sensitive_regex_by_default(root):
    match = GrepMatch(PurePosixPath("docs/a.md"), 2, "DEP-1042 f(x)")
    assert grep_sources(root, r"DEP-\d+") == grep_sources(root, "f(x)", literal=True) == [match]
    assert [m.line for m in grep_sources(root, "DEP", ignore_case=True, limit=1)] == ["dep-7"]
    with pytest.raises(FrozenInstanceError):
        match.line = ""


def test_read_source_window(root):
    window = read_source_window(root, PurePosixPath("docs/a.md"), 2)
    assert window == "1: one\n2: DEP-1042 f(x)\n3: three\n4: four"


@pytest.mark.parametrize(
    ("path", "line", "cause"),
    [("../x", 1, "relative"), ("b.sh", 0, "from 1"), ("b.sh", 2, "past the end")],
)
def test_a_bad_path_or_range_is_a_value_error(root, path, line, cause):
    with pytest.raises(ValueError, match=cause):
        read_source_window(root, path, line)


def test_a_ripgrep_failure_is_a_runtime_error(root, monkeypatch):
    with pytest.raises(RuntimeError, match="regular expression"):
        grep_sources(root, "(")
    monkeypatch.setenv("HLD_RIPGREP", str(root / "no-rg"))
    with pytest.raises(RuntimeError, match="not found"):
        grep_sources(root, "x")


def test_they_work_without_django_and_ignore_standard_input(root):
    program = (
        "import sys; from searchapp.sources import grep_sources;"
        "print(len(grep_sources(sys.argv[1], 'DEP')), 'django' in sys.modules)"
    )
    environment = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    command = [sys.executable, "-c", program, root]
    assert subprocess.check_output(command, env=environment, input=b"DEP\nDEP\n") == b"1 False\n"
