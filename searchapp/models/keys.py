"""Reading a note's key as a number or a UUID, however it is spelt."""

import re
from contextlib import suppress
from uuid import UUID

LARGEST_ID = 2**63 - 1


def parse_key(text: str) -> int | UUID | None:
    if re.fullmatch(r"[0-9]{1,19}", text):
        return int(text) if int(text) <= LARGEST_ID else None
    with suppress(ValueError):
        if len(text) == len(str(key := UUID(text))):
            return key
    return None
