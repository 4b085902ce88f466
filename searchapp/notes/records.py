"""A note as the plain values that the API shows."""

from datetime import UTC, datetime
from typing import Any

from searchapp.answers import JSON
from searchapp.models import FleetNote

FIELDS = ("id", "subject", "body", "tags", "status", "date_created", "date_updated")
DATE_FIELDS = ("date_created", "date_updated")


def format_date(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_date(text: str) -> datetime:
    """Read ISO 8601, as UTC when it names no zone. Raises ValueError or OverflowError."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def field_value(note: FleetNote, field: str) -> Any:
    if field not in FIELDS:
        return note.extra.get(field)
    value = note.key if field == "id" else getattr(note, field)
    return format_date(value) if isinstance(value, datetime) else value


def as_record(note: FleetNote) -> JSON:
    return {field: field_value(note, field) for field in FIELDS}
