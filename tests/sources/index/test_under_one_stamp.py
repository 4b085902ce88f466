"""Changes that leave a file's size, times and inode as they were.

A long `write` does that, and so does a file system with a coarse clock. Here a memory map stands
in for both: only the first write to a page moves the file's times.
"""

import mmap
import shutil
import time
from contextlib import contextmanager

import pytest

from searchapp.collections.files import paths
from searchapp.sources.index import manifest, tracker
from tests.support.index import index
from tests.support.process import wait_until


@contextmanager
def being_written(path):
    """Closing the map raises an event, as the end of a `write` does."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = mapped[:]
        yield mapped


@pytest.fixture
def changed_under_its_stamp(indexed, monkeypatch):
    """The index has `alpha` under the stamp of a file that has just come to say `gamma`."""
    monkeypatch.setattr(paths, "STAMP_SECONDS", 0)
    with being_written(indexed.write({"x.md": "alpha"}).root / "x.md") as mapped:
        indexed.start().settled()
        monkeypatch.setattr(tracker, "QUIET_SECONDS", 600)
        mapped[:] = b"gamma"
    assert indexed.lines("gamma") == ["gamma"]
    return indexed


def found_by_the_index(folder, word):
    folder.ready()
    answer = folder.search(word)
    assert answer.coverage.strategy == "index"
    return [hit.source_path for hit in answer.results]


@pytest.mark.both_engines
def test_a_file_that_was_indexed_just_after_a_write_is_read_again(indexed, monkeypatch):
    monkeypatch.setattr(paths, "STAMP_SECONDS", 600)
    with being_written(indexed.write({"x.md": "alpha"}).root / "x.md") as mapped:
        index(indexed.collection)
        mapped[:] = b"gamma"
    assert indexed.best("is gamma there?") == ["x.md"]


def test_a_change_is_not_forgotten_when_its_folder_is_compared_anew(changed_under_its_stamp):
    changed_under_its_stamp.write({".gitignore": "*.log"})
    assert found_by_the_index(changed_under_its_stamp, "gamma") == ["x.md"]


def test_a_change_is_not_forgotten_when_a_build_that_missed_it_takes_over(
    changed_under_its_stamp, tmp_path
):
    folder = changed_under_its_stamp
    old = folder.build
    view = folder.ready().view
    newer = old.with_name(f"{old.name.rpartition('.')[0]}.{time.time_ns()}")
    shutil.copytree(old, tmp_path / "draft").rename(newer)
    wait_until(lambda: folder.ready().view is not view)
    assert found_by_the_index(folder, "gamma") == ["x.md"]


def test_a_write_just_after_a_changed_file_was_checked_is_not_lost(indexed, monkeypatch):
    indexed.write({"x.md": "alpha"}).start().settled()
    read, later = manifest.read_contents, [{"x.md": "gamma"}]

    def read_and_be_overtaken(*arguments):
        contents = read(*arguments)
        indexed.write(later.pop() if later else {})
        return contents

    monkeypatch.setattr(manifest, "read_contents", read_and_be_overtaken)
    (indexed.root / "x.md").touch()
    assert found_by_the_index(indexed.settled(), "gamma") == ["x.md"]
