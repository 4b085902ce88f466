"""What all routes share, the view of an operation, and the routes for monitors."""

from typing import Any

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.urls import URLPattern, path
from django.utils.functional import cached_property
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from pydantic_core import to_json
from rest_framework import exceptions
from rest_framework.parsers import FormParser, JSONParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView, exception_handler

from searchapp.access.callers import BadToken, Caller, bearer_secret, token_for
from searchapp.access.context import Context
from searchapp.api.auth import caller_of
from searchapp.api.openapi import ANSWER_TYPES, documented
from searchapp.models import SourceCollection, Token
from searchapp.notes.store import Outdated, Refused
from searchapp.operations import table
from searchapp.operations.lint import finding_counts
from searchapp.operations.metrics import exposition
from searchapp.operations.operation import Operation
from searchapp.operations.payloads import Asked, coverages, with_urls
from searchapp.operations.readiness import why_not_ready
from searchapp.operations.submissions import KeyReused
from searchapp.query.answers import OVERLOADED
from searchapp.query.parameters import Parameters, as_query, require_utf_8
from searchapp.query.query import Values
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput, NotFound
from searchapp.runtime.storage import storage_fault
from searchapp.web.search import Throttled


class _QuickJSON(JSONRenderer):
    def render(
        self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None
    ) -> Any:
        if data is None or ";" in (accepted_media_type or ""):
            return super().render(data, accepted_media_type, renderer_context)
        return to_json(data)


class Endpoint(APIView):
    renderer_classes = [_QuickJSON]

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """What nearly all clients send needs no parsing."""
        if request.META.get("HTTP_ACCEPT", "*/*") in ("*/*", "application/json"):
            renderer = self.get_renderers()[0]
            return renderer, renderer.media_type
        return super().perform_content_negotiation(request, force)

    @cached_property
    def ctx(self) -> Context:
        return Context(caller_of(self.request))

    @cached_property
    def given(self) -> dict[str, list[Any]]:
        """The request's parameters, unchecked."""
        return dict(self.request.query_params.lists())

    @property
    def asked(self) -> Asked:
        origin = f"{self.request.scheme}://{self.request.get_host()}"
        return Asked(self.request.path, self.given, origin)

    def parse(self, parameters: type[Parameters] = Parameters) -> Values:
        require_utf_8(self.request)
        return parameters.parse(as_query(self.given))


def handle_error(error: Exception, context: dict[str, Any]) -> Response | None:
    """Give the layers' errors DRF's usual shapes."""
    if isinstance(error, Throttled):
        return Response({"detail": str(error)}, 429, headers={"Retry-After": str(error.seconds)})
    for kind, status in {Outdated: 412, Refused: 403, KeyReused: 422, NotFound: 404}.items():
        if isinstance(error, kind):
            return Response({"detail": str(error)}, status)
    if isinstance(error, InvalidInput):
        error = exceptions.ValidationError({error.parameter: [str(error)]})
    elif isinstance(error, RecursionError):
        error = exceptions.ParseError("The body is nested too deeply.")
    elif isinstance(error, exceptions.NotAuthenticated):
        error.detail = exceptions.ErrorDetail("Sign in, or send `Authorization: Bearer TOKEN`.")
    return exception_handler(error, context)


class _OperationView(Endpoint):
    @cached_property
    def given(self) -> dict[str, list[Any]]:
        """What takes GET or POST takes the same parameters as a JSON object or a form."""
        body = self.request.data if self.request.method == "POST" else {}
        if not isinstance(body, dict):
            raise InvalidInput("q", "The body must be a JSON object of parameters.")
        given = dict(self.request.query_params.lists())
        for name, value in body.lists() if isinstance(body, QueryDict) else body.items():
            if value is not None:
                values = value if isinstance(value, list) else [value]
                given[name] = [*given.get(name, ()), *values]
        return given

    def respond(self, operation: Operation[Any]) -> Response:
        if operation is table.list_changed_notes and "notes" not in self.given:
            raise exceptions.MethodNotAllowed("GET", "POST Citations, or GET `?notes=changed`.")
        if "GET" in operation.methods:
            values = self.parse(operation.parameters)
        else:
            Parameters.parse(self.request.GET)
            body: Any = self.request.data
            values = operation.parameters.parse(body)
        answer = operation.run(self.ctx, values)
        is_busy = any(coverage.has(OVERLOADED) for coverage in coverages(answer))
        is_down = operation is table.search_web and answer.coverage.status == "unavailable"
        status = 503 if (is_busy or is_down) and 503 in operation.errors else 200
        retry = {"Retry-After": str(limits.RETRY_AFTER_SECONDS)} if is_busy else {}
        return Response(with_urls(answer.as_json(), self.asked), status, headers=retry)


def route(*operations: Operation[Any]) -> URLPattern:
    """Serve operations that share a path and only read, and put them in the OpenAPI document."""
    members: dict[str, Any] = {"only_reads": True, "parser_classes": [JSONParser]}
    for operation in operations:
        ANSWER_TYPES[operation.shape] = operation.answer_type
        members |= {method.lower(): _handler(operation, method) for method in operation.methods}
        if operation.methods == table.GET_OR_POST:
            members["parser_classes"].append(FormParser)
    view: type[APIView] = type("OperationView", (_OperationView,), members)
    return path(operations[0].path.removeprefix("/"), view.as_view())


def _handler(operation: Operation[Any], method: str) -> Any:
    def handler(view: _OperationView, request: Request) -> Response:
        return view.respond(operation)

    name, handler.__doc__ = operation.run.__name__, operation.run.__doc__
    if method == "POST" and "GET" in operation.methods:
        name += "_by_post"
    body = operation.parameters if method == "POST" else None
    query = [operation.parameters] if operation.parameters.declared() and not body else []
    return documented(name, operation.shape, query, body=body, refusals=operation.errors)(handler)


def health(request: HttpRequest) -> JsonResponse:
    try:
        SourceCollection.objects.exists()
    except Error as error:
        fault = {"status": "the database does not answer", "detail": storage_fault(error)}
        return JsonResponse(fault, status=503)
    return JsonResponse({"status": "ok"})


def readiness(request: HttpRequest) -> JsonResponse:
    answer = health(request)
    if answer.status_code == 200 and (why := why_not_ready()):
        return JsonResponse({"status": why}, status=503)
    return answer


@csrf_exempt
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """For Prometheus. It takes a token even under public read."""
    try:
        if (secret := bearer_secret(request)) is None:
            raise BadToken("Send `Authorization: Bearer TOKEN`.")
        token = token_for(secret, Token.Purpose.METRICS)
    except BadToken as error:
        challenge = {"WWW-Authenticate": "Bearer"}
        return JsonResponse({"detail": str(error)}, status=401, headers=challenge)
    caller = Caller.of(request, token.user, token)
    findings = finding_counts(Context(caller))
    return HttpResponse(exposition(caller, findings), "text/plain; version=0.0.4; charset=utf-8")
