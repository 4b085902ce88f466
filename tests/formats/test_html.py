import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from searchapp.access.collections import as_collection
from searchapp.markup.html import visible_lines
from searchapp.models import SourceCollection
from tests.support.files import marked
from tests.support.index import index

pytestmark = pytest.mark.libraries

PAGE = """\
<html><head><title>Wiki</title>
<script>var tracker = "restart limit";</script></head>
<body class="sidebar"><!-- draft -->
<h2>Crash <em>loops</em></h2>
<p>The re<b>start</b>&nbsp;limit is
reached at caf&eacute; &amp; bar. <a href="other.html#top">More</a></p>
<table><tr><td>DEP-1</td><td>first</td></tr></table>
<pre>  kubectl logs &lt;pod&gt;
done</pre><img src="https://a.example/pixel.png" onerror="x()">
</body></html>
"""
VISIBLE = (
    "The restart limit is reached at café & bar. More\nDEP-1 | first\n  kubectl logs <pod>\ndone"
)


@pytest.fixture(params=[PAGE, PAGE.replace("is\nreached", "is reached").replace(">\n", ">")])
def wiki(request, holding):
    folder = holding({"a.html": request.param})
    index(folder.collection)
    return folder


def test_exact_search_stays_on_the_raw_lines(wiki):
    assert len(wiki.lines("caf&eacute;")) == len(wiki.lines("sidebar")) == 1
    assert wiki.lines("café") == []


@pytest.mark.parametrize("phrase", ["restart limit is reached", "café & bar", "logs <pod>"])
def test_tags_entities_and_line_ends_do_not_split_a_phrase(wiki, phrase):
    (hit,) = wiki.ask(phrase).results
    assert (hit.match == "exact", marked(hit), hit.heading) == (
        True,
        [phrase],
        "Wiki > Crash loops",
    )
    assert hit.text == f"Wiki\nCrash loops\n{VISIBLE}"
    assert (
        hit.citation == wiki.read("a.html", start=hit.line_number, end=hit.end_line_number).citation
    )


@pytest.mark.parametrize("unseen", ["tracker", "sidebar", "draft", "eacute", "href", "table"])
def test_what_a_reader_does_not_see_is_not_ranked(wiki, unseen):
    assert wiki.ask(unseen).results == []


PIECES = [
    "<p>",
    "</p>",
    "<pre>",
    "<h1>",
    "<td>",
    "<script>",
    "<![",
    "<!--",
    "&#10;",
    "a",
    " ",
    "\n",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_markup_gives_lines_that_stand_in_the_file(markup):
    raw = markup.split("\n")
    for line in visible_lines(raw):
        assert 1 <= line.first <= line.last <= len(raw)
        assert "\n" not in line.text


def test_a_character_reference_of_thousands_of_digits_is_indexed(holding):
    folder = holding({"a.html": f"<p>Drain the node.</p><p>&#{'9' * 5_000};</p>"})
    index(folder.collection)
    assert [hit.text for hit in folder.ask("drain").results] == ["Drain the node."]


def test_the_page_shows_it_as_text_and_rendered_and_a_quote_of_it_verifies(runbooks, api):
    runbooks.write({"a.html": PAGE, "other.html": ""})
    index(as_collection(SourceCollection.objects.get()))
    results = LexborHTMLParser(api.get("/?q=kubectl").text)
    assert [row.text() for row in results.css(".line")][-2:] == ["8  kubectl logs <pod>", "9done"]

    rendered = LexborHTMLParser(api.get("/sources/runbooks/a.html?view=rendered").text)
    page = rendered.css_first(".rendered")
    assert (
        page.css_first("a").attributes["href"] == "/sources/runbooks/other.html?view=rendered#s-top"
    )
    assert (page.css("script, img"), "tracker" in page.text()) == ([], False)

    hit = api.get("/api/sources/search/?q=kubectl&mode=ranked").json()["results"][0]
    claim = {"citation": hit["citation"], "quote": hit["text"]}
    verdicts = api.post("/api/citations/verify/", {"citations": [claim]}, "application/json").json()
    assert (hit["visible_text"], verdicts["results"][0]["state"]) == (True, "unchanged")
