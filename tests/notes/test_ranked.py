import pytest
from django.test import Client

from searchapp.core import limits
from searchapp.core.citation import digest_of
from searchapp.models import FleetNote, SynonymGroup
from searchapp.notes import candidates


@pytest.fixture(params=["few notes", "many notes"])
def ask(request, api, monkeypatch):
    if request.param == "many notes":
        monkeypatch.setattr(limits, "RANKED_NOTES", 5)
        FleetNote.objects.bulk_create(FleetNote(subject="zzz") for _ in range(6))

    def ask(q, **parameters):
        response = api.get("/api/notes/search/", {"q": q, "mode": "ranked", **parameters})
        assert response.status_code == 200, response.text
        return response.json()

    return ask


def note(subject, body="", **fields):
    return FleetNote.objects.create(subject=subject, body=body, **fields)


def subjects(answer):
    return [hit["subject"] for hit in answer["results"]]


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
    note("Lag replica", "replicas lag, lag replica")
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


def test_identifiers_quotes_synonyms_and_filters(ask):
    SynonymGroup.objects.create(words="undo, roll back")
    note("One", "DEP-1042 made us roll back", tags=["deploy"])
    note("Two", "undo 9999", status="archived")
    assert subjects(ask("DEP-9999")) == []
    assert ask("DEP-9999")["coverage"]["missing_terms"] == ["DEP-9999"]
    assert subjects(ask("undoing")) == ["Two", "One"]
    assert ask("undoing")["coverage"]["synonyms"] == {"undoing": ["roll back"]}
    assert subjects(ask('undo "made us"')) == subjects(ask("undo", tag="deploy")) == ["One"]
    assert subjects(ask("undo", status="archived")) == ["Two"]


def test_an_edit_is_ranked_at_once_and_pages_go_on(ask):
    notes = [note(str(n), "disk") for n in range(3)]
    assert subjects(ask("disks", limit=2)) == ["0", "1"]
    FleetNote.objects.filter(id=notes[0].id).update(body="tape")
    first = ask("disks", limit=1)
    assert subjects(first) + subjects(ask("disks", cursor=first["cursor"])) == ["1", "2"]


def test_an_old_note_with_every_word_is_found_and_a_cut_is_reported(api, monkeypatch):
    monkeypatch.setattr(limits, "RANKED_NOTES", 3)
    monkeypatch.setattr(candidates, "_NOTES_OF_A_TERM", 4)
    note("Old", "disk quota")
    for word in ["disk", "quota"] * 6:
        note("New", word)
    answer = api.get("/api/notes/search/", {"q": "quotas of disks", "mode": "ranked"}).json()
    assert (subjects(answer)[0], answer["count"]) == ("Old", None)
    assert answer["coverage"]["problems"][0]["reason"] == "ranking_depth"


def test_drafts_do_not_show_even_as_known_words(db, settings):
    settings.HLD_PUBLIC_READ = True
    note("Draft", "takeover")
    answer = Client().get("/api/notes/search/", {"q": "takeovers", "mode": "ranked"}).json()
    assert (answer["results"], answer["coverage"]["missing_terms"]) == ([], ["takeovers"])


@pytest.mark.parametrize(
    ("written", "asked"),
    [("scalability", "scalable"), ("retry", "retries"), ("hoping", "hopes"), ("dying", "dying")],
)
def test_a_word_is_found_although_its_stem_is_spelt_otherwise(ask, written, asked):
    note("Found", written)
    assert subjects(ask(f"what about {asked}?")) == ["Found"]
