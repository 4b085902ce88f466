from rest_framework.request import Request
from rest_framework.response import Response

from searchapp.api.base import Endpoint, retry_after
from searchapp.api.openapi import BUSY, documented
from searchapp.query import parameters
from searchapp.services.payloads import search_json
from searchapp.services.search import run_search, search_of, search_the_web, web_query_of


class SearchView(Endpoint):
    """Search several layers at once."""

    @documented("search", "Search", [parameters.SearchParameters])
    def get(self, request: Request) -> Response:
        search = search_of(self.parse(parameters.SearchParameters))
        answers = run_search(self.caller, search)
        payload = search_json(search.query.text, answers, self.asked)
        return Response(payload, headers=retry_after(answers.values()))


class SourceSearchView(Endpoint):
    """Search Sources: one hit for each matching line, or ranked passages."""

    @documented(
        "search_sources", "SourceHits", [parameters.SourceSearchParameters], unavailable=BUSY
    )
    def get(self, request: Request) -> Response:
        search = search_of(self.parse(parameters.SourceSearchParameters), "sources")
        return self.answer(run_search(self.caller, search)["sources"])


class NoteSearchView(Endpoint):
    """Search notes: one hit for each matching note."""

    @documented("search_notes", "NoteHits", [parameters.NoteSearchParameters])
    def get(self, request: Request) -> Response:
        search = search_of(self.parse(parameters.NoteSearchParameters), "notes")
        return self.answer(run_search(self.caller, search)["notes"])


class WebSearchView(Endpoint):
    """Search the web."""

    @documented(
        "search_web",
        "WebHits",
        [parameters.WebSearchParameters],
        refusals=[429],
        unavailable="No provider answered.",
    )
    def get(self, request: Request) -> Response:
        query = web_query_of(self.parse(parameters.WebSearchParameters))
        answer = search_the_web(self.caller, query)
        return self.answer(answer, 503 if answer.coverage.status == "unavailable" else 200)
