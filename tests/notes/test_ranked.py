import pytest
from django.db import connection
from django.test import Client

from searchapp.models import FleetNote, SynonymGroup
from searchapp.notes.ranked import index, search
from searchapp.text.citation import digest_of

pytestmark = pytest.mark.both_databases


@pytest.fixture(autouse=True)
def _own_index(settings, tmp_path):
    settings.HLD_DATA_DIR = tmp_path


@pytest.fixture(params=["from the index", "before they are indexed"])
def ask(request, api):
    def ask(q, **parameters):
        if request.param == "from the index":
            index.update_index()
        response = api.get("/api/notes/search/", {"q": q, "mode": "ranked", **parameters})
        assert response.status_code == 200, response.text
        return response.json()

    return ask


def note(subject, body="", **fields):
    return FleetNote.objects.create(subject=subject, body=body, **fields)


def subjects(answer):
    return [hit["subject"] for hit in answer["results"]]


@pytest.mark.both_engines
def test_a_question_finds_a_cited_passage(ask):
    found = note("Queue", "Intro.\n\n## Retries\n\nJobs retry three times.")
    note("Cron", "Jobs run at night.")
    answer = ask("how often are jobs retried?", explain="true")
    hit = answer["results"][0]
    assert subjects(answer) == ["Queue", "Cron"]
    assert (hit["heading"], hit["match"]) == ("Queue > Retries", "words")
    assert hit["citation"] == f"note:{found.id}#L3-L5@{digest_of(hit['text'].splitlines())}"
    assert [hit["text"][start:end] for start, end in hit["spans"]] == ["Retries", "Jobs", "retry"]
    assert sum(hit["explain"].values()) == pytest.approx(hit["score"], abs=0.001)
    assert answer["coverage"]["missing_terms"] == ["often"]
    assert (answer["coverage"]["exact_match"], answer["coverage"]["status"]) == (False, "complete")


def test_exact_wins_in_a_subject_a_body_or_tags(ask):
    note("Lag", "replicas lag, lag replica")
    note("The replica lags", "unrelated")
    note("Tagged", "other", tags=["replica lag"])
    answer = ask("replica lag")
    assert [hit["match"] for hit in answer["results"]] == ["exact", "exact", "words"]
    first = next(hit for hit in answer["results"] if hit["subject"] == "The replica lags")
    assert (first["line_number"], first["text"], first["spans"]) == (
        0,
        "The replica lags",
        [[4, 15]],
    )


@pytest.mark.both_engines
def test_identifiers_quotes_synonyms_and_filters(ask):
    SynonymGroup.objects.all().delete()
    SynonymGroup.objects.create(words="undo, roll back")
    note("One", "DEP-1042 made us roll back", tags=["deploy"])
    note("Two", "undo 9999", status="archived")
    assert subjects(ask("DEP-9999")) == []
    assert ask("DEP-9999")["coverage"]["missing_terms"] == ["DEP-9999"]
    assert subjects(ask("undoing")) == ["Two", "One"]
    assert ask("undoing")["coverage"]["synonyms"] == {"undoing": ["roll back"]}
    assert subjects(ask('undo "made us"')) == subjects(ask("undo", tag="deploy")) == ["One"]
    assert subjects(ask("undo", status="archived")) == ["Two"]


@pytest.mark.both_engines
def test_an_edit_is_ranked_at_once_and_pages_go_on(ask):
    notes = [note(str(n), "disk") for n in range(3)]
    assert subjects(ask("disks", limit=2)) == ["0", "1"]
    FleetNote.objects.filter(id=notes[0].id).update(body="tape")
    first = ask("disks", limit=1)
    assert subjects(first) + subjects(ask("disks", cursor=first["cursor"])) == ["1", "2"]


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.both_engines
def test_every_way_of_writing_a_note_is_in_the_next_answer(api, is_indexed):
    def found(q):
        return subjects(api.get("/api/notes/search/", {"q": q, "mode": "ranked"}).json())

    first, second = note("One", "disk"), note("Two", "disk")
    assert not is_indexed or index.update_index() == 2
    assert found("disks") == ["One", "Two"]
    FleetNote.objects.filter(id=first.id).update(body="tape")
    FleetNote.objects.bulk_create([FleetNote(subject="Three", body="tape")])
    assert (found("disks"), found("tapes")) == (["Two"], ["One", "Three"])
    with connection.cursor() as cursor:
        cursor.execute("UPDATE searchapp_fleetnote SET body = 'drum' WHERE id = %s", [first.id])
    second.delete()
    assert (found("disks"), found("tapes"), found("drums")) == ([], ["Three"], ["One"])


@pytest.mark.both_engines
def test_every_note_is_ranked_however_many_match(ask):
    note("Old", "disk quota")
    FleetNote.objects.bulk_create(FleetNote(subject="New", body=w) for w in ["disk", "quota"] * 300)
    answer = ask("quotas of disks", count="true")
    assert (subjects(answer)[0], answer["count"]) == ("Old", 601)
    assert answer["coverage"]["status"] == "complete"


def test_far_behind_its_notes_it_gives_those_with_the_whole_query_and_says_so(api, monkeypatch):
    monkeypatch.setattr(search, "_NOTES_READ", 2)
    for subject in ("disk full", "disk", "full"):
        note(subject)
    answer = api.get("/api/notes/search/", {"q": "disk full", "mode": "ranked"}).json()
    assert (subjects(answer), answer["coverage"]["status"]) == (["disk full"], "partial")
    assert answer["coverage"]["problems"][0]["reason"] == "not_indexed_yet"


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.both_engines
def test_drafts_do_not_show_even_as_known_words(db, settings, is_indexed):
    settings.HLD_PUBLIC_READ = True
    note("Draft", "takeover")
    assert not is_indexed or index.update_index()
    answer = Client().get("/api/notes/search/", {"q": "takeovers", "mode": "ranked"}).json()
    assert (answer["results"], answer["coverage"]["missing_terms"]) == ([], ["takeovers"])


@pytest.mark.parametrize(
    ("written", "asked"),
    [("scalability", "scalable"), ("retry", "retries"), ("hoping", "hopes"), ("dying", "dying")],
)
def test_a_word_is_found_although_its_stem_is_spelt_otherwise(ask, written, asked):
    note("Found", written)
    assert subjects(ask(f"what about {asked}?")) == ["Found"]
