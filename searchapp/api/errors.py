from typing import Any

from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from searchapp.core.errors import InvalidInput, NotFound
from searchapp.notes.store import Outdated, Refused
from searchapp.web.state import Throttled


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    """Give the layers' errors DRF's usual shapes."""
    if isinstance(error, Throttled):
        return Response({"detail": str(error)}, 429, headers={"Retry-After": str(error.seconds)})
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, 412 if isinstance(error, Outdated) else 403)
    if isinstance(error, InvalidInput):
        error = exceptions.ValidationError({error.parameter: [str(error)]})
    elif isinstance(error, NotFound):
        error = exceptions.NotFound(str(error))
    elif isinstance(error, RecursionError):
        error = exceptions.ParseError("The body is nested too deeply.")
    elif isinstance(error, exceptions.NotAuthenticated):
        error.detail = exceptions.ErrorDetail("Sign in, or send `Authorization: Bearer TOKEN`.")
    return exception_handler(error, context)
