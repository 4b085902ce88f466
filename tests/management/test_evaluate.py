import json
import math
from pathlib import Path

import pytest

from searchapp import demo
from searchapp.management.base import read_input
from searchapp.operations.evaluation import read_cases
from searchapp.runtime.errors import InvalidInput
from tests.support.files import Folder

CASES = [
    {
        "query": "full disks",
        "expected_sources": ["./a.md"],
        "expected_evidence": "Delete  old",
        "kind": "typed",
    },
    {"query": "disk quota", "expected_sources": ["a.md", "gone.md"], "expected_evidence": "no"},
    {"query": "tape", "kind": "typed", "expected_sources": ["b.md"]},
]


@pytest.fixture
def evaluate(folder, hldsearch, tmp_path):
    folder.write({"a.md": "Disk full? Delete\nold logs.", "b.md": "disk quota"})
    hldsearch.run("collection", "add", "runbooks", folder.root)
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, CASES)))
    arguments = ("evaluate", tmp_path / "set.jsonl", "--collection=runbooks")
    return lambda *more, **options: hldsearch.run(*arguments, *more, **options)


def test_the_metrics_are_by_distinct_source(evaluate):
    done = evaluate("--json")
    scores = json.loads(done.stdout)
    second = 1 / math.log2(3)
    assert scores["ndcg_at_10"] == pytest.approx((1 + second / (1 + second)) / 3)
    assert (scores["mrr_at_10"], scores["evidence_at_5"]) == (0.5, 0.5)
    assert scores["hit_at_5"] == pytest.approx(2 / 3)
    assert scores["hit_at_1"] == pytest.approx(1 / 3)
    assert {kind: own["hit_at_1"] for kind, own in scores["kinds"].items()} == {"typed": 0.5}
    assert [query["rank"] for query in scores["queries"]] == [1, 2, None]
    assert "Line 2 expects gone.md, which is not a Source" in done.stderr
    assert json.loads(evaluate("--json", "--mode=exact").stdout)["ndcg_at_10"] == 0


def test_the_table_shows_misses_and_fails_below_the_minimum(evaluate):
    done = evaluate("--min-ndcg=0.9", status=1)
    assert "Miss: tape\n  expected  b.md (not in the first 10)\n  instead   nothing" in done.stdout
    assert "ndcg_at_10      0.462" in done.stdout
    assert "hit_at_1        0.333   0.500" in done.stdout
    assert "below the required 0.9" in done.stderr


def test_right_is_first_under_its_heading_and_not_called_none(evaluate, hldsearch, tmp_path):
    book = "# Book\n\n## QueueStuckLong\n\nWait.\n\n## QueueFull\n\nDrain the spool.\n"
    hldsearch.run("collection", "add", "more", Folder(tmp_path / "m").write({"a.md": book}).root)
    cases = [
        ("[FIRING:1] QueueFull", ["more/a.md"], "queuefull", True),
        ("[FIRING:1] QueueFull", ["a.md"], None, True),
        ("[FIRING:1] QueueFull", ["runbooks/a.md"], None, False),
        ("[FIRING:1] QueueStuckLong", ["more/a.md"], "QueueStuck", False),
        ("[FIRING:1] KafkaBrokerQueueGone", ["more/a.md"], None, False),
        ("[FIRING:1] KafkaBrokerQueueGone", [], None, True),
        ("disk quota", [], None, False),
    ]
    names = ("query", "expected_sources", "expected_heading")
    written = [dict(zip(names, case, strict=False), kind=len(case[1])) for case in cases]
    (tmp_path / "set.jsonl").write_text(json.dumps(written))
    scores = json.loads(evaluate("--collection=more", "--json").stdout)
    assert [query["right_at_1"] for query in scores["queries"]] == [case[3] for case in cases]
    assert scores["queries"][4]["found_sources"] == ["more/a.md"]
    assert (scores["right_at_1"], scores["hit_at_1"]) == pytest.approx((3 / 7, 4 / 5))
    assert (scores["kinds"]["0"]["right_at_3"], scores["kinds"]["0"]["hit_at_5"]) == (0.5, None)
    assert "nothing that fits\n  instead   runbooks/b.md" in evaluate("--collection=more").stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_set_is_lines_or_a_list_however_it_was_saved(encoding, tmp_path):
    for text in (json.dumps(CASES, indent=1), "\r\n\r\n".join(map(json.dumps, CASES))):
        (file := tmp_path / "set").write_bytes(text.encode(encoding))
        cases = read_cases(read_input(str(file)))
        assert [case.query for case in cases] == [case["query"] for case in CASES]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no Query"),
        ('\n{"query": "x",', "Line 2 is not JSON"),
        ('{"query": "x", "expected_sources": "a.md"}', "Line 1 needs `expected_sources`"),
        ('{"query": "x", "expected_sources": [], "expected_heading": 1}', "is not text"),
        ('{"query": "x", "expected_sources": [], "expected_header": ""}', "be `expected_heading`"),
        ("[1]", "Item 1 must be an object"),
    ],
)
def test_a_bad_set_is_refused_by_line(text, message):
    with pytest.raises(InvalidInput, match=message):
        read_cases(text)


@pytest.mark.once
def test_the_demo_answers_its_set_and_needs_its_synonyms_to(hldsearch):
    server = hldsearch.serve("--demo", "--workers=1")
    asked = "/api/sources/search/?mode=ranked&q=undo+a+bad+release"
    assert server.http.get(asked).json()["results"][0]["source_path"] == "docs/rollback.md"
    in_the_demo = {"HLD_DATA_DIR": str(hldsearch.data / "demo"), "DATABASE_URL": ""}
    cases = Path(demo.__file__).with_name("evaluation.jsonl")
    scores = hldsearch.json("evaluate", cases, "--collection=acme-deploy", **in_the_demo)
    assert (scores["hit_at_5"], scores["evidence_at_5"], scores["queries"][0]["rank"]) == (1, 1, 1)
    assert scores["kinds"]["alert"]["right_at_1"] == 1

    forget = "SynonymGroup.objects.all().delete()"
    hldsearch.run("shell", "--command", forget, **in_the_demo)
    coverage = server.http.get(asked).json()["coverage"]
    assert (coverage["exact_match"], coverage["missing_terms"]) == (False, ["undo", "bad"])


def test_a_ranked_search_builds_the_index_that_it_needs(folder, hldsearch):
    hldsearch.run("collection", "add", "runbooks", folder.write({"a.md": "disk"}).root)
    done = hldsearch.run("search", "disks", "--mode=ranked")
    assert done.stdout == "runbooks/a.md:1:disk\n"
    assert "Building the index of runbooks" in done.stderr
