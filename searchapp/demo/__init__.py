"""Sample data for `hldsearch serve --demo`."""

import json
from pathlib import Path

from searchapp.models import FleetNote, SourceCollection

QUERY = "DEP-1042"
COLLECTION = "acme-deploy"

_HERE = Path(__file__).resolve().parent


def install() -> None:
    """Safe to repeat: edits to the demo's notes are kept."""
    _, is_first_start = SourceCollection.objects.update_or_create(
        name=COLLECTION,
        defaults={
            "root": str(_HERE / COLLECTION),
            "description": "Runbooks, scripts and configuration of an invented deployment tool",
        },
    )
    if is_first_start and not FleetNote.objects.exists():
        notes = json.loads((_HERE / "notes.json").read_bytes())
        FleetNote.objects.bulk_create(FleetNote(**note) for note in notes)
