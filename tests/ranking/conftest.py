import pytest

from tests.support.index import IndexedFolder, index


@pytest.fixture
def holding(tmp_path):
    """Make an indexed folder with some files, which is asked as a one-shot command would ask it."""

    def holding(files):
        folder = IndexedFolder(tmp_path / "runbooks").write(files)
        index(folder.collection)
        return folder

    return holding
