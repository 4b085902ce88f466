"""JSON Schemas for the OpenAPI document. An answer's comes from its Record."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticOmit

from searchapp.alerts.firings import Received
from searchapp.notes.listing import WholeNote
from searchapp.operations.payloads import Listed
from searchapp.operations.sources import ListedCollection
from searchapp.query.answers import ABSENT, JSON


class _AsSent(GenerateJsonSchema):
    """Follows Record's rule for what is left out."""

    def field_is_required(self, field: Any, total: bool) -> bool:
        return field["schema"].get("default", ...) not in (None, ABSENT)

    def default_schema(self, schema: Any) -> JSON:
        is_never_null = schema.get("default", ...) is None
        return self.generate_inner((schema["schema"] if is_never_null else schema)["schema"])

    def tuple_schema(self, schema: Any) -> JSON:
        # A span. Many clients do not read `prefixItems`.
        return {"type": "array", "items": self.generate_inner(schema["items_schema"][0])}

    def literal_schema(self, schema: Any) -> JSON:
        if schema["expected"] == [ABSENT]:
            raise PydanticOmit
        return super().literal_schema(schema)


def schema_of(shape: Any) -> JSON:
    """Give it without references, titles or docstrings, which are written for us."""
    whole = TypeAdapter(shape).json_schema(mode="serialization", schema_generator=_AsSent)
    definitions = whole.pop("$defs", {})

    def bare(part: Any) -> Any:
        if not isinstance(part, dict):
            return [*map(bare, part)] if isinstance(part, list) else part
        if "$ref" in part:
            return bare(definitions[part["$ref"].rpartition("/")[2]])
        prose = [key for key in ("title", "description") if isinstance(part.get(key), str)]
        return {key: bare(value) for key, value in part.items() if key not in prose}

    return dict(bare(whole))


def _record(required: JSON, **optional: JSON) -> JSON:
    return {"type": "object", "properties": required | optional, "required": list(required)}


_TEXT = {"type": "string"}
_ERROR = _record({"message": _TEXT, "extensions": _record({"code": _TEXT})})

# Those of the routes that are not operations, by their names in the document.
SHAPES = {
    "Collection": schema_of(ListedCollection),
    "Note": schema_of(WholeNote),
    "Notes": schema_of(Listed[WholeNote]),
    "Received": schema_of(Received),
    "Refusal": _record({"detail": _TEXT}),
    "BadInput": schema_of(dict[str, list[Any] | str | JSON]),
    "Items": _record({"data": {"type": ["array", "object"]}}, meta=schema_of(dict[str, int])),
    "ItemsError": _record({"errors": {"type": "array", "items": _ERROR}}),
}
