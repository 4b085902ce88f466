"""How the child process ends."""

from enum import IntEnum


class Outcome(IntEnum):
    """Exit statuses. Any other is no fault of the document, so it is tried again."""

    DONE = 0
    DAMAGED = 10
    ENCRYPTED = 11
    NO_TEXT = 12
    TOO_LARGE = 13


class NotExtracted(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
