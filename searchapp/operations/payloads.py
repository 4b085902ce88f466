"""Answers as they are sent, the same from the API, from MCP and from a command's `--json`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic
from urllib.parse import quote, urlencode

from django.conf import settings

from searchapp.query.answers import JSON, Answer, Coverage, R, Record
from searchapp.query.pastes import shortened
from searchapp.query.query import LAYERS


@dataclass(frozen=True)
class Asked:
    """The request that an answer belongs to, from which its `next` is made."""

    path: str
    parameters: Mapping[str, Any]
    origin: str = ""

    def again(self, **changes: Any) -> str:
        parameters = {**self.parameters, **changes}
        if isinstance(parameters.get("q"), str):
            parameters["q"] = shortened(parameters["q"])
        kept = {name: value for name, value in parameters.items() if value is not None}
        return f"{settings.HLD_PUBLIC_URL or self.origin}{self.path}?{urlencode(kept, doseq=True)}"


_NO_REQUEST = Asked("", {})
# Users choose the keys of these, and a label may well be called `url`.
_USERS_OWN = {"extra", "labels", "synonyms", "corrected", "completed"}


@dataclass
class Listed(Record, Generic[R]):
    """An Answer as it is sent."""

    results: list[R]
    next: str | None
    cursor: str | None
    count: int | None
    coverage: Coverage

    @classmethod
    def of(cls, answer: Answer[R]) -> "Listed[R]":
        return cls(answer.results, None, answer.cursor, answer.count, answer.coverage)


def coverages(answer: Record) -> list[Coverage]:
    """Give the coverage of an answer, or that of each of its layers."""
    return [part.coverage for part in (answer, *vars(answer).values()) if hasattr(part, "coverage")]


def with_urls(data: JSON, asked: Asked = _NO_REQUEST, name: str = "") -> JSON:
    """Make the URLs of an answer public, and fill in each `next`. `name` is that of a part."""
    for key, value in data.items():
        if isinstance(value, str):
            if key in ("url", "original_url") and value.startswith("/"):
                data[key] = settings.HLD_PUBLIC_URL + value
        elif value and isinstance(value, dict | list) and key not in _USERS_OWN:
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, dict):
                    with_urls(part, asked, key)
    if "coverage" in data and data.get("cursor"):
        layer = {"layers": name} if name in LAYERS else {}
        data["next"] = asked.again(cursor=data["cursor"], **layer)
    elif "citation" in data and "go_on" in data:
        data["next"] = _rest_of(data, asked.origin)
    return data


def _rest_of(reading: JSON, origin: str) -> str:
    if "id" in reading:
        return f"{settings.HLD_PUBLIC_URL}/api/notes/{quote(str(reading['id']), safe='')}/"
    source = {"collection": reading["collection"], "path": reading["source_path"]}
    return Asked("/api/sources/read/", source, origin).again(**reading["go_on"])
