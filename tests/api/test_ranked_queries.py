"""What a ranked Query means across layers, collections and callers."""

import json
from urllib.parse import urlencode

import pytest
from django.contrib.auth.models import Group

from searchapp.models import FleetNote, SourceCollection
from tests.support.files import Folder


@pytest.fixture
def ask(api, runbooks, tmp_path):
    runbooks.write({"a.md": "disk quota", "b.sh": "disk image tag:2.14.1"})
    for name, text in {"wiki": "disk zookeeper", "secret": "disk takeover"}.items():
        root = Folder(tmp_path / name).write({f"{name}.md": text}).root
        stored = SourceCollection.objects.create(name=name, root=str(root))
    stored.groups.add(Group.objects.create(name="board"))
    FleetNote.objects.create(subject="disk one", tags=["db"], status="published")
    FleetNote.objects.create(subject="disk two", body="pgbouncer can’t", status="draft")

    def ask(query, **more):
        return api.get("/api/search/", {"q": query, "mode": "ranked", **more}).json()

    return ask


def found(answer):
    hits = (hit for layer in ("sources", "notes") for hit in answer[layer]["results"])
    return " ".join(sorted(hit.get("source_path") or hit["subject"][5:] for hit in hits))


@pytest.mark.parametrize(
    ("query", "parameters", "expected"),
    [
        ("disk in:wiki", {}, "wiki.md"),
        ("disk in:wiki in:runbooks path:*.md", {}, "a.md wiki.md"),
        ("disk -in:wiki -path:*.sh", {}, "a.md one two"),
        ("disk tag:DB", {}, "one"),
        ("disk in:wiki NOT tag:db status:draft", {}, "two wiki.md"),
        ("disk -status:draft", {}, "a.md b.sh one wiki.md"),
        ("disk in:wiki", {"collection": "runbooks"}, ""),
        ("disk path:*.sh", {"glob": "*.md"}, ""),
        ("disk path:a.*", {"glob": "*.md"}, "a.md"),
        ("disk status:draft", {"status": "published"}, ""),
        ("in:runbooks", {}, "a.md b.sh"),
        ("disk in:wiki", {"literal": "true", "glob": "*.sh", "tag": "db"}, "b.sh one"),
        ("disk in:wiki", {"mode": "exact"}, ""),
    ],
)
def test_filters_only_narrow(ask, query, parameters, expected):
    assert found(ask(query, **parameters)) == expected


@pytest.mark.parametrize("text", ["tag:2.14.1", "status:503", "in:secret", "path:/x", "path:*.x"])
def test_a_filter_that_names_nothing_is_text(ask, text):
    answer = ask(f"image {text}")
    assert found(answer) == "b.sh"
    assert answer["notes"]["coverage"]["read_as"]["detail"].endswith("since it names nothing.")


@pytest.mark.both_engines
def test_words_are_corrected_from_all_that_the_caller_may_see_and_no_more(ask):
    def corrected(query, **more):
        return ask(query, **more)["sources"]["coverage"]["read_as"].get("corrected")

    assert found(ask("pgbuoncer")) == "two"
    assert corrected("pgbuoncer", layers="sources") == {"pgbuoncer": "pgbouncer"}
    assert corrected("zookepper in:runbooks") == {"zookepper": "zookeeper"}
    assert corrected("takeovre") is None
    FleetNote.objects.create(subject="quote")
    assert corrected("quote", layers="sources") is None


@pytest.mark.both_engines
def test_nowhere_is_told_from_outside_the_filter(ask):
    answer = ask("zookeeper takeover pgbouncer?", collection="runbooks", status="published")
    sources, notes = (answer[layer]["coverage"] for layer in ("sources", "notes"))
    assert sources["missing_terms"] == ["takeover", "pgbouncer"]
    assert (sources["outside_filter"], notes["outside_filter"]) == (["zookeeper"], ["pgbouncer"])


def test_an_empty_exact_answer_of_notes_tells_of_a_loose_match_within_its_filters(ask):
    assert ask("can't", mode="exact")["notes"]["coverage"]["suggestion"]["query"] == '"can\'t"'
    assert "suggestion" not in ask("can't", mode="exact", tag="db")["notes"]["coverage"]
    assert found(ask('"can\'t"')) == "two"


@pytest.mark.parametrize("route", ["search", "sources/search", "notes/search"])
def test_a_post_answers_as_a_get_does(api, ask, route):
    url, asked = f"/api/{route}/", {"q": "disk\n" + "é " * 9_000, "mode": "ranked", "limit": 1}
    got = api.get(url, asked).json()
    assert "disk" in str(got.get("notes", got)["results"])
    assert api.post(url, asked, content_type="application/json").json() == got
    form = "application/x-www-form-urlencoded"
    assert api.post(url, urlencode(asked), content_type=form).json() == got


@pytest.mark.parametrize(
    ("body", "parameter"),
    [([], "q"), ({"q": {}}, "q"), ({"q": "x" * 2_001}, "q"), ({"q": "x", "limt": 1}, "limt")],
)
def test_a_bad_post_is_refused_by_name(api, body, parameter):
    response = api.post("/api/search/", body, content_type="application/json")
    assert (response.status_code, list(response.json())) == (400, [parameter])


def test_an_unknown_collection_is_refused_also_where_none_may_be_seen(api):
    response = api.get("/api/sources/search/", {"q": "x", "mode": "ranked", "collection": "a"})
    assert (response.status_code, list(response.json())) == (400, ["collection"])


def test_quotes_that_leave_nothing_are_dropped_on_every_page(ask):
    answer = ask('disk "blue" -quota')
    assert found(answer) == "b.sh one two wiki.md"
    said = answer["sources"]["coverage"]["read_as"]["detail"]
    assert said.startswith('Searched without the quotes, since "blue" left nothing.')
    cursor = ask('disk "blue"', limit=1)["sources"]["cursor"]
    assert len(ask('disk "blue"', cursor=cursor)["sources"]["results"]) == 2
    assert found(ask('disk "pgbouncer"')) == "two"
    assert found(ask('disk "blue"', literal="true")) == found(ask('"qouta"')) == ""


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("disk in:wikki", "disk in:wiki"),
        ("tag:dbs", "tag:db"),
        ("in:secrte", None),
        ("tag:qouta", None),
    ],
)
def test_the_filter_that_was_meant_is_offered(ask, query, meant):
    coverage = ask(query)["sources"]["coverage"]
    assert (coverage["did_you_mean"], coverage["read_as"].get("corrected")) == (meant, None)


@pytest.mark.parametrize("escape", ["\x1b", r"\u001b", "^[", r"\033"])
def test_colours_are_stripped(ask, escape):
    (hit, *_) = ask(f"{escape}[1;31mdisk{escape}[0m quota")["sources"]["results"]
    assert (hit["source_path"], hit["match"]) == ("a.md", "exact")


def test_a_large_webhook_is_read_behind_a_filter(api, ask):
    alerts = [{"labels": {"alertname": "ZookeeperDisk", "pod": f"zk-{n}"}} for n in range(9_000)]
    query = "in:wiki " + json.dumps({"alerts": alerts, "version": "4"}, indent=2)
    answer = api.post(
        "/api/search/", {"q": query, "mode": "ranked"}, content_type="application/json"
    ).json()
    coverage = answer["sources"]["coverage"]
    assert (found(answer), coverage["alert"]["name"]) == ("wiki.md", "ZookeeperDisk")
    assert "only the start and the end" in coverage["read_as"]["detail"]
