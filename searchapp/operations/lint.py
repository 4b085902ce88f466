"""The findings of lint, by how often their alerts fire, and the share of alerts with a runbook."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from searchapp.access.context import Context
from searchapp.lint.background import last_report
from searchapp.lint.checks import GivenRules, check_files
from searchapp.lint.citations import check_citations
from searchapp.lint.findings import CHECKS, Finding, Location, Report, finding
from searchapp.models.reference import REQUEST
from searchapp.operations.alerts import Firings, firing_counts
from searchapp.operations.operation import operation
from searchapp.operations.payloads import Listed
from searchapp.query.answers import Record
from searchapp.query.paging import decode_cursor, encode_cursor
from searchapp.query.parameters import Choice, PagingParameters, Repeatable, Text
from searchapp.query.query import Values
from searchapp.text.matching import name_of


class LintParameters(PagingParameters):
    collection: Any = Repeatable(Text(), "Only findings in these collections.")
    check: Any = Repeatable(Choice(CHECKS), "Only these checks.", commas=True)
    skip: Any = Repeatable(Choice(CHECKS), "Not these checks.", commas=True)
    owner = Text(required=False, allow_blank=True, help_text="Only this owner's findings.")


@dataclass
class Share(Record):
    name: str | None
    alerts: int
    with_runbook: int


@dataclass
class Health(Listed[Finding]):
    results: list[Finding]
    by_check: dict[str, int]
    by_collection: list[Share]
    by_owner: list[Share]
    not_checked: int


@operation("Findings", "/api/lint/", LintParameters)
def lint(ctx: Context, values: Values) -> Health:
    """List alerts without a runbook, dead links and overdue reviews, by how often alerts fire."""
    return _last_health(ctx, values, timeout=2)


def finding_counts(ctx: Context) -> dict[str, int]:
    """For a scrape, which never waits. Give none rather than noughts if there is no result."""
    health = _last_health(ctx, LintParameters.parse({}), timeout=0)
    is_unknown = health.coverage.has("lint_not_ready") or health.coverage.has("lint_failed")
    return {} if is_unknown else health.by_check


def _last_health(ctx: Context, values: Values, timeout: float) -> Health:
    ctx.collections(values["collection"])  # This refuses an unknown name.
    fired = firing_counts(ctx)
    rules = [firings.rule for firings in fired.values()]
    report = last_report(ctx, rules, "no_owner" in values["check"], timeout)
    _add_requests(ctx, report)
    return _health(report, fired, values)


def lint_collections(ctx: Context, values: Values, given: GivenRules) -> Health:
    """Check what is served afresh, however long that takes."""
    ctx.collections(values["collection"])
    fired = firing_counts(ctx)
    rules = [firings.rule for firings in fired.values()]
    report = check_files(ctx.searchable, given, "no_owner" in values["check"], rules)
    check_citations(ctx, report, with_notes=True)
    _add_requests(ctx, report)
    return _health(report, fired, values)


def lint_folders(ctx: Context, values: Values, given: GivenRules) -> Health:
    """Check `ctx.readable` with no database, and so with no notes or firings."""
    report = check_files(ctx.readable, given, "no_owner" in values["check"])
    check_citations(ctx, report, with_notes=False)
    return _health(report, {}, values)


def _add_requests(ctx: Context, report: Report) -> None:
    owners = {alert.name: alert.owner for alert in report.has_runbook}
    for request in ctx.clearance.references().filter(collection=REQUEST).select_related("note"):
        key = name_of(request.citation)
        url = request.note.get_absolute_url()
        location = Location(request.note_place, owner=owners.get(key), url=url, alerts=[key])
        report.findings.append(finding("runbook_wanted", request.citation, location))


def _health(report: Report, fired: dict[str, Firings], values: Values) -> Health:
    def is_wanted(collection: str | None, owner: str | None) -> bool:
        is_named = not values["collection"] or collection in (None, *values["collection"])
        return is_named and values.get("owner") in (None, owner or "")

    checks = set(values["check"] or CHECKS.keys() - {"no_owner"}) - set(values["skip"])
    findings = []
    for found in report.findings:
        if found.check in checks and is_wanted(found.collection, found.owner):
            firings = sum(fired[key].total for key in fired.keys() & found.alerts)
            findings.append(replace(found, firings=firings or None))
    findings.sort(key=_urgency)
    by_collection, by_owner = {}, {}
    for alert, has_runbook in report.has_runbook.items():
        if is_wanted(alert.collection, alert.owner):
            by_collection[alert.collection, alert.name] = has_runbook
            by_owner[alert.owner, alert.name] = has_runbook
    start = decode_cursor(values["cursor"], "lint", int)[0] if values.get("cursor") else 0
    end = start + values["limit"]
    return Health(
        results=findings[start:end],
        next=None,
        cursor=encode_cursor("lint", end) if end < len(findings) else None,
        count=len(findings),
        coverage=report.coverage,
        by_check=dict.fromkeys(sorted(checks), 0) | Counter(found.check for found in findings),
        by_collection=_shares(by_collection),
        by_owner=_shares(by_owner),
        not_checked=sum(is_wanted(name, values.get("owner")) for name in report.not_checked),
    )


def _urgency(found: Finding) -> tuple[int, bool, bool, str, int]:
    is_warning = found.severity == "warning"
    return -(found.firings or 0), is_warning, not found.alerts, found.source_path, found.line_number


def _shares(has_runbook: dict[tuple[str | None, str], bool]) -> list[Share]:
    """Take each alert with the name of its group, which is a collection or an owner."""
    totals = Counter(group for group, _ in has_runbook)
    covered = Counter(group for group, alert in has_runbook if has_runbook[group, alert])
    return [Share(group, total, covered[group]) for group, total in totals.items()]
