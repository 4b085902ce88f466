from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.catalog.entry import parse_source
from searchapp.markup import rendering
from searchapp.markup.dialects import plain_lines
from searchapp.markup.dialects.rules import Page, Site
from searchapp.markup.rendering.layout import Layout

FRONT = "---\ntitle: Pumps\nport: 81\nlayout: page\n---\n"


def body_of(text, name="a.md"):
    lines = text.split("\n")
    site = Site(lambda origin, link: ("Valves.md", ["x"]) if link == "[[Valves]]" else None, False)
    numbered = [*Layout(site).lines(lines, name), (len(lines), "")]
    body = rendering.parse(rendering._render(numbered, "markdown")[0])
    for node in body.css(".front-matter, #s-document-title"):
        node.decompose()
    return body


def seen(text, name="a.md"):
    body = body_of(text, name)
    for block in body.css("p, pre, div"):
        block.insert_after(" ")
    return " ".join(body.text().split())


def entry(text, name="a.md"):
    return parse_source(name, text.split("\n"))[1]


@pytest.mark.parametrize(
    ("text", "title", "inside"),
    [
        ('=== "Linux"\n\n    Run *it*.\n\n\n    Twice.\n\nAfter', "Linux", "Run it. Twice."),
        ('!!! Never run "rm"\n    Go.', 'Never run "rm"', "Go."),
        ("- !!! note\n      Go.", "Note", "Go."),
        ('- :::tip{title="Now"}\n  Go.\n  :::\t', "Tip: Now", "Go."),
        ("/// warning | Hot\nWait.\n///\nAfter", "Warning: Hot", "Wait."),
        ("- > [!bug|wide] Leak\n  > Go.", "Bug: Leak", "Go."),
        (":::code-group\nGo.\n:::", "Code-group", "Go."),
        ('{{< alert text="Do not" >}}Go.{{< /alert >}}', "Alert: Do not", "Go."),
        ('{{< tab header="Mac" >}}\nls /*/a/*\n{{< /tab >}}', "Mac", "ls /*/a/*"),
        ("!!!tip\n    Go.", "Tip", "Go."),
        ('???+ danger "Hot"\n    Wait.\n\nAfter', "Danger: Hot", "Wait."),
        (":::tip[Be *quick*]\nGo.\n:::\nAfter", "Tip: Be quick", "Go."),
        ("::::note Outer\n:::info\nGo.\n:::\n::::\nAfter", "Note: Outer", "Info Go."),
        ("> [!faq]- Why?\n> Because.\n\nAfter", "Faq: Why?", "Because."),
        ("{{< note >}}Go *on*.{{< /note >}} After", "Note", "Go on."),
        (
            '{{% alert title="Hot" color="warning" %}}\nWait.\n{{% /alert %}}',
            "Warning: Hot",
            "Wait.",
        ),
        ("{{< tabs >}} {{% tab Go %}}\nx\n{{% /tab %}} {{< /tabs >}}", "Go", "x"),
        ('{{< tab name="Mac" codelang="sh" >}}\nls */*/*\n{{< /tab >}}', "Mac", "ls */*/*"),
        ("1. Stop.\n   {{< warning >}}\n   Hot.\n   {{< /warning >}}\n2. After", "Warning", "Hot."),
        (
            "import Tabs from '@theme/Tabs';\n\n<Tabs\n  values={[{a: 1}]}>\n"
            '    <TabItem value="a" label="A > B">\n\n        Run *it*.\n\n    </TabItem>\n</Tabs>',
            "A > B",
            "Run it.",
        ),
    ],
)
def test_tabs_and_callouts_are_boxes(text, title, inside):
    box = body_of(text).css_first(".callout")
    assert box.css_first(".callout-title").text() == title
    assert box.text(separator=" ").replace(" .", ".").split() == f"{title} {inside}".split()
    assert seen(text).removeprefix("Stop. ").removesuffix(" After") == f"{title} {inside}"


@pytest.mark.parametrize(
    "text",
    [
        "{{< highlight sh >}}\nCODE\n{{< /highlight >}}",
        '- Run: {{< highlight sh "linenos=table" >}}\nCODE{{< /highlight >}}',
        "{{< terminal >}}\nCODE\n{{< /terminal >}}",
        '{{< docs/run\n  title="a > b" >}}\nCODE\n{{< /docs/run >}}',
        "import A from '@theme/A'\n\n<CodeBlock>{`CODE`}</CodeBlock>",
        "{% highlight sh linenos %}\nCODE\n{% endhighlight %}",
        FRONT + "```\n{% raw %}\nCODE\n{% endraw %}\n```",
        FRONT + "{% raw %}\n```\nCODE\n```\n{% endraw %}",
    ],
)
def test_a_command_stays_as_written(text):
    code = (
        "# clean up\nrm /a/*/b/*.gz\n\n\n  [[ -f x ]] && echo {{ $labels.x }} %% <a> %% <!-- b -->"
    )
    text = text.replace("CODE", code) + "\n\n## Next"
    assert [block.text() for block in body_of(text).css("pre")] == [code]
    assert [h.text for h in entry(text).headings if not h.is_front_matter] == ["Next"]


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("a.md", FRONT + "{{ page.title }} on `{{< param port >}}`", "Pumps on 81"),
        ("a.md.erb", FRONT + "<%= current_page.data.title %><%# no %> <%% x %>", "Pumps <% x %>"),
        ("a.mdx", FRONT + "export const a = {\n b: 1}\n\n{frontMatter.port}{/* no */}", "81"),
        (
            "a.md",
            "`{{</* ref x */>}}` {% raw %}{{ page.a }}{% endraw %}",
            "{{< ref x >}} {{ page.a }}",
        ),
        (
            "a.md",
            "{{< run >}}ls /*/a/*{{< param b >}}{{< /run >}}",
            "{{< run >}} ls /*/a/*{{< param b >}}",
        ),
        ("a.md", "{{< highlight sh >}}\nls `a\n{{< /highlight >}}\n`b`", "ls `a b"),
        ("a.md", '{{< figure src="a.png" title="A" caption="B" >}}', "A: B"),
        (
            "a.md",
            "---\na: b\n---\n`{% raw %}{{ page.a }}{% endraw %}`",
            "{% raw %}{{ page.a }}{% endraw %}",
        ),
        ("a.md", "a {% comment %}\nno\n\n{% endcomment %} b {::comment}no{:/}", "a b"),
        ("a.md", "a %%no%% b %% no %%\n\n%%\nno\n\nno\n%%\n<!-- {{< x >}} -->", "a b"),
        ("a.md", "[[_TOC_]]\n\n* TOC\n{:toc}\n\n[TOC]\n\na", "a"),
        ("a.md", '[a](b){: target="_blank" } [c](d){ .button }\n{: .wide}', "a c"),
        ("a.md", '<iframe title="Load"\n src="https://a.example/?b"></iframe>', "[embedded: Load]"),
    ],
)
def test_what_a_reader_sees(name, text, shown):
    assert seen(text, name) == shown


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.md.erb", '<%= Task.links("*a* | <b>") %>'),
        ("a.md", "{{< youtube id=_a_ >}}"),
        ("a.md", "{% include gone.md %}"),
        ("a.md", "{{ site.data.owner }}"),
        ("a.mdx", "<Tabs values={[{label: 'Debian', value: 'a'}]}>"),
        ("a.mdx", "<Chart of={load} />"),
    ],
)
def test_what_only_the_site_knows_is_marked(name, template):
    for text in (template, f"|a|\n|-|\n|{template}|", f"<div>\nx {template}\n</div>"):
        assert [code.text() for code in body_of(FRONT + text, name).css(".unfilled")] == [template]


@pytest.mark.parametrize(
    "text",
    [
        "if [[ -f x ]], or [[:alpha:]], x[[1]], [[1, 2]] and [[servers]]",
        "Write %% for a percent, so %% is one. 50%% of ${a%%.*}, and %%HOST%%",
        '{{ $labels.job }} and {% if x %}, up{job="a"}, {:ok, 1} and {.status}',
        "import x from 'y'\nand <Pod> or <%= x %>\n:::22",
        "```\n{% raw %}\n[[Valves]]\n:::tip\n:::\n<!-- a -->\n%%\n%%\n{{< x >}}\n{% endraw %}\n```",
        "Run:\n\n    [[Valves]] <!-- a --> {{< x >}}\n    !!! stop\n\nand `[[Valves]]\n{{< x >}}`",
        "1. Run:\n\n       a <!-- b --> %%c%%\n\n> Or:\n>\n>     [[Valves]]",
        "- - ```\n    <!-- a -->\n    ```\n\n```\n    ```\n> ```\n<!-- b -->\n```",
        "<pre><b>a</b> [[Valves]]</pre> `a\nb\n[[Valves]]`",
        "Use {% raw %} and {% endraw %}, or `--8<-- [start:a]`.\ndocker ps --format { .Names }",
        "--8<--\ncut here\n--8<--\n\n??? what\n<!-- open",
    ],
)
def test_plain_markdown_is_left_alone(text):
    lines = text.split("\n")
    assert plain_lines(Page(lines, "a.md", Site(lambda *link: None, False))) == lines


@pytest.mark.parametrize(
    ("text", "label", "target"),
    [
        ("[[Valves]]", "Valves", "[[Valves]]"),
        ("[[Valves#Shut off|how]]", "how", "[[Valves]]#shut-off"),
        ("[[how|Valves]]", "how", "[[Valves]]"),
        ("[a]({{ site.baseurl }}{% link b/c.md %}#d)", "a", "/b/c.md#d"),
        ("[a]({{site.baseurl}}/b.html)", "a", "/b.html"),
        ('[a]\n\n[a]: {{< relref "../b" >}}', "a", "../b"),
        ('=== "Tab"\n\n    [a](b.md)\n\n<!--\n[c](d.md)\n-->', "a", "b.md"),
    ],
)
def test_links_are_handed_on(text, label, target):
    links = body_of(text).css("a")
    assert [(a.text(), unquote(a.attrs["href"])) for a in links] == [(label, target)]
    # The index keeps both sides of a wiki's link.
    targets = [link.target.replace("how|", "").replace("|how", "") for link in entry(text).links]
    assert target in targets
    assert "d.md" not in targets


@pytest.mark.parametrize("code", ["`CODE`", "- Run:\n\n  ```sh\n  CODE\n  ```"])
def test_erb_is_marked_in_code_too(code):
    command = "ssh <%= host(*a) %> <%= current_page.data.port %> &amp;"
    shown = body_of(FRONT + code.replace("CODE", command), "a.md.erb").css_first(".unfilled")
    assert (shown.text(), shown.parent.text()) == (
        "<%= host(*a) %>",
        "ssh <%= host(*a) %> 81 &amp;",
    )


def test_a_sentence_of_mdx_may_start_with_import():
    assert seen("Then\nimport the key 'prod'", "a.mdx") == "Then import the key 'prod'"


@pytest.mark.parametrize("name", ["a.md", ""])
def test_a_files_own_marks_hide_nothing(name):
    assert (
        seen("\ufdd3a\ufdd8 b\n\n\ufdd5Valves\ufdd8", name) == "\ufffda\ufffd b \ufffdValves\ufffd"
    )


def test_an_attribute_list_names_a_heading_or_a_paragraph():
    body = body_of("## A\n{: .big #one}\n\n## B {: #two }\n\nText\n{:#three}")
    assert [node.id for node in body.css("h2, a")] == ["s-one", "s-two", "s-three"]


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("Full-Disk-2024-01.md", "Text\n\n## Steps", "Full Disk 2024-01"),
        ("README.md", "## Steps", "Steps"),
        ("README.md", ":::danger[No way back]\n---\n:::", "Danger: No way back"),
        ("a.md", "<!--\n# Template\n-->\n%%\n# Old\n%%\n# New", "New"),
        ("a.rst", "``ls`` on |x| and :ref:`b <c>`\n=====\n\n.. |x| replace:: *Y*", "ls on Y and b"),
        ("a.adoc", "////\n= Old\n////\n= *Up* {x} link:a[b] {y}\n:x: Y", "Up Y b {y}"),
    ],
)
def test_titles(name, text, title):
    assert entry(text, name).title == title


def test_an_owner_may_be_a_channel():
    assert entry('---\nteam: Ops\nowner_slack: "#pumps"\n---').front_matter.owner == "#pumps"


PIECES = [
    *("\n", "\n\n", " ", "    ", "w", "# ", "> ", "- ", "`", "``", '"', "'", "|", "{", "}", "<"),
    *(
        "<!--",
        "-->",
        "%%",
        "[[",
        "]]",
        "](",
        ":::tip",
        ":::",
        '=== "a"',
        "!!! a",
        "> [!a]",
        "{: #a",
    ),
    *("{{< a ", ">}}", "{{< /a >}}", "{{< note >}}", "{{< highlight >}}", "{{< /highlight >}}"),
    *("{{</*", "{% ", " %}", "{% comment %}", "{% endcomment %}", "{% include a %}", "<%", "%>"),
    *(
        "import a ",
        "<Tabs ",
        "<A1 b={",
        "{/*",
        "*/}",
        "--8<--\n",
        "a.md\n",
        "]({{< ref ",
        "{{ page.",
    ),
    *("= ", "\n===\n", "link:", "+", ":a", "*a "),
]
NAMES = ["a.md", "a.mdx", "a.md.erb", "a.rst", "a.adoc"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@given(TEXTS, TEXTS, st.sampled_from(NAMES[:2]))
def test_lines_keep_their_numbers_and_code_its_text(code, prose, name):
    block = f"{FRONT}~~~\n{code}\n~~~".split("\n")
    lines = block + prose.split("\n")
    plain = plain_lines(Page(lines, name))
    assert len(plain) == len(lines)
    assert plain[: len(block)] == block or "8<" in code


@pytest.mark.once
@pytest.mark.parametrize("name", NAMES)
def test_openings_that_are_never_closed_are_passed_once(name):
    """If each were to search the rest of the page, this would not end."""
    for piece in ("<!--", "x <!--", "{{< a ", "{{< highlight >}}", "{% raw %}", "{% ", "<%", "{/*"):
        lines = (FRONT + f"{piece}\n" * 20_000).split("\n")
        assert len(plain_lines(Page(lines, name))) == len(lines)
    lines = ["--8<--", "a." * 250_000]
    assert list(plain_lines(Page(lines, name))) == lines
