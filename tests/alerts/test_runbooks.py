"""A pasted alert gets the runbook that its authors meant, or is told that there is none."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import collections_for
from searchapp.markup.anchors import lines_by_anchor
from searchapp.markup.outline import Heading, github_slug, without_markup
from searchapp.models import SourceCollection
from tests.support.files import Folder
from tests.support.index import index
from tests.support.repositories import Checkout

DISK = "# Storage\n\nAbout disks.\n\n## 1. Clean up: `tmp` & logs\n\nDelete old logs.\n"
FIRING = "[FIRING:1] VolumeFillingUp payments (prod warning)"


def rule(link, name="VolumeFillingUp", labels="{}"):
    return (
        f"- alert: {name}\n  expr: a\n  labels: {labels}\n  annotations:\n    runbook_url: {link}\n"
    )


@pytest.fixture
def add(db, tmp_path, settings):
    settings.HLD_DATA_DIR = tmp_path / "data"

    def add(name, files, origin=None, folder="", **fields):
        root = (Checkout if origin else Folder)(tmp_path / name).write(files)
        if origin:
            root.commit()
            root.git("remote", "add", "origin", origin)
        SourceCollection.objects.create(name=name, root=root.root / folder, **fields)

    return add


@pytest.fixture
def is_indexed():
    return False


also_from_an_index = pytest.mark.parametrize(
    "is_indexed", [False, pytest.param(True, marks=pytest.mark.both_engines)]
)


@pytest.fixture
def ask(api, is_indexed):
    def ask(query, **more):
        if is_indexed:
            index(*collections_for(OPERATOR))
        answer = api.get("/api/sources/search/", {"q": query, "mode": "ranked", **more}).json()
        assert not is_indexed or answer["coverage"]["strategy"] == "index"
        scores = [hit["score"] for hit in answer["results"]]
        assert scores == sorted(scores, reverse=True)
        hits = [(h["source_path"], h["line_number"], h["why"]) for h in answer["results"]]
        return hits, answer["coverage"]

    return ask


@also_from_an_index
def test_claimed_then_linked_then_named_then_words_then_the_rule(add, ask):
    add(
        "ops",
        {
            "rules.yml": rule("docs/disk.md#1-clean-up-tmp--logs"),
            "docs/disk.md": DISK,
            "docs/all.md": "---\nalerts: [Other, 'Volume*']\n---\nCall storage.",
            "docs/book.md": "# Book\n\nRead on.\n\n## Alert: `VolumeFillingUp`\n\nGrow it.",
            "docs/words.md": "A volume may be filling up.",
        },
    )
    hits, coverage = ask(FIRING)
    assert hits == [
        ("docs/all.md", 1, "claimed"),
        ("docs/disk.md", 5, "linked"),
        ("docs/book.md", 5, "named"),
        ("docs/words.md", 1, "words"),
        ("rules.yml", 1, "rule"),
    ]
    assert coverage["fit"] == "sure"
    assert coverage["alert"] == {
        "name": "VolumeFillingUp",
        "rule": {
            "collection": "ops",
            "source_path": "rules.yml",
            "line_number": 1,
            "url": "/sources/ops/rules.yml#L1",
        },
        "link": "docs/disk.md#1-clean-up-tmp--logs",
        "link_state": "ok",
    }


LINKS = [
    ("docs/ops/02-disk.md#1-CLEAN-UP-tmp-logs", "ok", 9),
    ("../docs/ops/02-disk#clean-up-tmp--logs", "ok", 9),
    ("https://github.com/Acme/docs/blob/release/1/docs/ops/02-disk.md#storage", "ok", 1),
    ("https://raw.githubusercontent.com/acme/docs/main/docs/ops/02-disk.md#L11", "ok", 9),
    ("https://help.example/docs/ops/disk/#1-clean-up-tmp-logs", "ok", 9),
    ("https://acme.github.io/handbook/ops/space.html", "ok", 1),
    ("https://help.example/old/full-disk", "ok", 1),
    ("'{{ .Values.base }}/ops/disk'", "ok", 1),
    ("docs/ops/02-disk.md#renamed", "dead_anchor", 1),
    ("docs/ops/gone.md", "dead", None),
    ("https://github.com/acme/docs/blob/main/docs/gone.md", "dead", None),
    ("https://github.com/other/docs/blob/main/docs/ops/02-disk.md", "outside", None),
    ("https://github.com/acme/docs-old/blob/main/docs/ops/02-disk.md", "outside", None),
    ("https://git.example/other/docs/-/blob/main/docs/ops/02-disk.md", "outside", None),
    ("https://vendor.example/product/ops/disk/", "outside", None),
    ("https://[broken", "outside", None),
]


@also_from_an_index
def test_where_a_link_leads(add, ask):
    page = "---\nslug: space\naliases: [/old/full-disk/]\n---\n" + DISK
    add("book", {"docs/ops/02-disk.md": page}, "git@github.com:acme/docs.git", folder="docs")
    add("infra", {"a/r.yml": "".join(rule(x[0], f"Case{n}High") for n, x in enumerate(LINKS))})
    for number, (link, state, line) in enumerate(LINKS):
        hits, coverage = ask(f"[FIRING:1] Case{number}High", collection="book")
        assert coverage["alert"]["link_state"] == state, link
        assert hits[:1] == ([("ops/02-disk.md", line, "linked")] if line else []), link
        assert coverage["fit"] == ("sure" if line else "none")


def test_a_site_url_claims_its_links_and_no_others(add, ask):
    add("book", {"disk.md": DISK, "full-disk.md": DISK}, site_url="https://help.example/v2/")
    for link, state in [
        ("https://help.example/v2/disk/", "ok"),
        ("https://help.example/v2/gone/", "dead"),
        ("https://vendor.example/full-disk/", "outside"),
    ]:
        _, coverage = ask(f"{FIRING}\nRunbook: <{link}|open>")
        assert coverage["alert"]["link_state"] == state
        assert (coverage["fit"] == "sure") == (state == "ok")


@also_from_an_index
def test_a_restricted_rule_or_runbook_is_as_if_it_were_not_there(add, ask):
    add("open", {"r.yml": rule("disk.md", "OpenRuleFired")})
    before = ask(FIRING), ask("[FIRING:1] OpenRuleFired")
    add("vault", {"r.yml": rule("disk.md"), "disk.md": DISK}, restricted=True)
    assert (ask(FIRING), ask("[FIRING:1] OpenRuleFired")) == before


@pytest.mark.parametrize(("first", "second"), [("etcd", "dns"), ("dns", "etcd")])
@also_from_an_index
def test_the_labels_choose_and_the_others_follow(add, ask, first, second):
    files = {"r.yml": "", "x.md": "volume filling up " * 9}
    for part in ("etcd", "dns"):
        files["r.yml"] += rule(f"{part}.md", labels=f"{{namespace: shift-{part}}}")
        files[f"{part}.md"] = "Grow it."
        files[f"{part[::-1]}/PodsLost.md"] = f"Look in shift-{part}."
    add("ops", files)
    hits, _ = ask(f'{{alertname="VolumeFillingUp", namespace="shift-{first}"}}')
    assert [path for path, *_ in hits[:2]] == [f"{first}.md", f"{second}.md"]
    hits, _ = ask(f'{{alertname="PodsLost", namespace="shift-{first}"}}')
    assert [path for path, *_ in hits[:2]] == [f"{p[::-1]}/PodsLost.md" for p in (first, second)]


@pytest.mark.parametrize(
    "name", ["Disk Space Low", "disk-space-low", "[prod] Disk space (root) low", "disk_low"]
)
@pytest.mark.parametrize(
    "paste",
    [
        "[FIRING:1] {} Infra (web-1 critical)",
        "Labels:\n - alertname = {}\n - job = node",
        '{{"alerts": [{{"labels": {{"alertname": "{}"}}}}]}}',
        "2026-03-18T03:11:52Z Triggered #7: {} on web-1 - it is low",
        "{}",
    ],
)
def test_a_name_with_spaces_hyphens_or_brackets(add, ask, name, paste):
    add("ops", {"r.yml": rule("a.md", repr(name)) + rule("b.md", "Disk"), "a.md": "a", "b.md": "b"})
    hits, coverage = ask(paste.format(name))
    assert (coverage["alert"]["name"], hits[0]) == (name, ("a.md", 1, "linked"))


PAGES = {
    "nginx.md": "# Nginx is down\n\nRestart nginx. Lag is high then.",
    "replica.md": "# Postgres replicas\n\nWhen replication lag is high, check the network.",
    "disk.md": "# Disk\n\nBuy one.",
    "forge.md": "# GitHub is down\n\nWait.\n\n## Push Queue Long\n\nWait more.",
    **{f"{n}.md": "Something is high, or down." for n in range(9)},
}


@pytest.mark.parametrize(
    ("query", "fit", "name"),
    [
        ("[FIRING:1] KafkaConsumerLagHigh", "none", "KafkaConsumerLagHigh"),
        ("[FIRING:1] KafkaDown\nRestart it when lag is high", "none", "KafkaDown"),
        ("[FIRING:1] Disk Space Low (web-1)", "none", "Disk Space Low"),
        ("[FIRING:1] PostgresReplicationLagHigh", "likely", "PostgresReplicationLagHigh"),
        (
            "[FIRING:1] Fan Stuck Infra (a)\n - alertname = Fan Stuck\n - lag = high",
            "none",
            "Fan Stuck",
        ),
        ("[FIRING:1] GitLabDown", "none", "GitLabDown"),
        ("** PROBLEM Service Alert: db-1/Push Queue Long is CRITICAL **", "likely", None),
        ("[FIRING:2] disk (KafkaDown broker-1)", "none", "KafkaDown"),
        ("03:12:44 NginxIsDown again", "sure", "NginxIsDown"),
        ("03:12:44 a backup of PostgresReplicas stalled on tape quota", "none", None),
        ("why is replication lag so high?", "likely", None),
        ("kafka consumer lag", "none", None),
        ("nginx is down", "sure", None),
    ],
)
def test_the_fit(add, ask, query, fit, name):
    add("ops", PAGES)
    _, coverage = ask(query)
    assert (coverage["fit"], coverage.get("alert", {}).get("name")) == (fit, name)
    assert ask(query, limit=1)[1]["fit"] == fit


def test_a_partial_search_never_says_that_there_is_none(add, ask):
    add("ops", PAGES)
    SourceCollection.objects.create(name="away", root="/nowhere")
    assert ask("[FIRING:1] KafkaConsumerLagHigh")[1]["fit"] is None


@also_from_an_index
def test_a_changed_rule_is_followed_at_once(add, ask, tmp_path):
    add("ops", {"r.yml": rule("a.md"), "a.md": "a", "b.md": "b"})
    assert ask(FIRING)[0][0][0] == "a.md"
    (tmp_path / "ops/r.yml").write_text(rule("b.md"))
    assert ask(FIRING)[0][0][0] == "b.md"


def test_a_link_in_escaped_json_is_followed(add, ask):
    add("book", {"ops/disk.md": DISK})
    hits, _ = ask(r'{"alertname": "Hot", "runbook_url": "https:\/\/help.example\/ops\/disk"}')
    assert hits[0] == ("ops/disk.md", 1, "linked")


@given(st.lists(st.text("aB1 é_-&`*", max_size=8), min_size=1, max_size=5))
def test_each_anchor_that_the_viewer_gives_a_heading_leads_to_a_heading_like_it(texts):
    headings = [Heading(line, 2, f"x{text}x") for line, text in enumerate(texts, 1)]
    for heading in headings:
        slug = github_slug(without_markup(heading.text))
        assert 0 < lines_by_anchor(headings, [])[slug] <= len(headings)


def test_a_rule_whose_name_only_starts_the_alerts_does_not_define_it(add, ask):
    add("ops", {"r.yml": rule("a.md", "Queue Lag"), "a.md": "a"})
    _, coverage = ask('{alertname="Queue Lag High", job="mail"}')
    assert (coverage["fit"], coverage["alert"]["name"]) == ("none", "Queue Lag High")


@pytest.mark.parametrize(("current", "other"), [("en", "de"), ("v2.10", "v2.9"), ("ops", "old")])
def test_of_an_alerts_runbooks_the_current_edition_leads(add, ask, current, other):
    add("ops", {f"{folder}/CacheCold.md": "Warm it.\n" for folder in (current, other)})
    assert ask("CacheCold")[0][0][0] == f"{current}/CacheCold.md"
