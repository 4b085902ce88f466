"""What the readers of each format have in common."""

import re
from typing import Any

# Where a person would look for it, such as "line 3", and its value.
Row = tuple[str, Any]


class BadFile(Exception):
    """As a Row's value it spoils that row. Raised, it ends the reading."""


def is_fence(line: str) -> bool:
    """Tell whether it opens or closes a block of code in Markdown, as a chat puts around a file."""
    return bool(re.fullmatch(r" {0,3}(?:`{3,}|~{3,})[\w -]{0,20}", line))
