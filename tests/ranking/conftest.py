import pytest

from searchapp.sources.index.writer import update_index
from tests.support.index import IndexedFolder


@pytest.fixture
def holding(tmp_path):
    """Make an indexed folder with some files, which is asked as a one-shot command would ask it."""

    def holding(files):
        folder = IndexedFolder(tmp_path / "runbooks").write(files)
        update_index(folder.collection)
        return folder

    return holding
