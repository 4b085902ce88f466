"""Telling with one cheap query whether any note was written since, however that was done."""

from typing import Any, NamedTuple, Self

from django.db import connection

from searchapp.notes.ranked.versions import VERSIONS

_LATEST = f"SELECT note, version, revision FROM {VERSIONS} ORDER BY revision DESC LIMIT 1"
# Transactions commit out of order, so a write may appear below the latest one.
_RECENT = (
    f"SELECT count(*), sum(version), (SELECT max(revision) FROM {VERSIONS}) "
    f"FROM {VERSIONS} WHERE revision >= %s"
)


class LastWrite(NamedTuple):
    """Take it before reading the notes that it is to vouch for."""

    oldest_transaction: int | None
    seen: Any

    @classmethod
    def now(cls) -> Self:
        oldest = None
        if connection.vendor == "postgresql":
            (oldest,) = _row("SELECT txid_snapshot_xmin(txid_current_snapshot())")
        return cls(oldest, _seen(oldest))

    def is_still_last(self) -> bool:
        return bool(_seen(self.oldest_transaction) == self.seen)


def _seen(oldest_transaction: int | None) -> Any:
    return _row(_LATEST) if oldest_transaction is None else _row(_RECENT, oldest_transaction)


def _row(statement: str, *parameters: int) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchone()
