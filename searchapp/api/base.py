from collections.abc import Iterable
from typing import Any

from rest_framework.response import Response
from rest_framework.views import APIView

from searchapp.api.auth import caller_of
from searchapp.core import limits
from searchapp.core.answers import OVERLOADED, Answer
from searchapp.query.parameters import Parameters, Values, require_utf_8
from searchapp.services.access import Caller
from searchapp.services.payloads import Asked, answer_json


class Endpoint(APIView):
    @property
    def caller(self) -> Caller:
        return caller_of(self.request)

    @property
    def asked(self) -> Asked:
        origin = f"{self.request.scheme}://{self.request.get_host()}"
        return Asked(self.request.path, dict(self.request.query_params.lists()), origin)

    def parse(self, parameters: type[Parameters] = Parameters) -> Values:
        require_utf_8(self.request)
        return parameters.parse(self.request.query_params)

    def answer(self, answer: Answer[Any], status: int = 200) -> Response:
        waiting = retry_after([answer])
        return Response(
            answer_json(answer, self.asked), 503 if waiting else status, headers=waiting
        )


def retry_after(answers: Iterable[Answer[Any]]) -> dict[str, str]:
    overloaded = any(answer.coverage.has(OVERLOADED) for answer in answers)
    return {"Retry-After": str(limits.RETRY_AFTER_SECONDS)} if overloaded else {}
