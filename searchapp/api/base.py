from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes

from rest_framework.response import Response
from rest_framework.views import APIView

from searchapp.access import Caller
from searchapp.answers import Answer
from searchapp.api.auth import caller_of
from searchapp.errors import InvalidInput
from searchapp.parameters import Parameters
from searchapp.payloads import Asked, answer_json

T = TypeVar("T")


class Endpoint(APIView):
    @property
    def caller(self) -> Caller:
        return caller_of(self.request)

    @property
    def asked(self) -> Asked:
        origin = f"{self.request.scheme}://{self.request.get_host()}"
        return Asked(self.request.path, dict(self.request.query_params.lists()), origin)

    def parse(self, parameters: type[Parameters[T]]) -> T:
        # Django would put U+FFFD in place of bad bytes, and the search would find nothing.
        for pair in self.request.META.get("QUERY_STRING", "").split("&"):
            try:
                unquote_to_bytes(pair.encode("latin-1", "ignore")).decode()
            except UnicodeDecodeError:
                raise InvalidInput(pair.partition("=")[0], "Encode the value as UTF-8.") from None
        return parameters.parse(self.request.query_params)

    def answer(self, answer: Answer[Any], status: int = 200) -> Response:
        return Response(answer_json(answer, self.asked), status)
