"""One call gives an alert's runbook and what people learned, at every door."""

from uuid import UUID

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from searchapp.alerts.reading import names_in, tree_of
from searchapp.api.schemas import schema_of
from searchapp.models import FleetNote, SourceCollection
from searchapp.models.reference import mentions_in
from searchapp.notes.mirror.sync import sync
from searchapp.operations.alerts import AlertAnswer
from searchapp.runtime import limits
from tests.alerts.conftest import firing
from tests.alerts.test_runbooks import rule
from tests.mcp.test_tools import post
from tests.pages.conftest import texts
from tests.support.files import Folder
from tests.support.mind import note as minds_note
from tests.support.repositories import Checkout

PLAYBOOKS = """---
owner: dba
review_by: 2001-01-01
---
# Playbooks

## Replica lag

See [the dashboard][d] and [below](#disk).

```sh
pg_ctl status
```

## Disk

Delete old logs.

[d]: https://grafana.example/lag
"""
FILES = {
    "rules.yml": rule("playbooks.md#replica-lag", "ReplicaLagHigh"),
    "playbooks.md": PLAYBOOKS,
    "eu/MasterDown.md": "# In Europe\n\nReboot the master in frankfurt.\n",
    "us/MasterDown.md": "---\nslug: /dead-master\n---\n# In America\n\nReboot it in virginia.\n",
}


@pytest.fixture
def ask(api, runbooks):
    runbooks.write(FILES)
    return lambda name="", **more: api.get("/api/alerts/runbook/", {"name": name, **more}).json()


@pytest.fixture
def cite(api):
    def cite(path, line):
        place = {"collection": "runbooks", "path": path, "line": line}
        return api.get("/api/sources/read/", place).json()["citation"]

    return cite


def note(subject, body="", **more):
    return FleetNote.objects.create(subject=subject, body=body, **{"status": "published"} | more)


def subjects(notes):
    return [note["subject"] for note in notes]


def page_of(api, path, **query):
    return LexborHTMLParser(api.get(path, query).text)


def test_the_page_has_the_notes_and_then_the_alerts_own_section(ask, api):
    note("Check the slots", "A dead slot <b>holds</b> WAL.", tags=["alert:replica-lag-high"])
    page = page_of(api, "/alert/", name="ReplicaLagHigh", utm_source="slack")
    order = [node.id for node in page.css("#fit, #learned, #runbook, #rule, #firings")]
    assert order == ["fit", "learned", "runbook", "rule", "firings"]
    assert texts(page, ".citing-words") == ["A dead slot <b>holds</b> WAL."]
    assert texts(page, ".rendered :is(h1, h2, pre)") == ["Replica lag", "pg_ctl status"]
    links = [link.attributes["href"] for link in page.css(".rendered a")]
    assert links == ["https://grafana.example/lag", "/sources/runbooks/playbooks.md#s-disk"]
    assert texts(page, "#runbook .facts span")[:2] == [
        "Review overdue since 2001-01-01",
        "Owner: dba",
    ]

    answer = ask("ReplicaLagHigh")
    jsonschema.validate(answer, schema_of(AlertAnswer))
    assert (answer["runbook"]["line_number"], answer["runbook"]["end_line_number"]) == (7, 13)
    assert answer["notes"][0]["body"] == "A dead slot <b>holds</b> WAL."
    assert answer["rule"]["source_path"] == "rules.yml"
    tool = post(api, "find_runbook", {"name": "ReplicaLagHigh"}).json()["result"]
    assert tool["structuredContent"] == answer
    assert ask(text="[FIRING:1] ReplicaLagHigh (db-2)")["runbook"] == answer["runbook"]


def test_a_runbooks_own_data_line_need_not_be_a_line(runbooks, api):
    runbooks.write({"DiskFull.md": f'# DiskFull\n\n<span data-line="{"9" * 5_000}">Prune.</span>'})
    assert texts(page_of(api, "/alert/", name="DiskFull"), ".rendered p") == ["Prune."]


def test_labels_choose_among_twins_and_a_note_on_either_leads(ask, api, cite):
    note("Do not reboot the master", cite("us/MasterDown.md", 6))
    for region, first, other in [("frankfurt", "eu", "us"), ("virginia", "us", "eu")]:
        answer = ask("MasterDown", label=[f"region={region}", "alertname=ReplicaLagHigh"])
        assert answer["runbook"]["source_path"] == f"{first}/MasterDown.md"
        assert answer["others"][0]["source_path"] == f"{other}/MasterDown.md"
        assert subjects(answer["notes"]) == ["Do not reboot the master"]
    page = page_of(api, "/", q='alertname="MasterDown" region="frankfurt"')
    assert [node.id for node in page.css("#learned, #sources")] == ["learned", "sources"]
    assert texts(page, "#learned .citing-subject") == ["Do not reboot the master"]
    there = LexborHTMLParser(api.get(page.css("#fit a")[-1].attributes["href"]).text)
    assert texts(there, "#runbook h2") == ["runbooks/eu/MasterDown.md"]
    assert texts(page_of(api, "/", q="reboot virginia"), "#learned a") == texts(page, "#learned a")


@pytest.mark.both_databases
def test_notes_come_newest_first_and_only_those_of_the_section(ask, cite):
    note("On the section", cite("playbooks.md", 12))
    note("On another section", cite("playbooks.md", 17))
    note("Linked", "See https://hld.example/sources/runbooks/playbooks.md#s-replica-lag.")
    note("Linked elsewhere", "[Disks](/sources/runbooks/playbooks.md#L17)")
    note("Out of date", tags=["alert:ReplicaLagHigh"], status="archived")
    retagged = note("Retagged", tags=["alert:ReplicaLagHigh"])
    FleetNote.objects.filter(id=retagged.id).update(tags=["alert:Other"])
    note("Both", cite("playbooks.md", 9), tags=["Alert: replica lag high"])
    assert subjects(ask("ReplicaLagHigh")["notes"]) == ["Both", "Linked", "On the section"]


def test_newer_notes_on_other_sections_do_not_crowd_out_a_sections_own(ask, cite, monkeypatch):
    monkeypatch.setattr(limits, "CITATIONS", 2)
    for line in (12, 1, 15, 17):
        note(f"Line {line}", cite("playbooks.md", line))
    assert subjects(ask("ReplicaLagHigh")["notes"]) == ["Line 12"]


def test_a_link_puts_a_note_on_its_runbook_as_a_citation_does(api, db, tmp_path, settings):
    settings.HLD_DATA_DIR = tmp_path / "data"
    links = {
        "Forge": "(https://github.com/acme/ops/blob/main/us/MasterDown.md?plain=1#L6)",
        "Site": "<https://help.example/dead-master/>",
        "A twin": "https://github.com/acme/ops/blob/main/eu/MasterDown.md",
        "Another repository": "https://github.com/else/ops/blob/main/us/MasterDown.md",
    }
    for subject, link in links.items():
        note(subject, f"Failed over by {link} today.")
    checkout = Checkout(tmp_path / "ops").write(FILES)
    checkout.commit()
    checkout.git("remote", "add", "origin", "git@github.com:acme/ops.git")
    SourceCollection.objects.create(name="ops", root=checkout.root, site_url="https://help.example")
    place = {"collection": "ops", "path": "us/MasterDown.md", "about": "true"}
    cited_by = api.get("/api/sources/read/", place).json()["cited_by"]
    found = [(n["subject"], n["state"], n["citation"], n["line_number"]) for n in cited_by]
    assert found == [("Forge", "linked", None, 6), ("Site", "linked", None, None)]
    hit = api.get("/api/sources/search/", {"q": "virginia", "mode": "ranked"}).json()["results"][0]
    assert hit["citing_notes"] == 2
    page = page_of(api, "/sources/ops/us/MasterDown.md")
    assert texts(page, ".citing-subject") == ["Site", "Forge"]
    assert api.get("/api/citations/verify/", {"notes": "moved"}).json()["results"] == []


def test_nothing_of_a_restricted_runbook_reaches_an_outsider(ask, api, tmp_path):
    files = {"KeyLost.md": "# Unseal\n", "rules.yml": rule("KeyLost.md", "KeyLost")}
    root = Folder(tmp_path / "dba").write(files).root
    SourceCollection.objects.create(name="dba", root=root, restricted=True)
    note("Unseal", "As in https://hld.example/sources/dba/KeyLost.md", tags=["alert:KeyLost"])
    answer = ask("KeyLost")
    assert (answer["runbook"], answer["rule"], answer["notes"]) == (None, None, [])
    assert "KeyLost" not in api.get("/api/alerts/").text


def test_with_no_runbook_one_can_write_down_or_ask(ask, client, alice):
    name = 'Disk, "x" & <y> -in:a'
    assert client.get("/alert/", {"name": name}).url.startswith("/login/?next=/alert/%3Fname")
    client.force_login(alice)
    page = page_of(client, "/alert/", name=name)
    assert texts(page, "#fit p")[0] == f"No runbook for {name}."
    assert not page.css("#runbook")
    assert texts(page, ".actions a") == ["Write down what you did", "Ask for a runbook"]
    for link in page.css(".actions a"):
        form = LexborHTMLParser(client.get(link.attributes["href"]).text)
        sent = {field.attrs["name"]: field.attrs.get("value") or "" for field in form.css("input")}
        sent |= {"subject": sent["subject"] or "Restarted it", "body": "", "status": "published"}
        saved = LexborHTMLParser(client.post("/write/", sent, follow=True).text)
        assert saved.css_first("a.tag").attrs["href"].startswith("/alert/?name=Disk")
    page = page_of(client, "/alert/", name=name)
    assert texts(page, "#learned .citing-subject") == ["Restarted it"]
    assert texts(page, ".actions a") == ["Write down what you did", "asked for"]


def test_bad_parameters_are_named(ask):
    assert list(ask()) == list(ask("x" * 201)) == ["name"]
    assert list(ask("Down", label="severity")) == ["label"]
    assert ask("ReplicaLagHigh", text="[FIRING:1] MasterDown " * 2_000)["fit"] == "sure"
    assert ask("Xyzzy", text="[FIRING:1] MasterDown")["fit"] != "sure"


def test_the_command_prints_the_notes_first_and_fails_without_a_runbook(hldsearch, folder):
    folder.write(FILES)
    hldsearch.run("collection", "add", "runbooks", str(folder.root))
    hldsearch.run(
        "notes", "add", "Check the slots", "--body", "WAL", "--tags", "alert:ReplicaLagHigh"
    )
    found = hldsearch.run("runbook", "-", stdin="[FIRING:1] ReplicaLagHigh (db-2)\n")
    lines = found.stdout.splitlines()
    assert lines[0].endswith("Check the slots")
    assert "12: pg_ctl status" in lines
    assert lines[-1].startswith("runbooks/playbooks.md#L7-L13@")
    assert "Check the slots" in hldsearch.run("search", "--mode", "ranked", "ReplicaLagHigh").stderr
    assert hldsearch.run("runbook", "Xyzzy Down", status=1).stdout == ""


TEXT = st.text('aB1 ="\n:/().#?%é', max_size=30)


@given(TEXT, st.lists(TEXT, max_size=3), TEXT)
def test_an_alerts_name_is_its_only_name(name, labels, summary):
    name = " ".join(f"A{name}".split())
    assert names_in(tree_of(name, labels, f"alertname=Other {summary}")) == [name]


@given(TEXT, TEXT)
def test_a_url_is_found_whatever_stands_around_it(before, after):
    found = mentions_in("", f"{before} https://a.example/ops/01-Disk_Full/index.html {after}", [])
    assert "link:/diskfull" in [row["place"] for row in found]


@pytest.mark.parametrize("name", ["FirstDown", "SecondDown", "ThirdDown", "LastDown"])
def test_a_section_in_a_wrapper_is_shown_without_its_neighbours(api, runbooks, name):
    names = ("FirstDown", "SecondDown", "ThirdDown", "LastDown")
    sections = [f"## {n}\n\n- Mend {n}.\n\n" for n in names]
    runbooks.write({"all.md": "# All\n\n{}<div><div>\n\n{}{}</div></div>\n\n{}".format(*sections)})
    page = page_of(api, "/alert/", name=name)
    assert texts(page, ".rendered :is(h1, h2, li)") == [name, f"Mend {name}."]


def test_a_misspelt_name_tells_of_the_notes_that_the_caller_may_see(ask, api, tmp_path):
    SourceCollection.objects.create(name="dba", root=tmp_path / "dba", restricted=True)
    note("Slots", tags=["alert:ReplicaLagHigh"])
    note("Secret", "https://hld.example/sources/dba/a.md", tags=["alert:ReplicaLagHigher"])
    said = texts(page_of(api, "/alert/", name="replicalaghihg"), "#fit p")
    assert [s for s in said if "similar" in s] == ["A similar name has notes: ReplicaLagHigh"]
    assert len(ask("Xyzzy")["coverage"]["fit_sentences"]) == 1


def test_names_of_nothing_but_marks_are_told_apart(ask, fire, runbooks):
    runbooks.write({"_.md": "# ---\n\nNothing.\n"})
    note("Hot", tags=["alert:🔥"])
    fire(firing("🔥"))
    for name, count in [("🔥", 1), ("???", 0), ("🧊", 0)]:
        answer = ask(name)
        assert (answer["runbook"], len(answer["notes"])) == (None, count)
        assert answer["firings_in_30_days"] == count


def test_notes_of_the_mind_need_no_number_date_or_tags(mind, ask, api):
    key, link = str(UUID(int=7)), "https://hld.example/sources/runbooks/eu/MasterDown.md"
    mind.hold(
        minds_note(key, tags=["alert:MasterDown"], date_created=None),
        minds_note(str(UUID(int=8)), tags=None, body=link),
    )
    sync()
    assert [note["body"] for note in ask("MasterDown")["notes"]] == [link, "text"]
    assert texts(page_of(api, "/alert/", name="MasterDown"), ".citing-subject")[1] == f"Note {key}"
