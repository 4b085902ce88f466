"""What lint answers with. To add a check, give it a row here and find it in `checks.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from searchapp.query.answers import INTERNAL, Coverage, Record

# Each with its severity, and what is said of its target.
CHECKS = {
    "alert_without_runbook": ("error", "{} has no runbook."),
    "dead_runbook_link": ("error", ""),
    "dead_link": ("error", "{} leads to no file."),
    "dead_anchor": ("error", "{} leads to no heading."),
    "unreadable_rules": ("error", "Its rules cannot be read: {}."),
    "unknown_alert": ("warning", "No rule defines {}."),
    "review_overdue": ("warning", "Its review was due on {}."),
    "changed_citation": ("warning", "The lines of {} have changed."),
    "runbook_wanted": ("warning", "A runbook was asked for: {}."),
    "no_owner": ("warning", "It has no owner."),
}


@dataclass(frozen=True)
class Location:
    """A line of a file, or a note. `alerts` are those that it is the rule or the runbook of."""

    source_path: str
    line_number: int = 1
    collection: str | None = None
    owner: str | None = None
    url: str | None = None
    edit_url: str | None = None
    alerts: Sequence[str] = ()


@dataclass(frozen=True)
class Finding(Record):
    check: str
    severity: str
    collection: str | None
    source_path: str
    line_number: int
    target: str
    detail: str
    owner: str | None
    url: str | None = None
    suggestion: str | None = None
    edit_url: str | None = None
    firings: int | None = None
    alerts: Sequence[str] = field(default=(), metadata=INTERNAL)


class DefinedAlert(NamedTuple):
    collection: str | None
    owner: str | None
    name: str


@dataclass
class Report:
    coverage: Coverage
    started_at: float = 0
    findings: list[Finding] = field(default_factory=list)
    has_runbook: dict[DefinedAlert, bool] = field(default_factory=dict)
    # Those in pages. Verifying them takes Django, so `citations.py` does it afterwards.
    citations: list[tuple[str, Location]] = field(default_factory=list)
    # The collection of each link, claim or Citation that nothing here can judge.
    not_checked: list[str | None] = field(default_factory=list)


def finding(check: str, target: str, location: Location, suggestion: str | None = None) -> Finding:
    severity, wording = CHECKS[check]
    detail = wording.format(target)
    return Finding(
        check, severity, target=target, detail=detail, suggestion=suggestion, **vars(location)
    )
