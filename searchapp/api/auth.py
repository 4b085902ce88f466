from typing import Any

from django.contrib.auth.models import User
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from searchapp.access.callers import BadToken, Caller, bearer_secret, token_for
from searchapp.models import Token

WRITES = {"POST": "add", "PUT": "change", "PATCH": "change", "DELETE": "delete"}


def caller_of(request: Request) -> Caller:
    token = request.auth if isinstance(request.auth, Token) else None
    return Caller.of(request, request.user, token)


class BearerAuthentication(BaseAuthentication):
    purpose = ""

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        secret = bearer_secret(request)
        if secret is None:
            return None
        try:
            token = token_for(secret, self.purpose)
        except BadToken as error:
            raise AuthenticationFailed(str(error)) from None
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class CallerPermission(BasePermission):
    message = (
        "Changing notes needs a token made with --own-notes or --write, or an account that may."
    )

    def has_permission(self, request: Request, view: Any) -> bool:
        caller = caller_of(request)
        action = WRITES.get(request.method or "")
        # A method that the view does not have is a 405, which DRF finds out after this.
        if action and request.method in view.allowed_methods and not hasattr(view, "only_reads"):
            return caller.may_write_notes(action)
        return caller.may_read
