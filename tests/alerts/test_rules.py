"""Reading alert rules in each form in which teams keep them."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from searchapp.catalog.rules import rules_in

pytestmark = pytest.mark.libraries

GROUPS = """groups:
- name: disks
  rules:
  - record: disk:free
    expr: free
  - annotations:
      runbook_url: docs/disk.md#full
    expr: free{namespace="storage"} < 1
    alert: Disk Full
"""


def indented(text, by):
    return "".join(" " * by + line + "\n" for line in text.splitlines())


FORMS = {
    "prometheus": (GROUPS, 9),
    "resource": (f"kind: Secret\n---\nkind: PrometheusRule\nspec:\n{indented(GROUPS, 2)}", 13),
    "config map": (f"kind: ConfigMap\ndata:\n  a.rules: |\n{indented(GROUPS, 4)}", 12),
    "config map on one line": (f"data:\n  a: {json.dumps(GROUPS)}", 2),
    "json": (json.dumps(yaml.safe_load(GROUPS)), 1),
    "merged": (
        "a: &a {runbook: docs/disk.md#full}\nrules:\n- {alert: Disk Full, labels: {<<: *a}}",
        3,
    ),
    "grafana": (
        "groups:\n- rules:\n  - title: Disk Full\n    condition: A\n    data: []\n"
        "    annotations: {runbook_url: docs/disk.md#full}",
        3,
    ),
    "sloth": (
        "slos:\n- alerting:\n    name: Disk Full\n    page_alert:\n"
        "      annotations: {runbook: docs/disk.md#full}",
        3,
    ),
    "helm": (
        "{{- if .Values.on }}\nrules:\n{{- end }}\n- alert: 'Disk Full' # why\n  annotations:\n"
        "{{ toYaml .Values.more | indent 4 }}\n    summary: {{`{{`}} $labels.a {{`}}`}}\n"
        "    description: |\n      - Note: it is full\n"
        '    playbook: "docs/disk.md#full"\n  expr: a\n- alert: {{ .Release.Name }}Down\n  expr: a',
        4,
    ),
}


@pytest.mark.parametrize(("text", "line"), FORMS.values(), ids=FORMS)
def test_a_rule_has_its_name_line_and_link(text, line):
    (rule,) = rules_in("a.yaml", text.split("\n"))
    assert (rule.name, rule.line, rule.links) == ("Disk Full", line, ["docs/disk.md#full"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", GROUPS),
        ("a.yml", indented(GROUPS, 1).replace("\n ", "\n# ")),
        ("prometheus.yml", "alerting:\n  alertmanagers: []\nbanner: {alert: Maintenance}"),
    ],
)
def test_what_only_looks_like_a_rule(name, text):
    assert rules_in(name, text.split("\n")) == []


@pytest.mark.parametrize(
    ("value", "links"),
    [
        (">-\n      docs/disk.md", ["docs/disk.md"]),
        ("| # why\n      docs/disk.md", ["docs/disk.md"]),
        ('\n      "docs/disk.md"', ["docs/disk.md"]),
        ("\n    summary: Full", []),
        ("", []),
    ],
)
def test_a_template_has_its_link_on_the_next_line(value, links):
    text = f"{{{{- if .Values.on }}}}\n- alert: A\n  expr: a\n  annotations:\n    runbook: {value}"
    (rule,) = rules_in("a.yaml", text.split("\n"))
    assert rule.links == links


def test_aliases_and_nesting_cost_no_more_than_their_text():
    bomb = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(40)]
    assert len(rules_in("a.yml", ["a0: &a0 {alert: A, expr: a}", *bomb])) == 1
    assert rules_in("a.yml", ["alert: " + "[" * 20_000]) == []


@given(st.lists(st.sampled_from([*GROUPS.split("\n"), "{{", "- *a", "<<: 1", "alert: [a]", "---"])))
def test_any_mix_of_lines_gives_rules_that_stand_in_it(lines):
    for rule in rules_in("a.yml", lines):
        assert "alert" in lines[rule.line - 1]
