import pytest
from django.db import connection

from searchapp.models import FleetNote
from searchapp.notes.directus.filters import parse_filter
from searchapp.notes.filters import notes_holding
from searchapp.notes.trigram_index import ensure_index, matching

pytestmark = [pytest.mark.django_db, pytest.mark.both_databases]


def test_a_search_uses_the_index():
    FleetNote.objects.create(body="needle")
    if connection.vendor == "postgresql":
        # With so few rows, a scan would rightly win.
        connection.cursor().execute("SET LOCAL enable_seqscan = off")
    assert "fleetnote_trigrams" in notes_holding(FleetNote.objects.all(), "NEEDLE").explain()
    for wanted in ({"body": {"_in": ["needle", "pin"]}}, {"id": 1, "body": {"_contains": "eed"}}):
        narrowed = matching(FleetNote.objects.all(), parse_filter(wanted, ""))
        assert connection.vendor != "sqlite" or "fleetnote_trigrams" in narrowed.explain()


def test_a_lost_index_is_made_again_with_what_was_written_meanwhile():
    lost = {
        "sqlite": "DROP TRIGGER searchapp_fleetnote_trigrams_insert",
        "postgresql": "DROP INDEX searchapp_fleetnote_trigrams",
    }
    connection.cursor().execute(lost[connection.vendor])
    note = FleetNote.objects.create(body="needle")
    ensure_index()
    assert list(notes_holding(FleetNote.objects.all(), "needle")) == [note]
