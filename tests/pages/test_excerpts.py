"""What a result shows of its hit, and where it leads."""

from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from searchapp.markup.outline import Markup
from searchapp.markup.structure import roles_of, structure_of
from searchapp.models import FleetNote
from searchapp.pages.search.excerpts import Line, Prose, of_a_passage
from searchapp.pages.search.styled import Styled
from tests.pages.conftest import texts

GUIDE = """---
title: Failing over
weight: 3
---
## Promote

Stop the [old primary](https://wiki.example/a_(b)) first,
then **promote** the `replica`:

```sh
pg_ctl promote -D "$(ls *_data*)" \\*  # **now**
```
"""


def test_a_result_has_a_title_a_path_its_prose_as_prose_and_its_code_as_code(visit, runbooks):
    runbooks.write({"db/guide.md": GUIDE, "promote.sh": "# promote *it*"})
    page = visit("/", q="promote", glob="*.md")
    assert texts(page, "h3, .path") == ["Failing over › Promote", "runbooks/db/guide.md"]
    assert texts(page, ".prose") == ["Stop the old primary first, then promote the replica:"]
    assert texts(page, ".prose code") == ["replica"]
    assert texts(page, ".code .text") == [GUIDE.split("\n")[10]]
    page = visit("/", q="promote", glob="*.sh")
    assert texts(page, "h3, .code .text") == ["promote.sh", "# promote *it*"]


@pytest.mark.parametrize("mode", ["ranked", "exact"])
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("![The needle graph](img/a.png)", "Image: The needle graph"),
        ("[![needle](a.svg)](https://a.example/)", "Image: needle"),
        ("> [!bug]- See [[Pumps|needle]] <!-- old -->", "See needle"),
        ('<img src="a.png" alt="needle">', "Image: needle"),
        ("- [A needle][ref] in 1\\.15 &lt;b&gt;", "• A needle in 1.15 <b>"),
        ("| needle | `a_b` |", "needle | a_b"),
        ("See [the guide](docs/needle.md).", "See the guide (docs/needle.md)."),
        ("![Disks](needle.png)", "Image: Disks (needle.png)"),
        ("needle: VACUUM <table>, exit <code>", "needle: VACUUM <table>, exit <code>"),
        ("needle rm *.log **/*.tmp a[0][1] __init__", "needle rm *.log **/*.tmp a[0][1] __init__"),
    ],
)
def test_markup_goes_unless_it_holds_the_match_or_a_meaning(visit, runbooks, mode, written, shown):
    runbooks.write({"a.md": written})
    page = visit("/", q="needle", mode=mode)
    assert (texts(page, ".text"), texts(page, ".text mark")) == ([shown], ["needle"])


def test_a_long_code_block_is_code_wherever_it_is_cut(visit, runbooks):
    runbooks.write({"a.md": "```\n" + "echo one\n" * 300 + "echo **needle** \\.\n```\n"})
    assert "echo **needle** \\." in texts(visit("/", q="needle"), ".code .text")


def test_a_passage_deep_in_a_long_document_is_prose_too(visit, runbooks):
    runbooks.write({"a.md": "# Title\n" + "filler\n\n" * 1000 + "## Deep\n\nA **needle**."})
    assert texts(visit("/", q="needle"), "h3, .prose") == ["Title › Deep", "A needle."]


def test_a_long_passage_is_cut_to_its_match_and_its_link_names_that(visit, runbooks):
    filler = "Nothing of note is said in this sentence. " * 7
    text = f"# T\n\nA quorum. {filler}\n{filler}\n{filler}Then Etcd loses quorum. {filler}"
    runbooks.write({"a.md": text})
    FleetNote.objects.create(subject="S", body="one\nthe quorum")
    page = visit("/", q="quorum etcd")
    [shown] = texts(page, "#sources .text")
    assert ("Then Etcd loses quorum." in shown, len(shown) < 230) == (True, True)
    source, note = (urlsplit(a.attributes["href"]) for a in page.css("h3 a"))
    assert parse_qs(source.query) == {"mark": ["Etcd", "quorum"], "at": ["5"]}
    assert (source.fragment, note.query) == ("L1-L5", "mark=quorum&at=2")


def test_a_link_keeps_its_place_in_a_huge_line_and_has_few_and_short_marks(visit, runbooks):
    runbooks.write({"a": "w" * 5000 + " ".join(f"x{n}" for n in range(20)), "b": "x1" + "1" * 300})
    links = visit("/", q=r"x\d+", mode="regex").css("h3 a")
    a, b = (parse_qs(urlsplit(link.attributes["href"]).query) for link in links)
    assert (a["line"], "column" in a, a["mark"]) == (["1"], True, [f"x{n}" for n in range(8)])
    assert len(b["mark"][0]) == 200


PIECES = [
    *("a", "é", " ", " ", "\n", "\n", "    ", "`", "``", "```", "*", "**", "\\", "|", "#", "- "),
    *("[", "](", ")", "![", "<", ">", "<br>", "&lt;", "---\n", "title: ", "{#a}", "word. So " * 9),
]


@settings(max_examples=400)
@given(*[st.lists(st.sampled_from(PIECES), max_size=12).map("".join)] * 2)
def test_no_markup_hides_a_match_or_becomes_html(before, after):
    text, span = f"{before}QQ{after}", (len(before), len(before) + 2)
    roles = roles_of(structure_of(text.split("\n"), Markup.MARKDOWN))
    lines = list(map(Line, range(1, 99), Styled.of(text, [span]).lines(), roles))
    excerpt = of_a_passage("/", lines, Prose(is_markdown=True, wraps=True))
    assert (excerpt.marks, excerpt.best) == (["QQ"], before.count("\n") + 1)
    shown = sum((part.text for part in excerpt.parts), Styled.of(""))
    line = lines[excerpt.best - 1]
    is_above = line.role.name == "HEADING" or line.written.text.startswith("title")
    assert is_above or shown.marked == ["QQ"]
    tags = {node.tag for node in LexborHTMLParser(f"<p>{shown}").css("p *")}
    assert tags <= {"mark", "code", "b"}
