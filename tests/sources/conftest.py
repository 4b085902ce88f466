import pytest

from tests.support.files import Folder
from tests.support.index import AlwaysIndexedFolder

_ABOUT_RULES = ("test_encodings", "test_queries", "test_rule")


@pytest.fixture
def folder(request, tmp_path, hasty):
    """The rules of matching, and of what is a Source, hold alike with and without an index."""
    about_rules = request.module.__name__.endswith(_ABOUT_RULES)
    return (AlwaysIndexedFolder if about_rules else Folder)(tmp_path / "runbooks")
