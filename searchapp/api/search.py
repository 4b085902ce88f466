from rest_framework.request import Request
from rest_framework.response import Response

from searchapp.api.base import Endpoint, retry_after
from searchapp.api.openapi import BUSY, documented
from searchapp.services import parameters
from searchapp.services.payloads import search_json
from searchapp.services.search import run_search, search_the_web


class SearchView(Endpoint):
    """Search several layers at once."""

    @documented("search", "Search", [parameters.SearchParameters])
    def get(self, request: Request) -> Response:
        search = self.parse(parameters.SearchParameters)
        answers = run_search(self.caller, search)
        payload = search_json(search.query.text, answers, self.asked)
        return Response(payload, headers=retry_after(answers.values()))


class SourceSearchView(Endpoint):
    """Search Sources: one hit for each matching line, or ranked passages."""

    @documented(
        "search_sources", "SourceHits", [parameters.SourceSearchParameters], unavailable=BUSY
    )
    def get(self, request: Request) -> Response:
        search = self.parse(parameters.SourceSearchParameters)
        return self.answer(run_search(self.caller, search)["sources"])


class NoteSearchView(Endpoint):
    """Search notes: one hit for each matching note."""

    @documented("search_notes", "NoteHits", [parameters.NoteSearchParameters])
    def get(self, request: Request) -> Response:
        search = self.parse(parameters.NoteSearchParameters)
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
        answer = search_the_web(self.caller, self.parse(parameters.WebSearchParameters))
        return self.answer(answer, 503 if answer.coverage.status == "unavailable" else 200)
