import pytest

from searchapp.web.duckduckgo import DuckDuckGo
from tests.support.web_pages import FROM_BRAVE, FROM_DUCKDUCKGO


@pytest.fixture
def ask(api, brave, duckduckgo, monkeypatch):
    monkeypatch.setattr(DuckDuckGo, "seconds_between_requests", 0)
    brave.replies(FROM_BRAVE)
    duckduckgo.replies(FROM_DUCKDUCKGO)
    return lambda **parameters: api.get("/api/web/search/", {"q": "x"} | parameters)
