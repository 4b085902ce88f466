"""The page of a PDF on which a line of its text stands."""

from bisect import bisect_left
from functools import lru_cache
from pathlib import Path

from searchapp.sources.files.rule import NotASource, SourceRule


def page_of(rule: SourceRule, path: bytes, line: int) -> int | None:
    """Give None for any other Source."""
    if not path.lower().endswith(b".pdf"):
        return None
    try:
        text = rule.extracted_text(path)
        return bisect_left(_page_ends(text), line) + 1 if text else None
    except (NotASource, OSError):
        return None


@lru_cache(maxsize=256)
def _page_ends(text: Path) -> list[int]:
    with text.open("rb") as lines:
        return [number for number, line in enumerate(lines, 1) if line == b"\n"]
