from rest_framework.request import Request
from rest_framework.response import Response

from searchapp.api.base import Endpoint
from searchapp.api.openapi import BUSY, documented
from searchapp.services import parameters
from searchapp.services.collections import collection_for, collections_for, list_collections
from searchapp.services.payloads import reading_json
from searchapp.sources.listing import list_files
from searchapp.sources.read import read_source


class CollectionsView(Endpoint):
    """List the Source Collections that the caller may search."""

    @documented("list_collections", "Collections")
    def get(self, request: Request) -> Response:
        self.parse(parameters.NoParameters)
        return self.answer(list_collections(self.caller))


class FilesView(Endpoint):
    """List Sources by glob, or what is not a Source and why."""

    @documented("list_files", "Files", [parameters.FilesParameters], unavailable=BUSY)
    def get(self, request: Request) -> Response:
        names, globs, paging, skipped = self.parse(parameters.FilesParameters)
        collections = collections_for(self.caller, names)
        return self.answer(list_files(collections, globs, paging, skipped=skipped))


class ReadView(Endpoint):
    """Read lines of a Source."""

    @documented("read_source", "Reading", [parameters.ReadParameters], refusals=[404])
    def get(self, request: Request) -> Response:
        name, source_path, place = self.parse(parameters.ReadParameters)
        reading = read_source(collection_for(self.caller, name), source_path, place)
        return Response(reading_json(reading, self.asked))
