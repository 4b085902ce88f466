"""What the YAML or TOML at the top of a page says about the page itself."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

import yaml

LINES = 100

_CHARACTERS = 300
_OWNER = ("owner", "owners", "maintainer", "maintainers", "team")
_REVIEW_BY = ("reviewby", "reviewdate", "reviewdue", "reviewafter", "nextreview", "review")
_REVIEWED = ("lastreviewedon", "lastreviewed", "reviewed")
_REVIEW_IN = ("reviewin", "reviewevery", "reviewinterval")
_DAYS = {"d": 1, "w": 7, "m": 30.5, "y": 365.25}


class FrontMatter(NamedTuple):
    owner: str | None = None
    review_by: date | None = None


def front_matter(lines: Sequence[str]) -> FrontMatter:
    fields = {re.sub(r"[\W_]", "", str(n)).lower(): value for n, value in _fields(lines).items()}

    def first(names: Sequence[str]) -> str:
        return next(filter(None, (_text(fields.get(name)) for name in names)), "")

    due, reviewed = _date(first(_REVIEW_BY)), _date(first(_REVIEWED))
    if not due and reviewed and (every := re.match(r"(\d{1,3}) *([dwmy])", first(_REVIEW_IN))):
        with suppress(OverflowError):
            due = reviewed + timedelta(int(every[1]) * _DAYS[every[2]])
    return FrontMatter(first(_OWNER) or None, due)


def length(lines: Sequence[str]) -> int:
    """Count its lines, with both fences. Prose between two rules is no front matter."""
    fences = [line.rstrip() for line in lines[:LINES]]
    if not fences or fences[0] not in ("---", "+++") or fences[0] not in fences[1:]:
        return 0
    end = fences.index(fences[0], 1)
    return end + 1 if any(re.match(r"\S[^:=]*[:=]", line) for line in fences[1:end]) else 0


def _fields(lines: Sequence[str]) -> dict[Any, Any]:
    if not (inside := lines[: length(lines)][1:-1]):
        return {}
    text, fields = "\n".join(inside), None
    with suppress(ValueError, yaml.YAMLError, RecursionError):
        # This loader makes nothing but texts, lists and dicts.
        fields = tomllib.loads(text) if lines[0][0] == "+" else yaml.load(text, yaml.BaseLoader)
    if isinstance(fields, dict):
        return fields
    # People write `owner: @dba` and `title: Disk: full`, which YAML refuses.
    pairs = (re.match(r"([\w -]+)[:=](.*)", line) for line in inside)
    return {pair[1]: pair[2].strip().strip("\"'") for pair in pairs if pair}


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    texts = (str(part).strip() for part in parts if isinstance(part, str | date))
    return ", ".join(text for text in texts if text not in ("", "~", "null"))[:_CHARACTERS]


def _date(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text[:10].replace("/", "-"))
    return None
