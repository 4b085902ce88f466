"""What the YAML, TOML or JSON at the top of a page says about the page itself."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

from searchapp.markup import plain_yaml

_LINES = 300
# By its first line: the lines that may end it.
_FENCES = {"---": ("---", "..."), "+++": ("+++",), ";;;": (";;;",), "{": ("}",)}

_CHARACTERS = 300
_PARSED_CHARACTERS = 100_000
_OWNER = re.compile(r"(?:owner|maintainer|team)s?(?:slack|email|team|name|channel|group|github)?")
_REVIEW_BY = ("reviewby", "reviewdate", "reviewdue", "reviewafter", "nextreview", "review")
_REVIEWED = ("lastreviewedon", "lastreviewed", "reviewed")
_REVIEW_IN = ("reviewin", "reviewevery", "reviewinterval")
_ALERTS = ("alerts", "alert")
_DAYS = {"d": 1, "w": 7, "m": 30.5, "y": 365.25}
_PLAIN = re.compile(r"[^\n\r\ud800-\udfff]{1,300}")
_TITLE_KEY = re.compile(r"""(?:title|\W*["']title["'])\s*[:=]""", re.IGNORECASE)


class FrontMatter(NamedTuple):
    """`length` counts its lines, with both fences. `review_by` is a date in ISO form."""

    length: int = 0
    title: str = ""
    title_line: int = 0
    owner: str | None = None
    review_by: str | None = None
    # Where a site publishes it, if not by its path, and the alerts that it is the runbook for.
    addresses: Sequence[str] = ()
    alerts: Sequence[str] = ()
    aliases: Sequence[str] = ()  # Its other titles.


def front_matter(lines: Sequence[str]) -> tuple[FrontMatter, dict[str, str]]:
    """Also give each plain value by its name. Prose between two rules is no front matter."""
    block = _block(lines)
    if not (parsed := block and _parsed(block)):
        return FrontMatter(), {}
    fields = {re.sub(r"[\W_]", "", str(name)).lower(): value for name, value in parsed.items()}

    def every(names: Sequence[str]) -> list[str]:
        return [text for name in names if name in fields for text in _texts(fields[name])]

    def first(names: Sequence[str]) -> str:
        texts = (", ".join(every([name]))[:_CHARACTERS] for name in names if name in fields)
        return next(filter(None, texts), "")

    due, reviewed = _date(first(_REVIEW_BY)), _date(first(_REVIEWED))
    if not due and reviewed and (span := re.match(r"(\d{1,3}) *([dwmy])", first(_REVIEW_IN))):
        with suppress(OverflowError):
            due = reviewed + timedelta(int(span[1]) * _DAYS[span[2]])
    owners = sorted(filter(_OWNER.fullmatch, fields), key=lambda name: ("omt".find(name[0]), name))
    facts = FrontMatter(
        length=len(block),
        title=first(["title"]),
        title_line=next((n for n, line in enumerate(block, 1) if _TITLE_KEY.match(line)), 1),
        owner=first(owners) or None,
        review_by=due.isoformat() if due else None,
        addresses=every(("slug", "permalink", "url", "id", "aliases", "alias", "redirectfrom")),
        alerts=[name for text in every(_ALERTS) for name in re.split(r" *, *", text) if name],
        aliases=[name for name in every(("aliases", "alias")) if "/" not in name],
    )
    return facts, {k: v for k, v in parsed.items() if isinstance(v, str) and _PLAIN.fullmatch(v)}


def _block(lines: Sequence[str]) -> Sequence[str]:
    if lines and (endings := _FENCES.get(lines[0].rstrip())):
        for number, line in enumerate(lines[1:_LINES], 2):
            if line.rstrip() in endings:
                return lines[:number]
    return ()


def _parsed(block: Sequence[str]) -> dict[Any, Any]:
    fence, inside = block[0].rstrip(), block[1:-1]
    text = "\n".join(inside)[:_PARSED_CHARACTERS]
    with suppress(*plain_yaml.ERRORS):
        if fence in ("{", ";;;"):
            fields = json.loads(text if text.lstrip().startswith("{") else f"{{{text}}}")
        else:
            fields = tomllib.loads(text) if fence == "+++" else plain_yaml.load(text)
        if isinstance(fields, dict) and fields:
            return fields
    # People write `owner: @dba` and `title: Disk: full`, which YAML refuses.
    pairs = (re.match(r"(\w[\w -]*)[:=](.*)", line) for line in inside)
    return {pair[1]: pair[2].strip().strip("\"'") for pair in pairs if pair}


def _texts(value: Any) -> list[str]:
    parts = value if isinstance(value, list) else [value]
    try:
        texts = [" ".join(str(p).split()) for p in parts if isinstance(p, str | date | int)]
    except ValueError:
        # TOML takes a hexadecimal number that is too long for Python to write out.
        return []
    # An escape can stand for half a character, which could not be stored.
    whole = (text[:_CHARACTERS].encode(errors="replace").decode() for text in texts)
    return [text for text in whole if text not in ("", "~", "null")]


def _date(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text[:10].replace("/", "-"))
    return None
