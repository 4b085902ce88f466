import os
from base64 import b64decode

import pytest
from django.contrib.auth.models import Group
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from searchapp.access.collections import as_collection
from searchapp.collections.documents.upkeep import extract_all
from searchapp.markup import rendering
from searchapp.markup.rendering import sandbox
from searchapp.markup.rendering.addresses import Address, resolve_addresses
from searchapp.markup.rendering.layout import Layout
from searchapp.models import FleetNote, SourceCollection
from tests.formats.conftest import sample
from tests.pages.conftest import texts

pytestmark = pytest.mark.libraries

PNG = b"\x89PNG\r\n\x1a\n"
GUIDE = """\
---
title: Guide
---
## Roll `back`!

See [up](../b.md#set-up), [root](/c.sh#L2), [here](#roll-back) and [out](https://a.example/x).
![chart](https://a.example/pixel.png) <img src="//a.example/pixel.png" srcset="//a.example/x">

Run kubectl delete <pod-name> <b onclick="x()">now</b>. [x](javascript:alert(1))
<a href="javascript:alert(1)">y</a> <a href="data:text/html,x">z</a>

<script>alert(1)</script>
"""


@pytest.fixture
def shown(visit, runbooks):
    def shown(text, name="a.md", **others):
        runbooks.write({name: text, **others})
        return visit(f"/sources/runbooks/{name}?view=rendered").css_first(".reading")

    return shown


def test_markdown_is_rendered_safely_with_working_links(shown):
    page = shown(GUIDE, "d/a.md", **{"b.md": "", "c.sh": ""})
    assert [a.attributes.get("href") for a in page.css("a")] == [
        "/sources/runbooks/b.md#s-set-up",
        "/sources/runbooks/c.sh#L2",
        "#s-roll-back",
        "https://a.example/x",
        "https://a.example/pixel.png",
        *(None, None),
    ]
    assert [heading.id for heading in page.css("h2")] == ["s-roll-back"]
    assert not page.css("img, script, [onclick]")
    assert "delete <pod-name> now" in page.text()
    assert page.css_first("#L9").parent.css_first("b").text() == "now"


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("Run VACUUM <table> now", "Run VACUUM <table> now"),
        ("exit code <code> of <code>ls</code>", "exit code <code> of ls"),
        ("<a> <b> <input> <img> <summary> </div>", "<a> <b> <input> <img> <summary> </div>"),
        ("<table>\nis its name", "<table> is its name"),
        ("ends in <code>\n\nand </code> later", "ends in <code> and </code> later"),
        ("DROP <table>\n\n<table><tr><td>a<td> <id></table>", "DROP <table> a <id>"),
        ("<groupId>x</groupId>", "<groupId>x</groupId>"),
        ("copy ~/a to ~/b", "copy ~/a to ~/b"),
        ("|a|b|\n|-|-|\n|x|`ps | grep y | wc`|", "a b x ps | grep y | wc"),
        ("!!! Never restart it", "Never restart it"),
        ("[^1]: Nobody refers to this.", "[1] Nobody refers to this."),
        ("---\nprose between rules\n\n---", "prose between rules"),
    ],
)
def test_rendering_loses_no_word(shown, written, seen):
    assert " ".join(shown(written).text().split()) == seen


def test_callouts_tasks_footnotes_and_named_headings(shown):
    page = shown(
        '+++\ntitle = "Failover"\n+++\n> [!WARNING]\n> Lag.\n\n!!! warning "Loss"\n    Fence.[^f]\n'
        "\n## Start {#go}\n\n- [x] done\n- [ ] open\n\n### Start\n\n[^f]: Power off.\n"
    )
    assert texts(page, ".callout.warning p") == ["Warning", "Lag.", "Warning: Loss", "Fence.[f]"]
    assert ["checked" in box.attrs for box in page.css("input[type=checkbox][disabled]")] == [1, 0]
    assert "Power off." in page.css_first(page.css_first("sup a").attributes["href"]).text()
    assert texts(page, ".front-matter pre") == ['+++\ntitle = "Failover"\n+++']
    assert [(a.text(), a.attrs["href"]) for a in page.css(".outline a")] == [
        ("Failover", "#s-document-title"),
        ("Start", "#s-go"),
        ("Start", "#s-start"),
    ]


def test_html_that_spans_blank_lines_stays_whole(shown):
    page = shown("<details>\n<summary>More</summary>\n\ninside\n\n</details>\n\nafter")
    assert texts(page, "details p") == ["inside"]
    assert page.css_first("#L8").parent.text().strip() == "after"


def test_a_wiki_page_keeps_what_is_struck_ticked_and_drawn(shown):
    page = shown(
        "<style>.c1{color:red}.c2{text-decoration:line-through}</style>\n"
        '<span style="text-decoration: line-through">a</span><b class="c2">b</b><i class="c1">c</i>'
        '<strike>d</strike>\n<ul class="inline-task-list"><li class="checked">e<li>f</ul>\n'
        '<input type="checkbox" checked><input type="text" value="typed" id="L1">'
        '<img src="p.png?width=9" alt="(tick)"><svg><text>drawn</text></svg><svg><path/></svg>',
        "a.html",
        **{"p.png": PNG},
    )
    assert texts(page, "[data-look=struck], strike") == ["a", "b", "d"]
    assert ["checked" in box.attrs for box in page.css("input")] == [True, False, True]
    assert "typed" in page.text()
    own, drawn = (picture.attrs["src"] for picture in page.css("img"))
    assert own == "/sources/runbooks/p.png?view=picture"
    assert b"<text>drawn" in b64decode(drawn.partition(",")[2])
    assert page.css_first("#L3").parent.text().strip() == "e"


def test_a_diagram_is_drawn_or_says_why_not(shown, visit):
    text = "```mermaid\ngraph LR\n  Primary --> Replica\n```\n\n```mermaid\nnonsense\n```"
    note = FleetNote.objects.create(subject="S", body=text)
    for page in (shown(text), visit(note.get_absolute_url()).css_first(".rendered")):
        (picture,) = page.css("img")
        assert b"Replica" in b64decode(picture.attrs["src"].partition(",")[2])
        assert texts(page, "pre") == ["graph LR\n  Primary --> Replica", "nonsense"]
        assert "This diagram was not drawn." in page.text()


def test_links_that_were_written_for_a_site(shown, runbooks):
    runbooks.write({name: sample(name) for name in ("chromium.pdf", "encrypted.pdf")})
    extract_all(as_collection(SourceCollection.objects.get()))
    page = shown(
        '[a](../op/hw/#disks) [b]({{< ref "hw.md" >}}) [c]({% link {{ v }}/op/hw.md %}#x)\n'
        "<a href=\"{{ '/op/hw.html' | relative_url }}\">d</a> [e](../chromium.pdf#page=3)\n"
        "[f](../encrypted.pdf) [g](/chromium.pdf) [h](gone.md)\n"
        "[i](/docs/{{< param version >}}/op/hw)",
        "op/a.md",
        **{"op/hw.md": ""},
    )
    assert [a.attrs["href"].removeprefix("/sources/runbooks/") for a in page.css("a")] == [
        *("op/hw.md#s-disks", "op/hw.md", "op/hw.md#s-x", "op/hw.md"),
        *("chromium.pdf?view=original#page=3", "encrypted.pdf?view=original", "chromium.pdf"),
        *("gone.md", "op/hw.md"),
    ]
    assert texts(page, "a.missing") == ["h"]


def test_wiki_links_and_pictures_land_anywhere(shown, runbooks):
    runbooks.write({"files/Rack.png": PNG, "x/y/Edge.md": "---\naliases: [Front door]\n---\n"})
    page = shown("[[front door#Set up|in]] ![[rack.png]] [[Gone]]", "d/a.md")
    assert page.css_first("a").attrs["href"] == "/sources/runbooks/x/y/Edge.md#s-set-up"
    assert page.css_first("img").attrs["src"] == "/sources/runbooks/files/Rack.png?view=picture"
    assert texts(page, "a.missing") == ["Gone"]


def test_a_heading_has_each_generators_id_but_not_another_headings(shown):
    page = shown("## 1. Dump & load\n\n## Dump  load")
    for name in ("1-dump--load", "1-dump-load", "_1_dump_load"):
        assert page.css_first(f'h2[id="s-{name}"], h2:has([id="s-{name}"])').text()[0] == "1"
    assert [node.text() for node in page.css("#s-dump--load")] == ["Dump  load"]


def test_only_pictures_that_the_rule_admits_are_shown(shown, client, runbooks, tmp_path):
    (tmp_path / "outside.png").write_bytes(PNG)
    (runbooks.root / "link.png").symlink_to(tmp_path / "outside.png")
    refused = [".hidden.png", "node_modules/a.png", "ignored.png", "link.png", "data.bin"]
    files = {name: PNG for name in ["own.png", *refused] if name != "link.png"}
    written = " ".join(f"![{name}]({name})" for name in ["own.png", "../outside.png", *refused])
    page = shown(written, **files, **{".gitignore": "ignored.png"})
    (own,) = (picture.attrs["src"] for picture in page.css("img"))
    assert client.get(own).getvalue() == PNG
    assert "[image: ignored.png]" in page.text()
    for name in refused:
        assert client.get(f"/sources/runbooks/{name}?view=picture").status_code == 404
    collection = SourceCollection.objects.get()
    collection.restricted = True
    collection.save()
    collection.groups.add(Group.objects.create(name="dba"))
    assert client.get(own).status_code == 404


def test_the_cache_keeps_the_latest_renderings_within_its_bound():
    def made(size):
        return sandbox.within_limits(os.urandom, size)

    first, second = made(3_000_000), made(3_000_001)
    assert made(3_000_000) == first
    made(3_000_002)
    assert made(3_000_000) == first
    assert made(3_000_001) != second


PIECES = [
    *("\n", "\n\n", " ", "    ", "w", "# ", "> ", "- ", "1. ", "```", "|", "---", "+++", "`", "*"),
    *("<b>", "</b>", "<div>", "</div>", "<!--", "-->", "<", '"', "!!! note", "[!TIP]", "[^a]", ":"),
    *("[x](", ")", "![x](//h/p)", "<img src=p onerror=x>", '<span id="L1">', "<script>", "{#", "}"),
    *(":::tip", ":::", '=== "a"', "{{< note >}}", "{{< /note >}}", "{{< x", ">}}", "%%", "[[a]]"),
    *("{{< highlight sh >}}", "{{< /highlight >}}", '--8<-- "a"', *"\ufdd0\ufdd4\ufdd5\ufdd8"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["markdown", "note"]))
def test_any_text_is_safe_and_has_each_line_once_at_most(pieces, kind):
    lines = "".join(pieces).split("\n")
    numbered = [*Layout(None).lines(lines, "" if kind == "note" else "a.md"), (len(lines), "")]
    made = rendering.Rendering(*rendering._render(list(numbered), kind))
    resolve_addresses(made.body, Address)
    page = LexborHTMLParser(made.html)
    assert not page.css("script, img, [onerror]")
    anchors = [int(span.id[1:]) for span in page.css("[id^=L]")]
    assert anchors == sorted(set(anchors))
    assert anchors == list(range(1, len(lines) + 1)) or "<" in "".join(pieces)


def test_included_files_stand_in_place_and_are_named(shown):
    files = {
        "site/parts/stop.md": "---\nhidden: 1\n---\n*Stop* it.\n\n{% include wait.md %}",
        "site/_includes/wait.md": 'Wait.\n--8<-- "parts/stop.md"',
        "site/run.sh": "rm /a/*/b/*\n# done",
    }
    text = '--8<-- "parts/stop.md"\n\n```sh\nset -e\n--8<-- "run.sh"\n```\n\nLast'
    page = shown(text, "site/docs/a.md", **files)
    assert texts(page, "p") == [
        *("Included: site/parts/stop.md", "Stop it.", "Included: site/_includes/wait.md"),
        *('Wait.\n--8<-- "parts/stop.md"', "Included: site/run.sh", "Last"),
    ]
    assert (
        page.css_first(".callout-title a").attrs["href"] == "/sources/runbooks/site/parts/stop.md"
    )
    assert texts(page, "pre") == ["set -e\nrm /a/*/b/*\n# done"]
    assert page.css_first("#L8").parent.text() == "Last"


def test_a_snippet_may_be_some_lines_or_a_section(shown):
    script = "one\n# --8<-- [start:mid]\ntwo\n# --8<-- [end:mid]\nthree"
    parts = [":3:3", "::1", ":3", ":mid", ":gone", ":1:1,5:5"]
    text = "\n".join(f'```\n--8<-- "run.sh{part}"\n```' for part in parts)
    assert texts(shown(text, **{"run.sh": script}), "pre") == [
        *("two", "one", "two\nthree", "two"),
        *('--8<-- "run.sh:gone"', '--8<-- "run.sh:1:1,5:5"'),
    ]


def test_a_jekyll_sites_settings_are_filled_in(shown):
    text = "---\na: b\n---\n`ssh {{ site.bastion }} {% raw %}{{ site.bastion }}{% endraw %}`"
    page = shown(text, "site/ops/a.md", **{"site/_config.yml": "---\nbastion: gate1"})
    assert texts(page, "p") == ["ssh gate1 {{ site.bastion }}"]


def test_only_sources_are_included_and_only_within_limits(shown, runbooks, tmp_path):
    (tmp_path / "outside.md").write_text("unseen")
    (runbooks.root / "link.md").symlink_to(tmp_path / "outside.md")
    files = dict.fromkeys([".hidden.md", "ignored.md", "prod.env"], "unseen")
    files |= {"large.md": "unseen " * 30_000}
    names = ["../outside.md", "link.md", *files]
    files |= {f"{n}.md": f'level{n}\n\n--8<-- "{n + 1}.md"' for n in range(1, 8)}
    text = "\n\n".join(f'--8<-- "{name}"' for name in ["1.md", *names])
    page = shown(text, **files, **{".gitignore": "ignored.md"})
    assert texts(page, ".unfilled") == [f'--8<-- "{name}"' for name in ["6.md", *names]]
    assert "unseen" not in page.text()
    assert len(shown('--8<-- "7.md"\n\n' * 150).css(".callout")) == 100


def test_wiki_links_and_a_vaults_comments(shown):
    text = "See [[Full Disk]] %% or not %% now."
    page = shown(text, "vault/a.md", **{"vault/Full-Disk.md": "", "vault/.obsidian/app.json": ""})
    assert page.css_first("p a").attrs["href"] == "/sources/runbooks/vault/Full-Disk.md"
    assert texts(page, "p") == ["See Full Disk  now."]
