"""The OpenAPI document, and how a view describes itself for it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiExample, OpenApiResponse, extend_schema
from drf_spectacular.views import SpectacularAPIView

from searchapp import __version__
from searchapp.api.auth import CallerPermission
from searchapp.query.answers import JSON
from searchapp.text.citation import cite_source, digest_of

View = TypeVar("View", bound=Callable[..., Any])

# The type of each operation's answer, by the name of its shape.
ANSWER_TYPES: dict[str, Any] = {}

_REFUSALS = {
    401: "The token is missing, not valid, or revoked.",
    403: "The caller may not do this, or the note is mirrored and so read-only.",
    404: "It is missing, forbidden, or not a Source.",
    405: "Without `notes`, this route takes only POST.",
    412: "The note has changed since the version in If-Match.",
    415: "The body is not JSON.",
    422: "The Idempotency-Key was used before, with other values.",
    429: "Too many web searches. Retry-After says how long to wait.",
    502: "The pull failed. The files are as they were.",
    503: "The server is busy, or no web provider answered. The coverage says which.",
}

_TEXT = "DEP-1042: restart limit exceeded"
_PLACE = {"collection": "acme-deploy", "source_path": "docs/troubleshooting.md"}
_CITATION = cite_source("acme-deploy", b"docs/troubleshooting.md", 14, 14, digest_of([_TEXT]))
_EVIDENCE = _PLACE | {
    "line_number": 14,
    "end_line_number": 14,
    "text": _TEXT,
    "clipped": False,
    "before": [],
    "after": [],
    "citation": _CITATION,
    "url": "/sources/acme-deploy/docs/troubleshooting.md#L14",
}
_VALUES = {"subject": "Disk full on db-1", "body": "Old WAL files.", "tags": ["postgres"]}
_NOTE_HEAD = {"id": 1000000001, "status": "draft", "url": "/notes/1000000001/"}
_NOTE_DATES = {"date_created": "2026-01-05T02:14:00.000Z", "date_updated": None}
_NOTE = _NOTE_HEAD | _VALUES | _NOTE_DATES | {"extra": {}, "origin": "local", "version": 1}


def _answer(result: JSON, strategy: str | None) -> JSON:
    coverage: JSON = {"status": "complete", "strategy": strategy, "problems": []}
    return {"results": [result], "next": None, "cursor": None, "count": 1, "coverage": coverage}


_SOURCE_HITS = _answer(_EVIDENCE | {"spans": [[0, 8]], "match": "exact"}, "index")
_WEB_HIT = {"title": "Pods", "url": "https://example.org/", "snippet": "…", "provider": "brave"}
_VERDICT = {
    "citation": _CITATION,
    "state": "unchanged",
    "detail": "These lines stand where they did.",
}
_COLLECTION = {
    "name": "acme-deploy",
    "description": "",
    "available": True,
    "revision": "9fceb02d0ae598e95dc970b74767f19372d61af8",
    "pulled_at": "2026-01-05T02:14:00Z",
    "pull_error": None,
}

PASTE = {"q": 'level=error msg="DEP-1042: restart limit exceeded"', "mode": "ranked"}
# By the name of their shape.
EXAMPLES: dict[str | None, JSON] = {
    "Search": {"query": "DEP-1042", "sources": _SOURCE_HITS},
    "SourceHits": _SOURCE_HITS,
    "WebHits": _answer(_WEB_HIT, "brave"),
    "Files": _answer(_PLACE, "index"),
    "Collections": _answer(_COLLECTION, None),
    "Collection": _COLLECTION,
    "Reading": _EVIDENCE | {"next": None},
    "Note": _NOTE,
    "Notes": _answer(_NOTE, None),
    "NoteValues": _VALUES,
    "Claims": {"citations": [{"citation": _CITATION, "quote": "restart limit exceeded"}]},
    "Verdicts": {
        "results": [_VERDICT | {"current": _EVIDENCE | {"next": None}}],
        "coverage": _SOURCE_HITS["coverage"],
    },
    "Webhook": {"alerts": [{"labels": {"alertname": "Down"}, "startsAt": "2026-01-05T02:14:00Z"}]},
    "AlertParameters": {"name": "DeployFailed", "label": ["cluster=eu-1"]},
    "BadInput": {"limit": ["Ensure this value is less than or equal to 1000."]},
}


def reference(shape: str) -> JSON:
    return {"$ref": f"#/components/schemas/{shape}"}


def documented(
    name: str,
    answer: str | None,
    parameters: Sequence[Any] = (),
    *,
    body: type | None = None,
    status: int = 200,
    refusals: Sequence[int] = (),
) -> Callable[[View], View]:
    """`answer` names a shape, which a 503 has too. `body` is a serializer."""
    responses = {
        status: _response(answer, "Done."),
        400: _response("BadInput", "A bad value or an unknown parameter, under its name."),
    }
    for code in (401, *refusals, *([403, 415] if body else [])):
        responses[code] = _response(answer if code == 503 else "Refusal", _REFUSALS[code])
    example = body and EXAMPLES.get(body.__name__, PASTE)
    return extend_schema(
        operation_id=name,
        parameters=list(parameters),
        request={"application/json": body} if body else None,
        responses=responses,
        examples=[OpenApiExample("Example", example, request_only=True)] if body else [],
    )


def _response(shape: str | None, description: str) -> OpenApiResponse:
    examples = [OpenApiExample("Example", EXAMPLES[shape])] if shape in EXAMPLES else []
    return OpenApiResponse(reference(shape) if shape else None, description, examples)


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "searchapp.api.auth.BearerAuthentication"
    match_subclasses = True
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> JSON:
        description = "Make one with `hldsearch token create USER`."
        return {"type": "http", "scheme": "bearer", "description": description}


_ITEM_PARAMETERS = {
    "fields": ("The fields to give, separated by commas.", "id,subject,status"),
    "filter": ("A filter, as JSON.", '{"subject": {"_icontains": "nginx"}}'),
    "search": ("A text to find in any field.", "nginx"),
    "sort": ("Fields, with `-` for descending.", "-date_created"),
    "limit": ("-1 streams every note.", "100"),
    "offset": ("How many notes to pass over.", "0"),
    "page": ("Counted from 1.", "1"),
    "meta": ("`total_count`, `filter_count` or `*`.", "filter_count"),
    "aggregate[count]": ("Count instead of listing.", "*"),
}


class SchemaView(SpectacularAPIView):
    permission_classes = [CallerPermission]
    # JSON first, where the library has YAML.
    renderer_classes = SpectacularAPIView.renderer_classes[::-1]


def complete(result: JSON, **_: Any) -> JSON:
    """Add what drf-spectacular cannot see: the shapes, and the routes that are plain Django."""
    # Deriving the shapes needs pydantic, which is slow to import and is not needed to answer.
    from searchapp.api.schemas import SHAPES, schema_of

    result["info"]["version"] = __version__
    answers = {shape: schema_of(record) for shape, record in ANSWER_TYPES.items()}
    result["components"]["schemas"] |= SHAPES | answers
    queries = [
        {"name": name, "in": "query", "description": text, "example": example}
        for name, (text, example) in _ITEM_PARAMETERS.items()
    ]
    key = {"name": "id", "in": "path", "required": True}
    result["paths"] |= {
        "/items/fleet_notes": _items("list_items", queries),
        "/items/fleet_notes/{id}": _items("read_item", [key, queries[0]]),
    }
    return result


def _items(name: str, parameters: list[JSON]) -> JSON:
    def response(shape: str, text: str) -> JSON:
        return {"description": text, "content": {"application/json": {"schema": reference(shape)}}}

    refusal = response("ItemsError", "Refused, as Directus would.")
    operation = {
        "operationId": name,
        "description": "Read notes as from a Directus server.",
        "tags": ["items"],
        "parameters": [parameter | {"schema": {"type": "string"}} for parameter in parameters],
        "security": [{"token": []}],
        "responses": {"200": response("Items", "Done."), "4XX": refusal},
    }
    return {"get": operation}
