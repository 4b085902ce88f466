from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from searchapp.api.base import Endpoint
from searchapp.api.openapi import documented
from searchapp.services.payloads import verdicts_json
from searchapp.services.verification.claims import parse_claims
from searchapp.services.verification.verdicts import verify


class VerifyView(Endpoint):
    """Check whether the lines that Citations name still stand. This changes nothing."""

    parser_classes = [JSONParser]
    only_reads = True

    @documented("verify_citations", "Verdicts", body="Claims")
    def post(self, request: Request) -> Response:
        self.parse()
        claims = parse_claims(request.data)
        return Response(verdicts_json(verify(self.caller, claims)))
