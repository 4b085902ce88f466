"""JSON Schemas of the answers, for the OpenAPI document and the MCP tools. Tests hold them true."""

from typing import get_args

from searchapp.core import limits
from searchapp.core.answers import JSON, Status
from searchapp.models import FleetNote
from searchapp.notes import rules
from searchapp.services.verification.verdicts import State

_TEXT: JSON = {"type": "string"}
_WHOLE: JSON = {"type": "integer"}
_FLAG: JSON = {"type": "boolean"}


def _or_null(schema: JSON) -> JSON:
    return schema | {"type": [schema["type"], "null"]}


def _list(items: JSON) -> JSON:
    return {"type": "array", "items": items}


def _map(values: JSON) -> JSON:
    return {"type": "object", "additionalProperties": values}


def _one_of(*values: str) -> JSON:
    return _TEXT | {"enum": list(values)}


def record(required: JSON, **optional: JSON) -> JSON:
    return {"type": "object", "properties": required | optional, "required": list(required)}


_COVERAGE = record(
    {
        "status": _one_of(*get_args(Status)),
        "strategy": _or_null(_TEXT),
        "problems": _list(
            record(
                {"reason": _TEXT, "detail": _TEXT},
                collection=_TEXT,
                source_path=_TEXT,
                provider=_TEXT,
            )
        ),
    },
    skipped=_or_null(_map(_WHOLE)),
    exact_match=_FLAG,
    missing_terms=_list(_TEXT),
    did_you_mean=_or_null(_TEXT),
    synonyms=_map(_list(_TEXT)),
    suggestion=record({"mode": _TEXT, "detail": _TEXT}),
    synced_at=_or_null(_TEXT),
    corrected_query=_TEXT,
)
_LINES = {"line_number": _WHOLE, "end_line_number": _WHOLE, "text": _TEXT, "clipped": _FLAG}
_PLACE = {"collection": _TEXT, "source_path": _TEXT}
_EVIDENCE = _PLACE | _LINES | {"before": _list(_TEXT), "after": _list(_TEXT), "url": _TEXT}
_MATCH = {"spans": _list(_list(_WHOLE)), "match": _one_of("exact", "words"), "citation": _TEXT}
_RANK = {"score": {"type": "number"}, "heading": _TEXT, "explain": _map({"type": "number"})}
_NOTE_HEAD = {
    "id": {"type": ["integer", "string"]},
    "subject": _or_null(_TEXT),
    "tags": _or_null(_list(_TEXT)),
    "status": _or_null(_TEXT),
    "url": _TEXT,
}
_SOMETIMES = {"column": _WHOLE, "page": _WHOLE, "original_url": _TEXT}
_GO_ON = {"go_on": _map(_WHOLE)}


def _answer(result: JSON) -> JSON:
    paging = {"next": _or_null(_TEXT), "cursor": _or_null(_TEXT), "count": _or_null(_WHOLE)}
    return record({"results": _list(result), **paging, "coverage": _COVERAGE})


SOURCE_HITS = _answer(record(_EVIDENCE | _MATCH, visible_text=_FLAG, **_SOMETIMES, **_RANK))
NOTE_HITS = _answer(record(_NOTE_HEAD | _LINES | _MATCH, **_RANK))
WEB_HITS = _answer(record(dict.fromkeys(("title", "url", "snippet", "provider"), _TEXT)))
LOCAL_SEARCH = record({"query": _TEXT}, sources=SOURCE_HITS, notes=NOTE_HITS)
SEARCH = record({"query": _TEXT}, sources=SOURCE_HITS, notes=NOTE_HITS, web=WEB_HITS)
FILES = _answer(record(_PLACE, kind=_one_of("file", "folder"), reason=_TEXT, detail=_TEXT))
COLLECTIONS = _answer(record({"name": _TEXT, "description": _TEXT, "available": _FLAG}))
READING = record(
    _EVIDENCE | {"citation": _or_null(_TEXT), "next": _or_null(_TEXT)},
    heading=_TEXT,
    outer_line=_or_null(_WHOLE),
    **_SOMETIMES,
    **_GO_ON,
)
NOTE_READING = record(_NOTE_HEAD | _LINES | {"citation": _TEXT, "next": _or_null(_TEXT)}, **_GO_ON)
NOTE = record(
    _NOTE_HEAD
    | dict.fromkeys(("body", "date_created", "date_updated"), _or_null(_TEXT))
    | {"extra": {"type": "object"}, "origin": _one_of(*FleetNote.Origin.values), "version": _WHOLE}
)
NOTES = _answer(NOTE)
VERDICTS = record(
    {
        "results": _list(
            record(
                {
                    "citation": _TEXT,
                    "state": _one_of(*get_args(State)),
                    "detail": _TEXT,
                    "current": {"anyOf": [READING, NOTE_READING, {"type": "null"}]},
                },
                new_citation=_TEXT,
                candidates=_list(_TEXT),
            )
        ),
        "coverage": _COVERAGE,
    }
)

_CLAIM = record({"citation": _TEXT}, quote=_or_null(_TEXT | {"maxLength": limits.QUOTE_CHARACTERS}))
CLAIM_LIST = _list({"anyOf": [_CLAIM | {"additionalProperties": False}, _TEXT]}) | {
    "maxItems": limits.CITATIONS
}
CLAIMS = record({"citations": CLAIM_LIST}) | {"additionalProperties": False}
_NOTE_FIELDS = {
    "body": _or_null(_TEXT),
    "tags": _or_null(_list(_TEXT | {"minLength": 1})),
    "status": _one_of(*FleetNote.Status.values),
}
_SUBJECT = {"subject": _TEXT | {"minLength": 1, "maxLength": rules.SUBJECT_CHARACTERS}}
NOTE_VALUES = record(_SUBJECT, **_NOTE_FIELDS)
NOTE_CHANGES = record({}, **_SUBJECT, **_NOTE_FIELDS)
REFUSAL = record({"detail": _TEXT})
BAD_INPUT = _map({"type": ["array", "string", "object"]})
ITEMS = record({"data": {"type": ["array", "object"]}}, meta=_map(_WHOLE))
ITEMS_ERROR = record(
    {"errors": _list(record({"message": _TEXT, "extensions": record({"code": _TEXT})}))}
)
