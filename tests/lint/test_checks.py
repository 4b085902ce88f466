"""What each check finds in a folder, and what it must leave alone."""

import json

import pytest

from searchapp.catalog.rules import rules_in
from searchapp.lint.checks import check_files
from tests.alerts.test_runbooks import rule
from tests.support.repositories import Checkout

BARE = "- alert: DiskFull\n  expr: a\n"
CLAIM = "---\ntitle: Disks\nalerts: [DiskFul, Disk*]\n---\n"


def found(folder, files, rules=None, with_owners=False):
    folder.write(files)
    elsewhere = {"given": rules_in(".yml", rules.split("\n"))} if rules else {}
    findings = check_files([folder.collection], elsewhere, with_owners).findings
    return sorted((f.check, f.source_path, f.line_number, f.suggestion) for f in findings)


def test_a_rule_needs_a_runbook(folder):
    assert found(folder, {"rules.yml": BARE}) == [("alert_without_runbook", "rules.yml", 1, None)]


@pytest.mark.parametrize(
    "files",
    [
        {"a.md": "---\nalerts: [Disk*]\n---\n"},
        {"disk-full.md": "Text"},
        {"a.md": "# Alerts\n\n## DiskFull\n"},
        {"a.md": "# Disk full\n"},
        {"DiskFull.pdf": b"%PDF-1.4"},
        {"rules.yml": rule("a.md#steps", "DiskFull"), "a.md": "# A\n## Steps\n"},
        {"rules.yml": rule("https://wiki.example/x", "DiskFull")},
        {"rules.yml": rule("'{{ $labels.team }}.md'", "DiskFull")},
        {"rules.yml": "# hldsearch-ignore: no_owner, alert_without_runbook\n" + BARE},
    ],
)
def test_any_kind_of_runbook_will_do(folder, files):
    assert found(folder, {"rules.yml": BARE} | files) == []


def test_dead_links_come_with_what_was_meant(folder):
    files = {
        "rules.yml": rule("db/failover.md#promote", "A1") + rule("failover.md", "A2"),
        "db/failover.md": "# Failover\n## Promote it\n",
        "a.md": "![](gone.png) ![](here.png)\n[x](db/fail-over.md)\n[y](#nowhere)\n",
        "here.png": b"\x89PNG\0",
    }
    assert found(folder, files) == [
        ("dead_anchor", "a.md", 3, None),
        ("dead_link", "a.md", 1, None),
        ("dead_link", "a.md", 2, "db/failover.md"),
        ("dead_runbook_link", "rules.yml", 1, "#promote-it"),
        ("dead_runbook_link", "rules.yml", 6, "db/failover.md"),
    ]


def test_a_link_that_leaves_the_collections_is_only_counted(folder):
    links = "[a](https://example.org/a.md) [b](../b.md) [c](.github/c.yml) `[d](d.md)`"
    folder.write({"a.md": links})
    report = check_files([folder.collection], {}, False)
    assert (report.findings, len(report.not_checked)) == ([], 3)


def test_a_picture_in_a_tag_counts_and_a_redirected_address_does_not(folder):
    files = {
        "config/tech-docs.yml": "redirects:\n  /old.html: /a.html\n",
        "source/a.html.md": '[old](/old.html)\n[gone](/gone.html)\n<img src="gone.png">\n',
    }
    assert [finding[2] for finding in found(folder, files)] == [2, 3]


def test_documents_and_templates_are_passed_over(folder):
    folder.write({"a.docx": b"PK\x03\x04", "b.html": '{% block a %}<a href="#b">{% endblock %}'})
    report = check_files([folder.collection], {}, False)
    assert (report.findings, report.coverage.problems) == ([], [])


def test_a_waiver_is_for_one_check_at_one_place(folder):
    page = "<!-- hldsearch-ignore: dead_link -->\n[a](a1.md) [b](#b)\n[c](c1.md)\n"
    assert [f[::2] for f in found(folder, {"z.md": page})] == [("dead_anchor", 2), ("dead_link", 3)]


def test_a_claim_is_unknown_only_where_all_rules_are_known(folder):
    unknown = ("unknown_alert", "a.md", 3, "DiskFull")
    assert found(folder, {"a.md": CLAIM}) == []
    assert found(folder, {"rules.yml": BARE}) == [unknown]
    mixin = {"m.libsonnet": "{\n  alert: 'DiskFul',\n}"}
    assert found(folder, mixin) == [("unreadable_rules", "m.libsonnet", 2, None)]
    assert found(folder, {}, rules=BARE) == [unknown]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("r.yml", "- alert: A\n  expr: a\n   for: [\n", [("error", 3)]),
        ("r.yml", "- alert: A\n  expr: a\n  summary: {{ $value }} left\n", [("error", 3)]),
        ("r.yaml", "\n- alert: {{ .Values.name }}Down\n  expr: a\n", [("warning", 2)]),
        ("r.tf", 'resource "grafana_rule_group" "a" {}', [("warning", 1)]),
        ("r.yaml", "{{- if .Values.on }}\n- alert: A\n  expr: a\n{{- end }}\n", []),
        ("other.yml", "not: [rules", []),
        ("other.jsonnet", "{ dashboards: [] }", []),
    ],
)
def test_rules_that_cannot_be_read_are_never_passed_over(folder, name, text, expected):
    folder.write({name: text})
    findings = check_files([folder.collection], {}, False).findings
    assert [(f.severity, f.line_number) for f in findings if "rules" in f.check] == expected


def test_a_reply_of_prometheus_gives_rules(folder):
    rules = [{"name": "Up", "type": "alerting", "query": "a"}, {"name": "b", "type": "recording"}]
    reply = json.dumps({"status": "success", "data": {"groups": [{"name": "g", "rules": rules}]}})
    assert found(folder, {}, rules=reply) == [("alert_without_runbook", "given", 1, None)]


def test_reviews_and_owners(tmp_path):
    checkout = Checkout(tmp_path / "ops")
    checkout.git("remote", "add", "origin", "https://github.com/acme/ops.git")
    files = {
        "CODEOWNERS": "/db/ @dba\n",
        "db/old.md": "---\ntitle: Old\nreview_by: 2001-01-01\n---\n",
        "new.md": "---\nreview_by: 2999-01-01\n---\n",
    }
    checkout.commit(files)
    (overdue,) = check_files([checkout.collection], {}, False).findings
    assert (overdue.check, overdue.line_number, overdue.owner) == ("review_overdue", 3, "@dba")
    assert overdue.edit_url == "https://github.com/acme/ops/edit/main/db/old.md"
    assert found(checkout, {}, with_owners=True)[:-1] == [("no_owner", "new.md", 1, None)]


def test_a_renamed_file_is_suggested_however_unlike_its_name(tmp_path):
    checkout = Checkout(tmp_path / "ops")
    links = "[a](db/failover.md#a)\n[b](/db/failover.html)\n[c](web/failover.md)\n"
    checkout.commit({"db/failover.md": "# Promote the replica\n", "db/x.md": "", "a.md": links})
    for old, new in [("db/failover.md", "db/switch.md"), ("db/switch.md", "promote.md")]:
        checkout.git("mv", old, new)
        checkout.commit({})
    assert [finding[3] for finding in found(checkout, {})] == ["promote.md", "promote.md", None]


def test_links_from_the_root_that_no_site_would_serve(folder):
    links = "[a](/var/log/app/)\n![b](/images/b.png)\n[c](/c.html)\n[d](/handbook/d.html)\n"
    files = {"source/ops/a.html.md": links, "source/ops/c.html.md": "", "source/e.html.md": ""}
    assert [finding[2] for finding in found(folder, files)] == [1]
    assert [finding[2] for finding in found(folder, {"config.rb": ""})] == [1, 2, 3]


def test_an_address_in_brackets_is_dead(folder):
    page = "[a]: [https://example.org/a]\n[b]: https://example.org/b\n"
    assert found(folder, {"a.md": page}) == [("dead_link", "a.md", 1, None)]
