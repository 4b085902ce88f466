import hashlib

import pytest
from django.db.models import F, Value
from django.db.models.functions import Concat

from searchapp.models import FleetNote
from searchapp.notes.filters import NoteFilter

pytestmark = [pytest.mark.django_db, pytest.mark.both_databases]


def holding(text):
    return sorted(NoteFilter({"q": text}, FleetNote.objects.all()).qs.values_list("id", flat=True))


def test_subject_body_and_tags_are_searched_in_one_query(django_assert_num_queries):
    FleetNote.objects.create(id=1, subject="Reload NGINX")
    FleetNote.objects.create(id=2, body="nginx -t", tags=None)
    FleetNote.objects.create(id=3, tags=["tls", "Nginx"])
    FleetNote.objects.create(id=4, subject="Other")
    with django_assert_num_queries(1):
        assert holding("nginx") == [1, 2, 3]


@pytest.mark.parametrize(
    ("query", "text", "same"),
    [
        ("école", "ÉCOLE", True),
        ("ΟΔΟΣ", "οδος", True),
        ("İstanbul", "İSTANBUL", True),
        ("café", "cafe\u0301", True),
        ("cafe\u0301", "café", True),
        ("é", "É", True),
        ("再起", "再起動", True),
        ('"a" OR b*', 'say "a" or b* now', True),
        ("C:\\logs", "c:\\LOGS", True),
        ("cafe", "cafe\u0301", False),
        ("strasse", "straße", False),
        ("max_conn", "max-conn", False),
        ("10%", "100", False),
        ("abcab", "abca bcab", False),
    ],
)
def test_notes_match_by_the_rules_of_sources(folder, query, text, same):
    FleetNote.objects.create(id=1, body=text)
    assert bool(holding(query)) == bool(folder.write({"a": text}).lines(query)) == same


def test_every_write_path_is_searchable_at_once():
    (note,) = FleetNote.objects.bulk_create([FleetNote(id=1, body="ÉTÉ one")])
    assert holding("été one") == [1]
    FleetNote.objects.filter(body="ÉTÉ one").update(body=Concat(F("body"), Value(" TWO")))
    assert holding("one two") == [1]
    note.tags = ["Three"]
    FleetNote.objects.bulk_update([note], ["tags"])
    assert holding("three") == holding("two") == [1]
    note.body = "Four"
    note.save(update_fields=["body"])
    assert (holding("four"), holding("two")) == ([1], [])
    upsert = {"update_conflicts": True, "unique_fields": ["id"], "update_fields": ["subject"]}
    FleetNote.objects.bulk_create([FleetNote(id=1, subject="Five")], **upsert)
    assert holding("five") == holding("four") == [1]
    FleetNote.objects.all().delete()
    assert holding("five") == []


def test_a_hit_shows_and_cites_the_matching_line(api):
    FleetNote.objects.create(id=1, subject="Disk", body="first\r\nthe Disk is full\n", tags=["a"])
    FleetNote.objects.create(id=2, subject="Disk alert", body="other")
    FleetNote.objects.create(id=3, subject="Tagged", tags=["disk"])
    hits = api.get("/api/notes/search/?q=disk").json()["results"]
    assert [(hit["text"], hit["spans"], hit["url"]) for hit in hits] == [
        ("the Disk is full", [[4, 8]], "/notes/1/#L2"),
        ("Disk alert", [[0, 4]], "/notes/2/#L0"),
        ("Tagged", [], "/notes/3/#L0"),
    ]
    assert (
        hits[0]["citation"] == f"note:1#L2@{hashlib.sha256(b'the Disk is full').hexdigest()[:12]}"
    )


@pytest.mark.parametrize(
    ("options", "ids"), [("", [1, 2, 3]), ("case=sensitive", [2, 3]), ("word=true", [1, 3])]
)
def test_case_and_word_narrow_the_pages_and_the_count(api, options, ids):
    for number, body in enumerate(["DISK", "disks", "a disk"], 1):
        FleetNote.objects.create(id=number, body=body)
    found, url = [], f"/api/notes/search/?q=disk&limit=1&count=true&{options}"
    while url:
        page = api.get(url).json()
        found, url = found + [hit["id"] for hit in page["results"]], page["next"]
        assert page["count"] == len(ids)
    assert found == ids


def test_notes_say_that_they_have_no_regex_search(api):
    coverage = api.get("/api/notes/search/?q=a.b&mode=regex").json()["coverage"]
    assert (coverage["status"], coverage["problems"][0]["reason"]) == ("unavailable", "regex")
