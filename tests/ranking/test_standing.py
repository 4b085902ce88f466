import pytest

from searchapp.query.query import Paging

HOW_TO = "# Key rotation\n\nMake a new signing key, publish it, and rotate a day later.\n"
SAYING = "Rotate the signing key. Rotate the signing key.\n"


def paths(answer):
    return list(dict.fromkeys(hit.source_path for hit in answer.results))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("index.md", "# Keys\n\n" + "- [Rotate the signing key](keys.md)\n" * 2),
        ("LICENSE", SAYING),
        ("site.css", f"/* {SAYING} */"),
        ("keys_test.py", f"# {SAYING}"),
        ("rules.yml", f"description: {SAYING}"),
        ("old.md", f"# Keys\n\n<!--\n{SAYING}\n{SAYING}-->\n"),
    ],
)
def test_a_how_to_beats_what_only_has_the_words(holding, name, text):
    folder = holding({"guide.md": HOW_TO, name: text})
    assert paths(folder.ask("how do I rotate the signing key?"))[0] == "guide.md"


@pytest.mark.both_engines
def test_a_title_with_the_words_beats_a_mention_and_a_script_of_that_name(holding):
    folder = holding({"guide.md": HOW_TO, "minutes.md": "We rotate keys.", "rotate-keys.sh": "x"})
    answer = folder.ask("rotate keys")
    assert [hit.why for hit in answer.results] == ["titled", "named", "exact"]
    assert paths(folder.ask("rotate-keys.sh"))[0] == "rotate-keys.sh"


def test_commented_out_text_is_found_last_and_an_open_comment_hides_nothing(holding):
    files = {"a.md": "Hello.\n\n<!-- drain the node -->\n", "b.md": "<!--\nNodes are drained."}
    answer = holding(files).ask("drain the node")
    assert [(hit.source_path, hit.match) for hit in answer.results] == [
        ("b.md", "words"),
        ("a.md", "exact"),
    ]
    assert answer.results[0].score >= answer.results[1].score


@pytest.mark.both_engines
def test_copies_fold_under_the_current_page_unless_they_are_asked_for(holding):
    folders = [f"en/v3.{minor}" for minor in range(30, 0, -1)] + ["ja/v3.30"]
    files = {f"{folder}/keys.md": HOW_TO for folder in folders}
    files["en/v3.2/keys.md"] += "The signing key is in the smartcard.\n"
    folder = holding(files | {"en/v3.1/other.md": "# Other\n\nA key.\n"})
    for query in ("signing key", "when do I publish a key?", '"new signing key"'):
        answer = folder.ask(query)
        assert [path for path in paths(answer) if "keys" in path] == ["en/v3.30/keys.md"]
        assert answer.results[0].copies == list(files)[1:]
    assert paths(folder.ask("publish a key in v3.4"))[0] == "en/v3.4/keys.md"
    assert paths(folder.ask("smartcard")) == ["en/v3.2/keys.md"]


def test_pages_with_other_titles_or_in_sibling_countries_are_no_copies(holding):
    files = {"v1/a.md": "# One\n\nkey", "v2/a.md": "# Two\n\nkey", "de/b.md": HOW_TO}
    assert len(paths(holding(files | {"fr/b.md": HOW_TO}).ask("key"))) == 4


@pytest.mark.both_engines
def test_a_further_page_brings_new_documents(holding):
    text = "".join(f"## Part {n}\n\nThe disk is full.\n\n" for n in range(3))
    folder = holding({f"{n}.md": text for n in range(30)})
    first = folder.ask("full disks", paging=Paging())
    second = folder.ask("full disks", paging=Paging(cursor=first.cursor))
    assert sorted(paths(first) + paths(second)) == sorted(f"{n}.md" for n in range(30))


def test_a_vague_word_counts_for_little(holding):
    files = {"a.md": "Bad luck, bad news.", "b.md": "Deploy it.", "c.md": "Deploy it again."}
    assert paths(holding(files).ask("bad deploy")) == ["b.md", "c.md", "a.md"]


def test_a_long_paste_fits_the_page_whose_title_has_its_rare_word(holding):
    folder = holding({"a.md": "# PLEG duration high\n\nLook at it.", "b.md": "x"})
    line = "2026-01-01T03:00:00Z skipping pod synchronization, PLEG last seen active long ago"
    assert folder.ask(line).coverage.fit == "likely"


def test_an_alias_is_a_title_and_a_dialects_comment_is_no_text(holding):
    files = {
        "gateway.md": "---\naliases: [Night porter]\n---\n# Gateway\n\nIt ends TLS.",
        "hotel.md": "# Hotel\n\n## Night porter hours\n\nRing the night porter.",
        "old.md": "# Old\n\n%%\nPorters at night.\n%%",
    }
    assert paths(holding(files).ask("night porter")) == ["gateway.md", "hotel.md"]
