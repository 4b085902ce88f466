"""An alert with its runbook, notes and firings, and the list of all that are known."""

import json
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db.models import Count, Max
from django.db.models.functions import TruncDate
from django.utils import timezone

from searchapp.access.callers import OPERATOR
from searchapp.access.context import Context
from searchapp.alerts.firings import firings_within
from searchapp.alerts.reading import LONGEST_NAME, tree_of
from searchapp.alerts.runbooks import Defined, RunbookFinder, rules_by_alert
from searchapp.catalog.lookup import Catalog
from searchapp.catalog.resolver import Resolver
from searchapp.catalog.rules import Rule
from searchapp.citations.learned import notes_on
from searchapp.collections.files.lines import shortened
from searchapp.collections.git.repository import as_date
from searchapp.engine.interface import IndexFault
from searchapp.models.note import key_named, row_id
from searchapp.models.reference import ALERT, REQUEST
from searchapp.operations.operation import operation
from searchapp.operations.payloads import Listed
from searchapp.operations.search import Search, fit_of, run_search, search_of
from searchapp.operations.table import GET_OR_POST, search_sources
from searchapp.query.answers import CitingNote, Coverage, Fit, Link, Problem, Record, Why
from searchapp.query.paging import decode_cursor, encode_cursor
from searchapp.query.parameters import PagingParameters, Parameters, Repeatable, Text
from searchapp.query.query import Query, Values
from searchapp.query.reading import Place
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.sources.about import about_source
from searchapp.sources.entries import corpus_of, facts_of
from searchapp.sources.read import read_source
from searchapp.sources.results import Reading, SourceHit
from searchapp.text.matching import name_of

RECENT_DAYS = 30

_HITS = 8
_FIRINGS = 10
_NOTES_LISTED = 3
_BODY_CHARACTERS = 1_500
_CURSOR = "alerts"


class AlertParameters(Parameters):
    name = Text(default="", allow_blank=True, max_length=LONGEST_NAME, help_text="Its `alertname`.")
    label: Any = Repeatable(Text(), "KEY=VALUE. Labels choose among runbooks of one name.")
    text = Text(default="", allow_blank=True, max_length=None, help_text="Its summary, or a paste.")


@dataclass(frozen=True)
class OtherPage(Link):
    title: str | None
    why: Why | None


@dataclass(frozen=True)
class Fired(Record):
    started_at: str
    ended_at: str | None
    labels: dict[str, str]
    runbook_url: str | None

    @property
    def label_pairs(self) -> list[tuple[str, str]]:
        """A template would take a label named `items` for the method."""
        return [pair for pair in self.labels.items() if pair[0] != "alertname"]


@dataclass
class AlertAnswer(Record):
    """Firings are null for a caller who is not signed in."""

    name: str | None
    fit: Fit | None
    notes: list[CitingNote]
    runbook: Reading | None
    others: list[OtherPage]
    rule: Link | None
    firings: list[Fired] | None
    firings_in_30_days: int | None
    coverage: Coverage


@operation("Runbook", "/api/alerts/runbook/", AlertParameters, methods=GET_OR_POST, errors=(503,))
def find_runbook(ctx: Context, values: Values) -> AlertAnswer:
    """Give an alert's runbook, the notes that belong to it, and its latest firings."""
    name, labels, text = " ".join(values["name"].split()), values["label"], values["text"]
    if not (name or text.strip()):
        raise InvalidInput("name", "Give the alert's `name`, or the whole alert as `text`.")
    if bad := next((label for label in labels if "=" not in label), None):
        raise InvalidInput("label", f"A label is KEY=VALUE, and {bad!r} has no `=`.")
    answer = run_search(ctx, _search_for(ctx, name, labels, text))["sources"]
    coverage, alert, runbook = answer.coverage, answer.coverage.alert, None
    # Beside a sure runbook, a page that only shares some words would pass for another.
    left_out = ("rule", "words") if coverage.fit == "sure" else ("rule",)
    hits: list[SourceHit] = [hit for hit in answer.results if hit.why not in left_out]
    pages = {(hit.collection, hit.source_path): hit for hit in reversed(hits)}
    if coverage.fit in ("sure", "likely") and hits:
        first = pages.pop((hits[0].collection, hits[0].source_path))
        runbook = _read(ctx, first, coverage, values.get("max_bytes", limits.READ_BYTES))
    # Where no Source could be searched, the alert's own notes are all that there is.
    name = (alert and alert.name) or name
    notes = coverage.notes or ([] if alert else notes_on(ctx, name, []))
    if coverage.fit != "sure":  # The name may be misspelt.
        tags = ctx.clearance.references().filter(collection=ALERT)
        names = {name_of(tag): tag for tag in tags.values_list("citation", flat=True).distinct()}
        alike = get_close_matches(name_of(name), names.keys() - {name_of(name)}, cutoff=0.85)
        said = (f"A similar name has notes: {names[key]}" for key in alike)
        coverage.fit_sentences = [*(coverage.fit_sentences or ()), *said]
    firings, count = _firings(ctx, name) if ctx.caller.is_known else (None, None)
    return AlertAnswer(
        name=name or None,
        fit=coverage.fit or None,
        notes=_with_bodies(ctx, notes),
        runbook=runbook,
        others=[
            OtherPage(hit.collection, hit.source_path, hit.line_number, hit.url, hit.title, hit.why)
            for hit in sorted(pages.values(), key=hits.index)
        ],
        rule=alert.rule if alert else None,
        firings=firings,
        firings_in_30_days=count,
        coverage=replace(coverage, notes=None, read_as=None, synonyms=None, missing_terms=None),
    )


def _search_for(ctx: Context, name: str, labels: list[str], text: str) -> Search:
    asked = {"q": "-" if name else " ".join([text, *labels]), "mode": "ranked", "limit": _HITS}
    search = search_of(ctx, search_sources.parameters.parse(asked), "sources")
    if not name:
        return search
    tree = tree_of(name, labels, text)
    return replace(search, query=Query(tree.text, "ranked"), tree=tree)


def _read(ctx: Context, hit: SourceHit, coverage: Coverage, max_bytes: int) -> Reading:
    """Read the alert's own section, or else the whole page if that fits into one answer."""
    collection, path = ctx.collection(hit.collection), hit.source_path
    runbooks = coverage.alert.runbooks if coverage.alert else ()
    sections = [line for *place, line in runbooks if place == [hit.collection, path]]
    is_a_section = sections and all(sections)
    reading = None if is_a_section else read_source(collection, path, Place(max_bytes=max_bytes))
    if not reading or (reading.go_on and not sections):
        line = max((n for n in sections if n and n <= hit.end_line_number), default=hit.line_number)
        reading = read_source(collection, path, Place(line, unit="section", max_bytes=max_bytes))
    return replace(reading, **vars(about_source(collection, path)))


def _with_bodies(ctx: Context, notes: list[CitingNote]) -> list[CitingNote]:
    rows = {row_id(key_named(str(note.id))): note for note in notes}
    bodies = ctx.notes().filter(id__in=rows).values_list("id", "body")
    cut = {row: shortened(body or "", _BODY_CHARACTERS) for row, body in bodies}
    return [replace(note, body=cut.get(row, "")) for row, note in rows.items()]


def _firings(ctx: Context, name: str) -> tuple[list[Fired], int]:
    latest = firings_within().filter(alert=name_of(name)).order_by("-started_at", "id")[:_FIRINGS]
    shown = _links_shown(ctx, {firing.link for firing in latest})
    fired = [
        Fired(
            started_at=as_date(firing.started_at.timestamp()),
            ended_at=as_date(firing.ended_at.timestamp()) if firing.ended_at else None,
            labels=json.loads(firing.labels),
            runbook_url=firing.link if firing.link in shown else None,
        )
        for firing in latest
    ]
    return fired, len(fired) and firings_within(RECENT_DAYS).filter(alert=name_of(name)).count()


def _links_shown(ctx: Context, links: set[str]) -> set[str]:
    """Leave out what is not on the web, and a link that gives away a restricted Source."""
    links = {link for link in links if link.lower().startswith(("http://", "https://"))}
    if not links or ctx.clearance.collections is None:
        return links
    with suppress(IndexFault):
        mine, every = (
            Resolver(collections, Catalog(corpus_of(collections, Coverage(None)).searcher))
            for collections in (ctx.searchable, Context(OPERATOR).searchable)
        )
        return {link for link in links if mine.resolve(link) == every.resolve(link)}
    return set()


@dataclass
class KnownAlert(Record):
    """`firings` counts those that are kept, and `by_day` the last 30 days', the oldest first."""

    name: str
    url: str
    fit: Fit | None
    firings: int | None
    last_fired_at: str | None
    by_day: list[int] | None
    notes: list[CitingNote]


@operation("Alerts", "/api/alerts/", PagingParameters)
def list_alerts(ctx: Context, values: Values) -> Listed[KnownAlert]:
    """List the alerts that rules, firings and notes name: those without a runbook first."""
    coverage, fired = Coverage(None), firing_counts(ctx)
    try:
        known = _alerts_known(ctx, coverage, fired)
    except IndexFault:
        known = {key: (firings.name, False) for key, firings in fired.items()}
        coverage.missed(Problem("error", "The index failed, so only alerts that fired are listed."))
    order = sorted((int(known[key][1]), -fired.get(key, _NEVER).total, key) for key in known)
    if cursor := values.get("cursor"):
        last = tuple(decode_cursor(cursor, _CURSOR, int, int, str))
        order = [position for position in order if position > last]
    keys = [key for _, _, key in order[: values["limit"]]]
    days = firings_within(RECENT_DAYS).filter(alert__in=fired.keys() & keys)
    counts = days.values_list("alert", TruncDate("started_at")).annotate(Count("id"))
    by_day = Counter({(key, day): count for key, day, count in counts})
    dates = [timezone.now().date() - timedelta(ago) for ago in reversed(range(RECENT_DAYS))]
    listed, is_known = list[KnownAlert](), ctx.caller.is_known
    for key in keys:
        if listed and time.monotonic() > ctx.deadline - 1:
            break
        name, firings = known[key][0], fired.get(key, _NEVER)
        judged = fit_of(ctx, _search_for(ctx, name, [], ""))
        notes = notes_on(ctx, name, judged.alert.runbooks if judged.alert else ())
        alert = KnownAlert(
            name=name,
            url="/alert/?" + urlencode({"name": name}),
            fit=judged.fit or None,
            firings=firings.total if is_known else None,
            last_fired_at=as_date(firings.last.timestamp()) if firings.last else None,
            by_day=[by_day[key, date] for date in dates] if is_known else None,
            notes=notes[:_NOTES_LISTED],
        )
        listed.append(alert)
    cursor = encode_cursor(_CURSOR, *order[len(listed) - 1]) if len(listed) < len(order) else None
    return Listed(listed, None, cursor, len(known), coverage)


class Firings(NamedTuple):
    name: str
    total: int
    last: datetime | None
    link: str

    @property
    def rule(self) -> Rule:
        return Rule(self.name, 1, [self.link] if self.link else [], {}, "")


_NEVER = Firings("", 0, None, "")


def firing_counts(ctx: Context) -> dict[str, Firings]:
    """By the name as `name_of` reduces it."""
    rows = firings_within().values_list("alert")
    totals = rows.annotate(Max("name"), Count("id"), Max("started_at"), Max("link"))
    return {key: Firings(*rest) for key, *rest in totals} if ctx.caller.is_known else {}


def _alerts_known(
    ctx: Context, coverage: Coverage, fired: dict[str, Firings]
) -> dict[str, tuple[str, bool]]:
    """Give each one's name, and whether a page is claimed, linked or named for it."""
    corpus = corpus_of(ctx.searchable, coverage)
    corpus.fall_back_to_scan(None)
    facts, catalog = facts_of(corpus), Catalog(corpus.searcher)
    rules = facts["rules"] = facts.get("rules") or rules_by_alert(catalog)
    finder = RunbookFinder(ctx.searchable, catalog, corpus.text)
    tags = ctx.clearance.references().filter(collection__in=[ALERT, REQUEST])
    names = [*tags.values_list("citation", flat=True).distinct(), *(f.name for f in fired.values())]
    known = {}
    for name in [*sorted(names), *(defined[0].rule.name for defined in rules.values())]:
        learnt = fired.get(key := name_of(name), _NEVER).rule
        if (fact := ("has a runbook", key, *learnt.links)) not in facts:
            defined = [*rules.get(key, ()), Defined(None, learnt)]
            facts[fact] = bool(finder.of_name(name, defined).runbooks)
        known[key] = name[:LONGEST_NAME], facts[fact]
    return known
