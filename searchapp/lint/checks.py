"""The checks of files. They need no Django, so a child process can run them."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from searchapp.alerts.runbooks import Defined, RunbookFinder, claims, filled_in, rules_by_alert
from searchapp.catalog.resolver import Destination, Resolver
from searchapp.catalog.rules import Rule, why_unread
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.urls import line_url
from searchapp.engine.interface import Place
from searchapp.lint.findings import DefinedAlert, Finding, Location, Report, finding
from searchapp.lint.suggestions import FileSuggester, nearest
from searchapp.markup.outline import github_slug, without_markup
from searchapp.query.answers import Coverage
from searchapp.sources.about import stated_about
from searchapp.sources.entries import WholeCatalog
from searchapp.sources.results import About
from searchapp.text.citation import citations_in
from searchapp.text.matching import name_of
from searchapp.text.raw_text import RawText

# Rules that are in no collection, by the name of their file.
GivenRules = dict[str, list[Rule]]


def check_files(
    collections: list[Collection], given: GivenRules, with_owners: bool, fired: Sequence[Rule] = ()
) -> Report:
    """`fired` has the alerts that are known from firings. They are not checked themselves."""
    return _Linter(collections, given, fired).run(with_owners)


class _File:
    def __init__(self, catalog: WholeCatalog, place: Place, runbook_of: Sequence[str]) -> None:
        scope, self._path = catalog.files[place]
        self._runbook_of = runbook_of
        self.place = place
        self.collection = scope.collection
        self.source_path = paths.to_source_path(self._path)
        self.entry = catalog.entries[place]
        self.lines = catalog.lines(place)

    @cached_property
    def about(self) -> About:
        """This may run git, and most files never need it."""
        return stated_about(self.collection, self._path, self.entry)

    def at(self, line: int) -> Location:
        return Location(
            self.source_path,
            line,
            collection=self.collection.name,
            owner=self.about.owner or None,
            url=line_url(self.collection.name, self.source_path, line),
            edit_url=self.about.edit_url or None,
            alerts=self._runbook_of,
        )

    def at_text(self, text: str) -> Location:
        return self.at(next((n for n, line in enumerate(self.lines, 1) if text in line), 1))

    def waives(self, check: str, line: int) -> bool:
        near = "\n".join(self.lines[max(line - 2, 0) : line])
        return bool(re.search(rf"hldsearch-ignore:[\w, ]*\b{check}\b", near))


class _Linter:
    """An alert's key is its name as `name_of` reduces it."""

    def __init__(self, collections: list[Collection], given: GivenRules, fired: Sequence[Rule]):
        self.report = Report(Coverage(None), started_at=time.time())
        self.given = given
        self.catalog = WholeCatalog(collections, self.report.coverage)
        self.resolver = Resolver(collections, self.catalog)
        self.suggester = FileSuggester(collections, self.catalog.files)
        rules = rules_by_alert(self.catalog)
        self.sees_all_rules = bool(rules or given)
        for rule in chain(fired, *given.values()):
            rules.setdefault(name_of(rule.name), []).append(Defined(None, rule))
        self.alert_names = {key: defined[0].rule.name for key, defined in rules.items()}
        self.alerts_by_runbook: dict[Place, list[str]] = defaultdict(list)
        finder = RunbookFinder(collections, self.catalog, read=lambda place: RawText(b""))
        for key, name in self.alert_names.items():
            for runbook in finder.of_name(name, rules[key]).runbooks:
                self.alerts_by_runbook[runbook.place].append(key)
        self.alerts_with_runbook = set(chain.from_iterable(self.alerts_by_runbook.values()))

    def run(self, with_owners: bool) -> Report:
        findings: list[Finding] = []
        for file_name, rules in self.given.items():
            for rule in rules:
                findings += self._check_rule(rule, None, Location(file_name, rule.line))
        for place in self.catalog.files:
            file = _File(self.catalog, place, self.alerts_by_runbook[place])
            for found in chain(self._check_page(file, with_owners), self._check_rules(file)):
                if not file.waives(found.check, found.line_number):
                    findings.append(found)
            self._collect_citations(file)
        for found in findings:
            if found.check == "unknown_alert" and not self.sees_all_rules:
                self.report.not_checked.append(found.collection)
            else:
                self.report.findings.append(found)
        return self.report

    def _check_page(self, file: _File, with_owners: bool) -> Iterator[Finding]:
        for line, link in dict.fromkeys(file.entry.links):
            if dead := self._dead_end(link, file.place):
                yield self._dead_link(link, dead, file.at(line))
        names = self.alert_names.values()
        for claim in file.entry.front_matter.alerts:
            if name_of(claim) in self.alert_names or any(claims(claim, name) for name in names):
                continue
            yield finding("unknown_alert", claim, file.at_text(claim), nearest(claim, names, 85))
        if file.entry.front_matter.review_by and file.about.is_overdue:
            yield finding("review_overdue", str(file.about.review_by), file.at_text("review"))
        is_prose = bool(file.entry.roles)
        if with_owners and is_prose and not file.about.owner:
            yield finding("no_owner", "", file.at(1))

    def _check_rules(self, file: _File) -> Iterator[Finding]:
        for line, severity, why in why_unread(file.source_path, file.lines):
            # Given rules are taken for those that the templates generate.
            if severity == "error" or not self.given:
                self.sees_all_rules = False
                yield replace(finding("unreadable_rules", why, file.at(line)), severity=severity)
        for rule in file.entry.rules:
            yield from self._check_rule(rule, file.place, file.at(rule.line))

    def _check_rule(self, rule: Rule, origin: Place | None, at: Location) -> Iterator[Finding]:
        key = name_of(rule.name)
        owner = rule.labels.get("team") or rule.labels.get("owner") or at.owner
        at = replace(at, owner=owner, alerts=[key])
        has_runbook = key in self.alerts_with_runbook
        if not has_runbook and not rule.links:
            yield finding("alert_without_runbook", rule.name, at)
        for template in rule.links:
            link = filled_in(template, rule.labels | {"alertname": rule.name})
            if dead := self._dead_end(link, origin):
                found = self._dead_link(link, dead, at)
                detail = f"{rule.name}: {found.detail}"
                yield replace(found, check="dead_runbook_link", detail=detail)
            else:
                has_runbook = True
        self.report.has_runbook[DefinedAlert(at.collection, owner, key)] = has_runbook

    def _collect_citations(self, file: _File) -> None:
        for line, text in enumerate(file.lines, 1):
            if "#L" in text and not file.waives("changed_citation", line):
                self.report.citations += [(cited, file.at(line)) for cited in citations_in(text)]

    def _dead_end(self, link: str, origin: Place | None) -> Destination | None:
        """Give None for a link that works, and for one that cannot be checked, which is counted."""
        destination = self.resolver.resolve(link, origin)
        if destination.state == "outside":
            self.report.not_checked.append(origin[0] if origin else None)
        return destination if destination.state in ("dead", "dead_anchor") else None

    def _dead_link(self, link: str, destination: Destination, at: Location) -> Finding:
        path, _, anchor = link.partition("#")
        if not destination.place:
            return finding("dead_link", link, at, self.suggester.suggest(path))
        headings = self.catalog.entries[destination.place].headings
        anchors = [f"#{github_slug(without_markup(heading.text))}" for heading in headings]
        return finding("dead_anchor", link, at, nearest(f"#{anchor}", anchors, 80))
