"""A cursor: an opaque name for the last result given, which stays valid while the data changes."""

import base64
import json
from typing import Any

from searchapp.core.errors import InvalidInput

_NOT_A_CURSOR = "Not a cursor of this search. Pass the `cursor` of the previous answer unchanged."


def encode(kind: str, *position: str | int) -> str:
    data = json.dumps([kind, *position], separators=(",", ":")).encode()
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def decode(cursor: str, kind: str, *types: type) -> list[Any]:
    found_kind, *position = _load(cursor)
    if found_kind != kind or [type(value) for value in position] != list(types):
        raise invalid()
    return position


def kind_of(cursor: str) -> str:
    return str(_load(cursor)[0])


def invalid() -> InvalidInput:
    return InvalidInput("cursor", _NOT_A_CURSOR)


def _load(cursor: str) -> list[Any]:
    try:
        parts = json.loads(base64.urlsafe_b64decode(cursor + "=="))
    except (ValueError, RecursionError):
        raise invalid() from None
    if not isinstance(parts, list) or not parts:
        raise invalid()
    return parts
