"""The OpenAPI document."""

from importlib.metadata import version
from typing import Any

from drf_spectacular.renderers import (
    OpenApiJsonRenderer,
    OpenApiJsonRenderer2,
    OpenApiYamlRenderer,
    OpenApiYamlRenderer2,
)
from drf_spectacular.views import SpectacularAPIView

from searchapp.api.auth import CallerPermission
from searchapp.api.openapi import SHAPES, reference
from searchapp.core.answers import JSON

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
    renderer_classes = [
        OpenApiJsonRenderer2,
        OpenApiJsonRenderer,
        OpenApiYamlRenderer,
        OpenApiYamlRenderer2,
    ]


def complete(result: JSON, **_: Any) -> JSON:
    """Add what drf-spectacular cannot see: the shapes, and the routes that are plain Django."""
    result["info"]["version"] = version("hldsearch")
    result["components"]["schemas"] = SHAPES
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
    outcomes = {"200": ("Items", "Done."), "4XX": ("ItemsError", "Refused, as Directus would.")}
    operation = {
        "operationId": name,
        "description": "Read notes as from a Directus server.",
        "tags": ["items"],
        "parameters": [parameter | {"schema": {"type": "string"}} for parameter in parameters],
        "security": [{"token": []}, {"cookieAuth": []}],
        "responses": {
            code: {
                "description": text,
                "content": {"application/json": {"schema": reference(shape)}},
            }
            for code, (shape, text) in outcomes.items()
        },
    }
    return {"get": operation}
