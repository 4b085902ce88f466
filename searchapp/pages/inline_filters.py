"""Filters typed into the box, such as `in:runbooks`. Any other word with a colon is text."""

import re
from typing import NamedTuple

PARAMETER_OF = {"in": "collection", "path": "glob", "tag": "tag", "status": "status"}

# A quote is matched only to pass over it. A filter takes the space after it along.
_QUOTE_OR_FILTER = re.compile(
    rf'"[^"]*"|(?<!\S)(?P<name>{"|".join(PARAMETER_OF)}):(?:"(?P<quoted>[^"]+)"|(?P<bare>[^\s"]+))'
    r"(?:\s+|$)"
)


class Typed(NamedTuple):
    """`filters` are by the names of the API's parameters."""

    text: str
    filters: dict[str, list[str]]


def split_filters(query: str) -> Typed:
    filters: dict[str, list[str]] = {}

    def taken_out(found: re.Match[str]) -> str:
        if not found["name"]:
            return found[0]
        filters.setdefault(PARAMETER_OF[found["name"]], []).append(found["quoted"] or found["bare"])
        return ""

    text = _QUOTE_OR_FILTER.sub(taken_out, query)
    return Typed(text.strip() if filters else query, filters)


def as_filter(name: str, value: str) -> str:
    return f'{name}:"{value}"' if re.search(r"\s", value) else f"{name}:{value}"
