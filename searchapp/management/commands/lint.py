import json
import os
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import cast

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.text import slugify

from searchapp.access.callers import OPERATOR
from searchapp.access.context import Context
from searchapp.catalog.rules import Rule, rules_in, why_unread
from searchapp.collections.collection import Collection
from searchapp.lint.findings import Finding
from searchapp.management.api_command import ApiCommand
from searchapp.management.base import ERROR, NOTHING_FOUND, fail, read_input
from searchapp.operations.lint import Health, lint, lint_collections, lint_folders
from searchapp.text.matching import split_lines

_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_NAME = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class Command(ApiCommand[Health]):
    help = "Find alerts without a runbook, dead links and overdue reviews."
    examples = ("hldsearch lint", "helm template chart | hldsearch lint docs --rules -")
    operation = lint
    left_out = ("limit", "cursor")

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("folders", metavar="FOLDER", nargs="*", help="default: the working folder")
        add("--rules", metavar="FILE|-", action="append", default=[], help="more alert rules")
        add("--site-url", default="", help="where the pages are published, to check links to it")
        add("--baseline", metavar="FILE", help="leave out the findings of an earlier --json")
        add("--format", choices=("github", "gitlab"), help="annotate a pull request")
        add("--strict", action="store_true", help="fail on warnings too")

    def answer(self) -> Health:
        self.roots: dict[str | None, Path] = {}
        health = self._check()
        if not self.options["baseline"]:
            return health
        old = self._by_fingerprint(self._read_baseline(self.options["baseline"]))
        new = [f for key, f in self._by_fingerprint(health.results).items() if key not in old]
        return replace(health, results=new, count=len(new))

    def _check(self) -> Health:
        options = self.options
        if options["collection"] and (options["folders"] or options["site_url"]):
            raise fail("--collection goes with no FOLDER or --site-url.")
        if options["site_url"] and not options["site_url"].startswith(("https://", "http://")):
            raise fail("--site-url must start with https:// or http://.")
        if options["collection"] and settings.HLD_SERVER_URL:
            if options["rules"]:
                raise fail("--rules is only local.")
            return cast(Health, self.ask_for_all_pages(self.given))
        rules = {name: _read_rules(name) for name in options["rules"]}
        values = lint.parameters.parse(self.given) | {"limit": sys.maxsize}
        ctx = Context(OPERATOR)
        if options["collection"]:
            return lint_collections(ctx, values, rules)
        ctx.readable = [self._collection(folder) for folder in options["folders"] or ["."]]
        return lint_folders(ctx, values, rules)

    def _collection(self, folder: str) -> Collection:
        root = Path(os.path.abspath(folder))
        name = slugify(root.name.replace(".", "-"))
        if not name or name in self.roots:
            name = f"{name}-{len(self.roots) + 1}"
        self.roots[name] = Path(os.path.relpath(root))
        return Collection(name, root, site_url=self.options["site_url"])

    def _path(self, found: Finding) -> str:
        root = self.roots.get(found.collection, Path(found.collection or ""))
        return str(root / found.source_path)

    def _by_fingerprint(self, findings: list[Finding]) -> dict[str, Finding]:
        """A finding is known by what it says and not by its line, which may move."""
        seen: Counter[str] = Counter()
        known = {}
        for found in findings:
            key = f"{found.check} {self._path(found)} {found.target}"
            seen[key] += 1
            known[f"{key} {seen[key]}"] = found
        return known

    def _read_baseline(self, name: str) -> list[Finding]:
        try:
            results = json.loads(read_input(name))["results"]
            findings = [Finding(**result) for result in results]
        except (ValueError, LookupError, TypeError):
            raise fail(f"{name} is no baseline. `hldsearch lint --json` prints one.") from None
        # A collection is named after its folder, and another checkout's may have another name.
        names = {found.collection for found in findings} - {None}
        old_names = names - self.roots.keys()
        new_names = [name for name in self.roots if name not in names]
        if len(old_names) == 1 and new_names:
            self.roots[old_names.pop()] = self.roots[new_names[0]]
        return findings

    def show(self, answer: Health) -> None:
        if self.options["format"] == "gitlab":
            findings = self._by_fingerprint(answer.results)
            issues = [self._gitlab_issue(key, found) for key, found in findings.items()]
            self.stdout.write(json.dumps(issues, indent=2))
        else:
            for found in answer.results:
                self.say(self._line(found))
        self.remark_on(answer.coverage)
        self.remark(f"Findings: {answer.count}. Links and claims not checked: {answer.not_checked}")

    def _line(self, found: Finding) -> str:
        path, message = self._path(found), _message(found)
        if self.options["format"] != "github":
            return f"{path}:{found.line_number}: {found.severity}: {message} [{found.check}]"
        where = f"file={path.translate(_IN_A_NAME)},line={found.line_number},title={found.check}"
        return f"::{found.severity} {where}::{message.translate(_IN_A_MESSAGE)}"

    def _gitlab_issue(self, fingerprint: str, found: Finding) -> dict[str, object]:
        return {
            "check_name": found.check,
            "description": _message(found),
            "severity": "major" if found.severity == "error" else "minor",
            "fingerprint": fingerprint,
            "location": {"path": self._path(found), "lines": {"begin": found.line_number}},
        }

    def exit_status(self, answer: Health) -> int:
        if any(found.severity == "error" or self.options["strict"] for found in answer.results):
            return NOTHING_FOUND
        return 0 if answer.coverage.status == "complete" else ERROR


def _message(found: Finding) -> str:
    return f"{found.detail} Did you mean {found.suggestion}?" if found.suggestion else found.detail


def _read_rules(name: str) -> list[Rule]:
    lines = split_lines(read_input(name))
    rules = rules_in(".yml", lines)
    if not rules or any(why_unread(".yml", lines)):
        raise fail(f"{name} has no rules, or bad YAML.")
    return rules
