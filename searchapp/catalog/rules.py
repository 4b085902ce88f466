"""The alert rules in a file: Prometheus's and its kin's, Grafana's and Sloth's.

They are recognised by their own keys at any depth, so it makes no difference whether a
PrometheusRule, a List or a ConfigMap's text holds them.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from searchapp.markup import plain_yaml

_NAME_CHARACTERS = 200
_VALUE_CHARACTERS = 500
_FILE_NAME = re.compile(r"\.(?:ya?ml|json|rules?|tpl|gotmpl)(?:\.\w+)?$", re.IGNORECASE)
RULES_FILE = re.compile(rf"{_FILE_NAME.pattern}|\.(?:jsonnet|libsonnet|tf|cue)$", re.IGNORECASE)
_IN_CODE = re.compile(r"""\balert["']? *[:=] *\S|"grafana_rule_group["]""")
_TEMPLATED_NAME = re.compile(r"(?m)^[ -]*alert:[^#\n]*\{\{")
_HELM = re.compile(r"(?m)^ *(?:\{%|\{\{-? *(?:if|range|with)\b)|\.(?:Values|Release)\b|include \"")
_MAY_HOLD_RULES = re.compile(r"""alert(?:ing)?\\?["']? ?:|condition\\?["']? ?:|"alerting["]""")
LINK_KEY = r"(?i:(?:runbook|playbook)(?:[-_ ]?(?:url|link))?)"
_MATCHER = re.compile(r'(\w{1,60}) ?= ?"([^"]{1,100})"')
_SUMMARY_KEYS = ("summary", "title", "description", "message")
_SETTING = re.compile(r"""\s*(- +)?["']?([\w.-]+)["']?: *(.*)""")


class Rule(NamedTuple):
    """`labels` are those that its alerts are known to have. `links` name its runbook."""

    name: str
    line: int
    links: Sequence[str]
    labels: dict[str, str]
    summary: str


def rules_in(path: str, lines: Sequence[str]) -> list[Rule]:
    if not _FILE_NAME.search(path) or not _MAY_HOLD_RULES.search(text := "\n".join(lines)):
        return []
    rules = (rule for rule in _rules_of_text(text, 1) if rule.name and "{{" not in rule.name)
    return sorted(rules, key=lambda rule: rule.line)


def why_unread(path: str, lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Give the line, severity and cause, if a file has rules that `rules_in` may have missed."""
    is_yaml, text = _FILE_NAME.search(path), "\n".join(lines) if RULES_FILE.search(path) else ""
    if found := (_TEMPLATED_NAME if is_yaml else _IN_CODE).search(text):
        yield text.count("\n", 0, found.start()) + 1, "warning", "they are generated"
    elif is_yaml and "expr" in text and _MAY_HOLD_RULES.search(text) and not _HELM.search(text):
        try:
            list(plain_yaml.nodes(text))
        except plain_yaml.ERRORS as error:
            line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
            yield line, "error", str(getattr(error, "problem", error))


def _rules_of_text(text: str, first_line: int) -> list[Rule]:
    with suppress(*plain_yaml.ERRORS):
        reader = _Reader(first_line)
        if rules := [rule for node in plain_yaml.nodes(text) for rule in reader.rules(node)]:
            return rules
    # A Helm template is seldom valid YAML, and not the YAML that was meant if it is.
    return list(_rules_of_a_template(text.split("\n"), first_line))


class _Reader:
    def __init__(self, first_line: int) -> None:
        self._first_line = first_line
        # Aliases can make a small file stand for a huge one, so each node is read once.
        self._seen: set[Node] = set()

    def rules(self, node: Node, key: str = "", namespace: str = "") -> Iterator[Rule]:
        if node in self._seen:
            return
        self._seen.add(node)
        if isinstance(node, SequenceNode):
            for item in node.value:
                yield from self.rules(item, key, namespace)
        elif isinstance(node, ScalarNode):
            if "\n" in node.value and "rules" in node.value and _MAY_HOLD_RULES.search(node.value):
                yield from self._embedded(node)
        elif name := _name_in(fields := _fields(node), key):
            yield self._rule(name, fields, namespace)
        else:
            namespace = _texts(fields.get("metadata")).get("namespace", namespace)
            for inner_key, value in fields.items():
                yield from self.rules(value, inner_key, namespace)

    def _embedded(self, node: ScalarNode) -> Iterator[Rule]:
        line = self._first_line + node.start_mark.line
        for rule in _rules_of_text(node.value, line + 1):
            # Only a literal block keeps its lines.
            yield rule if node.style == "|" else rule._replace(line=line)

    def _rule(self, name: ScalarNode, fields: dict[str, Node], namespace: str) -> Rule:
        # Sloth's two alerts may each have annotations of their own.
        keys = ("page_alert", "pageAlert", "ticket_alert", "ticketAlert")
        parts = [fields, *(_fields(fields.get(key)) for key in keys)]
        settings = [
            setting
            for part in parts
            for key in ("annotations", "labels")
            for setting in _texts(part.get(key)).items()
        ]
        expression = fields.get("expr")
        labels = {"namespace": namespace} if namespace else {}
        if isinstance(expression, ScalarNode):
            labels |= _MATCHER.findall(expression.value)
        labels |= _texts(fields.get("labels"))
        return _rule(name.value, self._first_line + name.start_mark.line, settings, labels)


def _name_in(fields: dict[str, Node], key: str) -> ScalarNode | None:
    """Give the name, if the mapping under `key` is a rule."""
    name = None
    if "expr" in fields or key == "rules":
        name = fields.get("alert")
    if key == "rules" and "condition" in fields and "data" in fields:
        name = fields.get("title")
    # Sloth's, and those in a reply of Prometheus's API.
    if key == "alerting" or (
        key == "rules" and getattr(fields.get("type"), "value", "") == "alerting"
    ):
        name = fields.get("name")
    return name if isinstance(name, ScalarNode) else None


def _fields(node: Node | None) -> dict[str, Node]:
    """Give a mapping's values by key, with those that `<<` merges in."""
    fields = _own_fields(node)
    if merged := fields.pop("<<", None):
        for other in merged.value if isinstance(merged, SequenceNode) else [merged]:
            fields = _own_fields(other) | fields
    return fields


def _own_fields(node: Node | None) -> dict[str, Node]:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key, ScalarNode)}


def _texts(node: Node | None) -> dict[str, str]:
    return {key: text.value for key, text in _fields(node).items() if isinstance(text, ScalarNode)}


def _rules_of_a_template(lines: Sequence[str], first_line: int) -> Iterator[Rule]:
    """Go by the lines alone: a rule is `alert:` and the settings up to the next rule."""
    found: list[tuple[str, int, list[tuple[str, str]]]] = []
    settings: list[tuple[str, str]] = []
    for number, line in enumerate(lines, first_line):
        if setting := _SETTING.match(line):
            key, value = setting[2], _unquoted(setting[3])
            # A long value, such as a link, is often put on the next line.
            below = "".join(lines[number - first_line + 1 : number - first_line + 2])
            if not value.strip(">|+-") and below[: setting.start(2) + 1].isspace():
                value = _unquoted(below)
            starts_an_item = setting[1] and key in ("alert", "record", "annotations", "expr")
            if starts_an_item or (key == "alert" and found and found[-1][2] is settings):
                settings = []
            if key == "alert":
                found.append((value, number, settings))
            settings.append((key, value))
    for name, number, settings in found:
        if "expr" in dict(settings):
            labels = {key: text for key, text in settings if key in ("severity", "namespace")}
            yield _rule(name, number, settings, labels)


def _unquoted(value: str) -> str:
    """Also undo the ways in which Helm is told to leave Prometheus's own templates alone."""
    value = re.sub(r'\{\{ ?[`"]|[`"] ?\}\}', "", value[: 2 * _VALUE_CHARACTERS])
    return value.partition(" #")[0].strip().strip("\"'")


def _rule(name: str, line: int, settings: list[tuple[str, str]], labels: dict[str, str]) -> Rule:
    links = (value.strip() for key, value in settings if re.fullmatch(LINK_KEY, key))
    return Rule(
        name=" ".join(name.split())[:_NAME_CHARACTERS],
        line=line,
        links=list(dict.fromkeys(link[:_VALUE_CHARACTERS] for link in links if link)),
        labels={key: value for key, value in labels.items() if "{{" not in value},
        summary=" ".join(v for key, v in settings if key in _SUMMARY_KEYS)[:_VALUE_CHARACTERS],
    )
