from rest_framework.request import Request
from rest_framework.response import Response

from searchapp.api.base import Endpoint
from searchapp.api.openapi import BUSY, documented
from searchapp.query import parameters
from searchapp.services.collections import files_for, list_collections, read_for
from searchapp.services.payloads import reading_json


class CollectionsView(Endpoint):
    """List the Source Collections that the caller may search."""

    @documented("list_collections", "Collections")
    def get(self, request: Request) -> Response:
        self.parse()
        return self.answer(list_collections(self.caller))


class FilesView(Endpoint):
    """List Sources by glob, or what is not a Source and why."""

    @documented("list_files", "Files", [parameters.FilesParameters], unavailable=BUSY)
    def get(self, request: Request) -> Response:
        return self.answer(files_for(self.caller, self.parse(parameters.FilesParameters)))


class ReadView(Endpoint):
    """Read lines of a Source."""

    @documented("read_source", "Reading", [parameters.ReadParameters], refusals=[404])
    def get(self, request: Request) -> Response:
        reading = read_for(self.caller, **self.parse(parameters.ReadParameters))
        return Response(reading_json(reading, self.asked))
