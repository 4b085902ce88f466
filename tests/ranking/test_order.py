import gc

import pytest

from searchapp.query.query import Paging
from searchapp.sources.ranked.corpus import SourceCorpus
from tests.support.files import marked

UNDO = [("undo", "roll back", "rollback", "revert")]


def coverage(answer):
    return answer.coverage.as_json()


def test_a_question_finds_the_passage_with_its_heading_marks_and_citation(holding):
    guide = (
        "# Guide\n\nIntro.\n\n## Pods\n\n### Restarts\n\nA pod that restarted twice is paused.\n"
    )
    folder = holding({"guide.md": guide, "other.md": "Pods run containers."})
    hit = folder.ask("Why are my pods restarting?").results[0]
    assert (hit.source_path, hit.line_number, hit.end_line_number) == ("guide.md", 5, 9)
    assert marked(hit) == ["Pods", "Restarts", "pod", "restarted"]
    assert hit.as_json()["heading"] == "Guide > Pods > Restarts"
    assert hit.as_json()["match"] == "words"
    reading = folder.read("guide.md", start=5, end=9)
    assert (reading.text, reading.citation, reading.url) == (hit.text, hit.citation, hit.url)


def test_passages_with_the_whole_query_come_first_whatever_the_others_score(holding):
    stuffed = "# Limits\n\n" + "restart the limit, limit restarts. " * 9
    folder = holding({"limits.md": stuffed, "z.log": "noise " * 150 + "Restart Limit hit"})
    answer = folder.ask("restart limit")
    assert [(hit.source_path, hit.match == "exact") for hit in answer.results] == [
        ("z.log", True),
        ("limits.md", False),
    ]
    assert marked(answer.results[0]) == ["Restart Limit"]
    assert coverage(answer)["exact_match"]
    assert not coverage(folder.ask("restarting limits"))["exact_match"]


@pytest.mark.parametrize(
    ("identifier", "lookalike"),
    [
        ("DEP-1042", "DEP-10420 1042 dep"),
        ("max_connections", "max connections"),
        ("--force", "force, brute-force, -force"),
        ("10.0.0.1", "10.0.0.12 and 10.0.1.0.0"),
        ("kube-system/coredns", "kube-system, system/coredns"),
    ],
)
def test_an_identifier_is_one_strong_term(holding, identifier, lookalike):
    question = f"how do I raise {identifier} on the primary database server?"
    wordy = f"# Raise it\n\nRaise the primary database server. {lookalike}\n"
    folder = holding({"a.md": wordy, "b.md": f"See ({identifier}).", "c.md": "x", "d.md": "y"})
    answer = folder.ask(question)
    assert [hit.source_path for hit in answer.results] == ["b.md", "a.md"]
    assert marked(answer.results[0]) == [identifier]
    (folder.root / "b.md").unlink()
    assert coverage(folder.ask(question))["missing_terms"] == [identifier]


def test_an_identifier_that_markdown_escapes_is_found(holding):
    hit = holding({"a.md": r"Set max\_connections\."}).ask("what is max_connections").results[0]
    assert marked(hit) == [r"max\_connections"]


def test_an_unknown_code_never_returns_its_sibling(holding):
    answer = holding({"a.md": "DEP-1042: restart limit exceeded, 9999 times"}).ask("DEP-9999")
    assert (answer.results, answer.count, answer.coverage.status) == ([], 0, "complete")
    assert coverage(answer)["missing_terms"] == ["DEP-9999"]
    assert coverage(answer)["did_you_mean"] is None


@pytest.mark.parametrize("query", ['"limit exceeded" quota', "quota “limit exceeded”"])
def test_quoted_words_are_required_as_written(holding, query):
    far = "# Quota\n\nquota quota\n\n# Errors\n\nLimit exceeded.\n"
    folder = holding({"a.md": "quota limits exceeded", "b.md": "limit exceeded", "c.md": far})
    hits = folder.ask(query).results
    assert [hit.source_path for hit in hits] == ["c.md", "b.md"]
    assert all("limit exceeded" in hit.text.lower() for hit in hits)


def test_a_query_that_is_one_quote_is_exact_search(holding):
    folder = holding({"a.md": "to be or not", "b.md": "not to be"})
    assert [hit.match == "exact" for hit in folder.ask('"be or not"').results] == [True]
    assert folder.ask(" ".join(f'"{n}"' for n in range(21))).coverage.read_as.paste


@pytest.mark.parametrize(
    "query", ["ashLoop", "再起動", "起", "to be", "=>", "  ", "e", '"', "café"]
)
def test_whatever_exact_finds_ranked_finds(holding, query):
    text = 'CrashLoopBackOff "to be" =>\n\n  \n\nサーバーを再起動する cafe\u0301\n'
    folder = holding({"a.md": text, "b.txt": text.encode("utf-16"), "c.md": "0"})
    answer = folder.ask(query)
    assert {hit.source_path for hit in answer.results if hit.match == "exact"} == {"a.md", "b.txt"}
    assert all(hit.spans for hit in answer.results)
    assert coverage(answer)["missing_terms"] == []


def test_a_question_without_spaces_is_ranked_by_pairs_of_characters(holding):
    folder = holding({"a.md": "数据库备份每天运行", "b.md": "重启服务器之前先通知值班人员"})
    assert folder.best("如何重启服务器") == ["b.md"]


def test_one_source_does_not_crowd_out_the_rest(holding):
    many = "".join(f"# Part {n}\n\ndisk full, disk full\n\n" for n in range(30))
    folder = holding({"many.md": many, "one.md": "the disk full alert", "words.md": "full disk"})
    found = [hit.source_path for hit in folder.ask("disk full").results]
    assert sorted(found) == ["many.md"] * 3 + ["one.md", "words.md"]


def test_words_that_stand_together_win(holding):
    apart = "replica one two three four five six seven lag"
    together = "one two three four five six seven replica lag"
    assert holding({"a.md": apart, "b.md": together}).best("replicas lagging") == ["b.md", "a.md"]


@pytest.mark.parametrize("query", ["disk", "disks are full", '"disk" full'])
def test_pages_give_every_passage_once_in_falling_order(holding, query):
    files = {
        f"{n}.md": f"# A\n\n{'disk ' * (n % 7 + 1)}{'pad ' * n}\n\n# B\n\n{'full disk' * (n % 2)}"
        for n in range(130)
    }
    folder = holding(files)
    whole = folder.ask(query).results
    assert {hit.source_path for hit in whole} == set(files)
    scores = [hit.score for hit in whole]
    assert scores == sorted(scores, reverse=True)
    assert [sum(hit.explain.values()) for hit in whole] == pytest.approx(scores, abs=0.001)
    paged, cursor = [], None
    while True:
        answer = folder.ask(query, paging=Paging(33, cursor, count=True, explain=True))
        assert answer.count == len(whole)
        paged += answer.results
        if not (cursor := answer.cursor):
            break
    assert paged == whole


def test_a_glob_narrows_hits_and_names_what_stands_outside_it(holding):
    folder = holding({"a/x.md": "disk quota", "b/x.md": "disk"})
    answer = folder.ask("quota for disks", globs=["b/"])
    assert [hit.source_path for hit in answer.results] == ["b/x.md"]
    assert coverage(answer)["missing_terms"] == []
    assert coverage(answer)["outside_filter"] == ["quota"]


@pytest.mark.parametrize("query", ["undo it", "how to roll back", "Reverting"])
def test_synonyms_find_each_other_and_are_shown(holding, query):
    files = {"a.md": "Rollback steps", "b.md": "We rolled back.", "c.md": "undo", "d.md": "revert"}
    answer = holding(files | {"e.md": "back up the payroll"}).ask(query, synonyms=UNDO)
    assert {hit.source_path for hit in answer.results[:4]} == set(files)
    assert all(hit.spans for hit in answer.results)
    ((typed, others),) = coverage(answer)["synonyms"].items()
    assert typed in query
    assert len(others) == 3


def test_a_synonym_counts_for_less_and_is_never_exact(holding):
    folder = holding({"a.md": "revert", "b.md": "undoing", "c.md": "roll the dice back"})
    assert folder.best("please undo", synonyms=UNDO) == ["b.md", "a.md"]
    assert folder.best('"undo"', synonyms=UNDO) == ["b.md"]


def test_a_misspelt_word_gets_a_suggestion_from_the_collection(holding):
    folder = holding({"a.md": "Kubernetes certificates", "b.md": "certificated", "c.md": "zebra"})
    answer = folder.ask("Renew kuberentes Certifcates?")
    assert coverage(answer)["missing_terms"] == ["Renew", "kuberentes", "Certifcates"]
    assert coverage(answer)["did_you_mean"] == "Renew kubernetes certificates?"
    assert coverage(folder.ask("zebar"))["did_you_mean"] == "zebra"
    (folder.root / "c.md").unlink()
    assert coverage(folder.ask("zebar"))["did_you_mean"] is None


def test_a_long_line_is_clipped_around_its_best_words_and_cited_whole(holding):
    folder = holding({"a.md": "intro\ndisk " + "pad " * 2000 + "disk quota " + "pad " * 500})
    hit = folder.ask("quota of disks").results[0]
    assert (hit.line_number, hit.end_line_number, hit.clipped) == (2, 2, True)
    assert marked(hit) == ["disk", "quota"]
    assert hit.citation == folder.read("a.md", line=2).citation


def test_an_empty_exact_answer_to_several_words_suggests_ranked(folder):
    folder.write({"a.md": "disk"})
    assert coverage(folder.search("full disk"))["suggestion"]["mode"] == "ranked"
    assert "suggestion" not in coverage(folder.search("full"))


def test_a_huge_line_is_marked_where_its_words_are(holding):
    folder = holding({"a.json": "numbats " + "pad," * 50_000 + "numbat deployed," * 20_000})
    hit = folder.ask("deploy a numbat").results[0]
    assert (hit.column > 190_000, marked(hit)[:2]) == (True, ["numbat", "deployed"])


def test_the_best_exact_passage_may_be_far_down(holding):
    parts = "".join(f"# Part {n}\n\nSee wombat, among many other words.\n\n" for n in range(90))
    answer = holding({"a.md": parts + "# Wombat\n\nA wombat is a wombat."}).ask("wombat")
    assert answer.results[0].heading == "Wombat"


def test_a_typographic_hyphen_ties_an_identifier_too(holding):
    folder = holding({"a.md": "DEP-1042"})
    assert (folder.best("DEP\u20111042"), folder.best("DEP\u20119999")) == (["a.md"], [])


@pytest.mark.parametrize(
    ("group", "files"),
    [
        (("sign in", "log in"), {"a": "the logs", "b": "log-in", "c": "Log in", "d": "login"}),
        (("pager duty", "on call"), {"a": "a call", "b": "on-call", "c": "on call", "d": "oncall"}),
    ],
)
def test_a_synonym_never_shrinks_to_an_unrelated_word(holding, group, files):
    folder = holding(files | {"e": group[0]})
    assert sorted(folder.best(f"{group[0]}?", synonyms=[group])) == list("bcde")
    assert "e" in folder.best(f"{group[1]}?", synonyms=[group])


def test_the_texts_that_a_search_read_are_freed_at_once(holding):
    folder = holding({f"{n}.md": "a full disk" for n in range(40)})

    def corpora():
        return sum(type(kept) is SourceCorpus for kept in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = corpora()
        cursor = folder.ask("disk is full", paging=Paging(5)).cursor
        assert cursor
        assert corpora() == before
    finally:
        gc.enable()


@pytest.mark.parametrize("text", ["", "\n", "<!-- To do -->\n"])
def test_a_file_with_no_passage_but_a_fitting_name_fails_no_search(holding, text):
    folder = holding({"guide.md": "# Disks\n\nA full disk stops writes.\n", "disk-notes.md": text})
    assert folder.ask("disk is full").results[0].source_path == "guide.md"
    assert folder.ask("disk notes").coverage.status == "complete"
