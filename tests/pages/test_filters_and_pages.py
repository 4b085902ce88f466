import pytest
from django.contrib.auth.models import Group
from django.db import connection
from selectolax.lexbor import LexborHTMLParser

from searchapp.access.collections import as_collection
from searchapp.models import FleetNote, SourceCollection
from searchapp.pages.search import results
from tests.pages.conftest import texts
from tests.pages.test_results import link
from tests.support.files import Folder
from tests.support.index import index
from tests.support.web_pages import brave_results

MODES = pytest.mark.parametrize("mode", ["ranked", "exact"])


@pytest.fixture
def many(runbooks, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "_SECONDS_TO_COUNT", 5)
    runbooks.write({f"{n}.md": f"disk full {n}" for n in range(60)} | {"a.sh": "disk full"})
    # It has every n-gram of the Query, but not the Query.
    runbooks.write({"apart.txt": "disk fuel, a risk full"})
    for name in ("wiki", "secret"):
        (other := Folder(tmp_path / name)).write({"a.md": "disk full", f"b.{name}": "disk full"})
        stored = SourceCollection.objects.create(name=name, root=str(other.root))
    stored.groups.add(Group.objects.create(name="dba"))
    for stored in SourceCollection.objects.all():
        index(as_collection(stored))
    for n in range(25):
        FleetNote.objects.create(subject="disk full", tags=["Ops", "on call"] if n < 3 else ["ops"])
    FleetNote.objects.create(subject="other", tags=["on call"])
    return runbooks


def offered(page):
    return texts(page, "#filters a")


@MODES
def test_filters_count_all_that_the_caller_may_see_and_keep_the_query(visit, many, mode):
    page = visit("/", q='"disk full"' if mode == "ranked" else "disk full", mode=mode)
    assert texts(page, ".total") == ["63 hits in 63 files", "25 notes"]
    assert offered(page) == [
        *("runbooks 61", "wiki 2", ".md 61", ".sh 1", ".wiki 1", "Ops 25", "on call 3")
    ]
    narrowed = visit(link(visit(link(page, "wiki 2")), ".md 1"))
    assert texts(narrowed, ".path") == ["wiki/a.md"]
    assert len(visit(link(narrowed, ".md 1")).css(".path")) == 2
    for choice in ("#filters a[title^='on call']", "#notes .tag + .tag"):
        tagged = visit(
            visit("/", q="disk", mode=mode, limit=30).css_first(choice).attributes["href"]
        )
        assert (texts(tagged, "h3 a"), texts(tagged, "[name=q]")[0]) == (["disk full"] * 3, "disk")
    assert visit(link(tagged, "on call 3")).css(".path")


@pytest.mark.parametrize(
    "asked",
    [
        *({"q": q} for q in ("disk full", "isk ful", "full -fuel", "disk 7", "roll back disk")),
        {"q": "disk", "mode": "exact", "word": "true"},
        {"q": "d.sk", "mode": "regex"},
    ],
)
def test_the_total_is_what_paging_gives_and_there_is_a_way_back(visit, many, asked):
    # Where nothing fits, no total is shown.
    many.write({"undo.md": "Roll back the disk."})
    pages = [visit("/", **asked, layers="sources")]
    while following := pages[-1].css_first("[rel=next]"):
        pages.append(visit(following.attributes["href"]))
    total = sum(len(page.css(".block")) for page in pages)
    assert texts(pages[0], ".total")[0].startswith(f"{total} hits in")
    assert texts(pages[-1], ".total")[0].startswith(f"61–{total} of {total} hits")
    page = pages.pop()
    for earlier in reversed(pages):
        page = visit(page.css_first("[rel=prev]").attributes["href"])
        assert texts(page, ".path, .total") == texts(earlier, ".path, .total")
    assert not page.css("[rel=prev]")


@MODES
def test_notes_page_back_too(visit, many, mode):
    page = visit("/", q="disk", mode=mode, layers="notes", limit=10)
    second = visit(link(page, "Next"))
    back = visit(link(visit(link(second, "Next")), "Previous"))
    assert texts(back, ".total") == ["11–20 of 25 notes"]
    assert [a.html for a in back.css("h3 a")] == [a.html for a in second.css("h3 a")]


@MODES
def test_typing_does_not_wait_for_a_count(visit, many, mode):
    page = visit("/live/", q="disk", mode=mode, layers="sources")
    assert (texts(page, ".total"), page.css(".count")) == (["20+ hits"], [])
    assert texts(visit(link(page, "Count all")), ".total") == ["64 hits in 64 files"]
    assert offered(visit("/live/", q="disk", mode=mode, kind="sh", layers="sources")) == [
        *("runbooks 1", ".sh 1")
    ]


def test_a_page_past_the_end_or_a_bad_one_says_so(visit, many):
    page = visit("/", q="disk", skip=500)
    assert (page.css("#nothing"), link(page, "first page")) == ([], "/?q=disk")
    assert "skip" in visit("/", 400, q="disk", skip="-1").css_first("[role=alert]").text()


@MODES
@pytest.mark.parametrize("path", ["a.md", "[old] 2023/{a,b}.md", "runbooks/b.md", "d/a.md"])
def test_a_path_copied_from_a_result_is_a_filter(visit, runbooks, mode, path):
    runbooks.write(dict.fromkeys([path, "a.md", "x/a.md", "b.md"], "disk"))
    path = f"runbooks/{path}"
    assert path in texts(visit("/", q="disk", mode=mode), ".path")
    assert texts(visit("/", q=f'disk path:"{path}"', mode=mode), ".path") == [path]
    assert texts(visit("/", q="disk", glob=f"{path} ", mode=mode), ".path") == [path]


def test_a_folder_named_like_its_collection_keeps_its_globs(visit, runbooks):
    runbooks.write({"a.md": "disk", "runbooks/a.md": "disk"})
    for glob in ("runbooks/", "runbooks/*.md", "runbooks/a.md"):
        assert texts(visit("/", q="disk", glob=glob), ".path") == ["runbooks/runbooks/a.md"]


@pytest.mark.parametrize("name", ["[old] 2023", "{a,b}", "o*", "a\\b", "!o"])
def test_search_this_folder_takes_its_name_as_it_is(visit, runbooks, name):
    runbooks.write({f"{folder}/a.md": "disk" for folder in (name, "o 2023", "a", "ab")})
    fields = visit(link(visit("/sources/runbooks/"), name)).css("main [type=hidden]")
    page = visit("/", q="disk", **{f.attributes["name"]: f.attributes["value"] for f in fields})
    assert texts(page, ".path") == [f"runbooks/{name}/a.md"]


@MODES
def test_a_filter_that_nothing_passes_is_named(visit, many, mode):
    for asked, said in [
        ({"glob": "*.rst"}, "No file matches the path *.rst."),
        ({"glob": ["*.md", "*.secret"]}, "No file matches the path *.secret."),
        ({"q": "disk in:wiki path:*.sh"}, "No file in wiki matches the path *.sh."),
        ({"tag": "dba"}, "No note has the tag dba."),
    ]:
        page = visit("/", **{"q": "disk", "mode": mode} | asked)
        assert texts(page, "p.problem") == [f"{said} Search without it"]
        assert not visit(link(page, "without it")).css("p.problem")
    assert "Read path:*.rst as text" in visit("/", q="disk path:*.rst", mode=mode).body.text()


def test_a_suggestion_keeps_the_filters(visit, runbooks):
    runbooks.write({"my docs/a.md": "disk is fúll", "b.md": "disk is fúll"})
    index(as_collection(SourceCollection.objects.get()))
    page = visit("/", q='"full disk" path:"my docs/" -"is empty"')
    assert texts(page, ".path") == ["runbooks/my docs/a.md"]
    assert "Searched without the quotes" in page.css_first("#read-as").text()
    page = visit("/", q='is full path:"my docs/"', mode="exact")
    assert texts(visit(link(page, "Show where")), ".path") == ["runbooks/my docs/a.md"]


def test_the_web_is_not_offered_while_it_is_off(visit, runbooks, client):
    client.cookies["layers"] = "sources+web"
    page = visit("/", q="x")
    assert (page.css("[value=web], #web"), "the web" in page.css_first("main").text()) == (
        [],
        False,
    )


def test_the_links_of_a_page_from_elsewhere_do_not_make_its_layers_last(visit, many, client):
    page = client.get("/?q=disk&layers=sources", headers={"Sec-Fetch-Site": "cross-site"})
    visit(link(LexborHTMLParser(page.text), "wiki 2"))
    assert "layers" not in client.cookies


def test_web_results_are_linked_and_not_headed_by_no_results(brave, visit, runbooks):
    brave.replies(brave_results(("Title", "https://a.example/", "x")))
    page = visit(link(visit("/", q="x"), "Search the web"))
    assert texts(page, "#web h3") == ["Title"]
    page = visit("/", q="x", layers="sources,notes,web")
    assert link(page, "Web results") == "#web"
    assert texts(page, "main h2") == ["Web from Brave"]
    assert "Nothing in Sources or notes." in texts(page, "#nothing")[0]


def test_what_was_not_searched_is_always_a_link_away(visit, runbooks):
    runbooks.write({"a.md": "disk", "plan.vsdx": b"PK\3\4"})
    listed = visit(link(visit("/", q="disk"), "Files not searched"))
    for page in (listed, visit("/sources/runbooks/")):
        assert link(page, "plan.vsdx") == "/sources/runbooks/plan.vsdx?view=original"


def test_a_tag_leaves_sources_out_only_while_it_is_on(visit, many):
    tagged = visit(link(visit("/", q="disk"), "on call 3"))
    assert (texts(tagged, ".total"), tagged.css(".path")) == (["3 notes"], [])
    # What the form sends once the tag's box is unticked.
    layers = [box.attrs["value"] for box in tagged.css("[name=layers][checked]")]
    assert visit("/live/", q="disk", layers=layers).css(".path")


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"q": "disk call zebra in:runbooks"}, "Found nowhere: zebra.|elsewhere: call."),
        ({"q": "disk fuel zebra tag:ops"}, "Found nowhere: zebra.|elsewhere: fuel."),
        ({"q": "disk fuel zebra", "tag": "ops"}, "Found nowhere: zebra.|elsewhere: fuel."),
        ({"q": "disk fuel", "layers": "notes"}, "Not in notes: fuel."),
    ],
)
def test_found_nowhere_is_not_said_of_a_layer_that_was_left_out(visit, many, asked, said):
    hints = " ".join(texts(visit("/", **asked), ".hint"))
    assert [part for part in said.split("|") if part not in hints] == []


@pytest.fixture
def rows_in_reverse(db):
    """No database promises an order unasked, and SQLite can be made to show it."""
    if is_sqlite := connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA reverse_unordered_selects = ON")
    yield
    if is_sqlite:
        connection.cursor().execute("PRAGMA reverse_unordered_selects = OFF")


@pytest.mark.parametrize("others", [1, 25])
def test_a_tag_is_spelt_as_in_its_first_note(visit, runbooks, rows_in_reverse, others):
    FleetNote.objects.create(subject="A long story", body="It was full, that disk.", tags=["Ops"])
    for _ in range(others):
        FleetNote.objects.create(subject="disk full", tags=["ops"])
    FleetNote.objects.create(subject="disk full", tags=["db"])
    assert f"Ops {others + 1}" in offered(visit("/", q="disk full", mode="ranked"))
