"""Webhooks: a git host, or a write token, asks for a pull, and Alertmanager reports firings."""

from concurrent.futures import wait
from typing import Any

from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import DictField, ListField, Serializer

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import as_collection
from searchapp.access.context import Context
from searchapp.alerts.firings import record_firings
from searchapp.api.auth import BearerAuthentication
from searchapp.api.openapi import documented
from searchapp.api.views import Endpoint
from searchapp.collections import pulls
from searchapp.models import SourceCollection, Token
from searchapp.operations.sources import listed_collection
from searchapp.runtime.pooling import attempts

# Gitea gives up on a webhook after 5 s, other git hosts after 10, and nginx on anything after 60.
_SECONDS_FOR_A_WEBHOOK = 3
_SECONDS = 50
_SECONDS_BETWEEN_LOOKS = 0.25
_HOW_TO_PULL = (
    "Pulling needs a token made with --write, or a webhook signed with the server's secret."
)


class PullView(Endpoint):
    """Pull a collection that has a URL. A 202 means that the pull goes on in the background."""

    def check_permissions(self, request: Request) -> None:
        if request.user.is_authenticated:
            if not self.ctx.caller.may_pull:
                raise PermissionDenied(_HOW_TO_PULL)
        # Only without a session, whose check has used up the body.
        elif not pulls.is_a_signed_webhook(request.headers, request.body):
            raise AuthenticationFailed(_HOW_TO_PULL)

    @documented("pull_collection", "Collection", refusals=[403, 404, 502])
    def post(self, request: Request, name: str) -> Response:
        self.parse()
        # `check_permissions` lets no other stranger in.
        is_a_webhook = not request.user.is_authenticated
        name = (Context(OPERATOR) if is_a_webhook else self.ctx).collection(name).name
        stored = SourceCollection.objects.get(name=name)
        pull = pulls.start_pull(stored)
        for _ in attempts(_SECONDS_FOR_A_WEBHOOK if is_a_webhook else _SECONDS):
            if wait([pull], _SECONDS_BETWEEN_LOOKS).done:
                break
        is_done = pull.done()
        listed = listed_collection(stored, as_collection(stored)).as_json()
        if is_done and (error := pull.result().error):
            return Response({"detail": error, **listed}, 502)
        return Response(listed, 200 if is_done else 202)


class Webhook(Serializer[Any]):
    alerts = ListField(child=DictField())


class _AlertsAuthentication(BearerAuthentication):
    purpose = Token.Purpose.ALERTS


class FiringsView(Endpoint):
    """Record the alerts of a webhook, each once however often it is delivered."""

    authentication_classes = [_AlertsAuthentication]

    def check_permissions(self, request: Request) -> None:
        if not isinstance(request.auth, Token) or request.auth.only_for != Token.Purpose.ALERTS:
            self.permission_denied(request, "Reporting firings needs a token made with --alerts.")

    @documented("record_firings", "Received", body=Webhook)
    def post(self, request: Request) -> Response:
        self.parse()
        return Response(record_firings(request.body).as_json())
