"""Finding an alert's runbooks: the pages that claim it, are linked, or have its name."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice, pairwise
from typing import NamedTuple

from searchapp.alerts.reading import NAMES, Mention, mention_in, whole_name
from searchapp.catalog.entry import ANY_CLAIM, ANY_RULE, Entry, heading_names, label
from searchapp.catalog.links import page_of
from searchapp.catalog.lookup import Catalog
from searchapp.catalog.resolver import Destination, Resolver
from searchapp.catalog.rules import Rule
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.urls import line_url
from searchapp.engine.interface import Place
from searchapp.markup.outline import Markup, markup_of, without_markup
from searchapp.query.answers import AlertReport, Link, Why
from searchapp.query.pastes import ALERT_NAME
from searchapp.query.tree import Tree
from searchapp.ranking.hits import Runbook
from searchapp.ranking.standing import age_of
from searchapp.ranking.words import name_label
from searchapp.text.matching import name_of
from searchapp.text.raw_text import RawText

_ENTRIES_READ = 300
_RULES_FOLLOWED = 20
_LABEL_TEMPLATE = re.compile(r"\{\{-? *(?:\$labels|\.Labels|\.CommonLabels)\.(\w+) *-?\}\}")
# These say how bad it is, which any runbook may mention.
_NOT_TELLING = ("alertname", "severity", "priority", "status", "alertstate")


class Defined(NamedTuple):
    """A rule that is only known from a firing has no `place`."""

    place: Place | None
    rule: Rule


@dataclass(frozen=True)
class Alert:
    report: AlertReport
    runbooks: list[Runbook]


class RunbookFinder:
    """Serves one Query. `read` gives a Source's text, or nothing if it is not being searched."""

    def __init__(
        self,
        collections: Sequence[Collection],
        catalog: Catalog,
        read: Callable[[Place], RawText],
    ) -> None:
        self._catalog = catalog
        self._resolver = Resolver(collections, catalog)
        self._read = read

    def find(self, tree: Tree, learnt: Sequence[Rule] = ()) -> Alert | None:
        """Give None unless the Query is about an alert. Of several, the first is reported."""
        mention = mention_in(tree)
        whole = None if tree.is_paste else tree.without_filters()
        rules = [*self._rules_near(mention, whole), *(Defined(None, rule) for rule in learnt)]
        names = [_defined_at(mention, place, rules) or tree.at(place) for place in mention.given]
        names = names or _defined_anywhere(mention, whole, rules)
        alerts = [self._alert(name, mention, rules) for name in dict.fromkeys(names)]
        for name in () if alerts else mention.identifiers:
            # With no rule to go by, only a page can show that this is the name of an alert.
            labels = _labels_of_pages(name) if name == mention.leading else [_claim_label(name)]
            if self._catalog.has_any([*labels, ANY_CLAIM]):
                alert = self._alert(name, mention, [])
                if alert.runbooks and (
                    name == mention.leading or alert.runbooks[0].why == "claimed"
                ):
                    return alert
        if not alerts and mention.links:
            alerts = [self._alert(None, mention, [])]
        runbooks = [
            runbook._replace(rank=(number, *runbook.rank))
            for number, alert in enumerate(alerts)
            for runbook in alert.runbooks
        ]
        first = next((alert for alert in alerts if alert.runbooks), alerts[0] if alerts else None)
        return Alert(first.report, runbooks) if first else None

    def of_name(self, name: str, rules: list[Defined]) -> Alert:
        return self._alert(name, Mention(name, None, [], [], [], {}, []), rules)

    def _rules_near(self, mention: Mention, whole: str | None) -> list[Defined]:
        """Give the rules of each file that may define an alert of the Query."""
        if not self._catalog.has_any([ANY_RULE]):
            return []
        given = [mention.text[start:end] for start, end in mention.given]
        starts = [*mention.opening, *map("".join, pairwise(mention.opening))]
        starts += ["".join(name.split()[:count]) for name in given for count in (1, 2)]
        wanted = {name_of(name) for name in (whole or "", *given, *mention.identifiers, *starts)}
        files = self._catalog.labelled(label("rule", name) for name in wanted if name)
        return [
            Defined(place, rule)
            for place, entry in islice(files, _ENTRIES_READ)
            for rule in entry.rules
        ]

    def _alert(self, name: str | None, mention: Mention, rules: list[Defined]) -> Alert:
        defined = [known for known in rules if name_of(known.rule.name) == name_of(name or "")]
        defined.sort(key=lambda known: (not known.place, _disagreement(known.rule, mention)))
        labels = mention.labels | {"alertname": name or ""}
        followed = [(link, self._resolver.resolve(link), False) for link in mention.links]
        for origin, rule in defined[:_RULES_FOLLOWED]:
            for link in (filled_in(link, labels) for link in rule.links):
                # A firing's link may name what the reader may not see, unless it leads somewhere.
                if (destination := self._resolver.resolve(link, origin)).place or origin:
                    followed.append((link, destination, bool(origin)))
        pages = list(self._pages(name)) if name else []
        sections = {place: line for why, place, line in pages if why == "named" and line}
        found = [page for page in pages if page[0] == "claimed"]
        found += [("linked", to.place, to.line) for _, to, _ in followed if to.place]
        found += [page for page in pages if page[0] == "named"]
        runbooks: dict[tuple[Place, int | None], Runbook] = {}
        for number, (why, place, line) in enumerate(found):
            line = line or sections.get(place)
            # The rules are in order already. Of other pages, the current edition leads, and
            # then the page with the alert's labels.
            is_alone = why == "linked" or len(found) == 1
            order = number if is_alone else -self._labels_held(place, mention)
            age = () if is_alone else age_of((), place)
            rank = ("claimed", "linked", "named").index(why), age, order
            runbooks.setdefault((place, line), Runbook(place, line, why, rank))
        report = _report(name, defined, followed)
        report.runbooks = [(at[0], _source_path(at), line) for at, line in runbooks]
        return Alert(report, list(runbooks.values()))

    def _pages(self, name: str) -> Iterator[tuple[Why, Place, int | None]]:
        labels = [*_labels_of_pages(name), ANY_CLAIM]
        for place, entry in islice(self._catalog.labelled(labels), _ENTRIES_READ):
            path = paths.comparable(paths.from_order(place[1]))
            if any(claims(claim, name) for claim in entry.front_matter.alerts):
                yield "claimed", place, None
            if markup_of(path) is not Markup.NONE:
                yield from (("named", place, line) for line in _parts_named(name, path, entry))

    def _labels_held(self, place: Place, mention: Mention) -> int:
        """A long value, such as `openshift-etcd`, is less likely to stand there by chance."""
        values = {value for key, value in mention.labels.items() if key not in _NOT_TELLING}
        if not values:
            return 0
        path = paths.comparable(paths.from_order(place[1]))
        text = "\n".join([path, *self._read(place).lines(1, 2_000)]).lower()
        return sum(len(v) for v in values if v.lower() in text and whole_name(v).search(text))


def rules_by_alert(catalog: Catalog) -> dict[str, list[Defined]]:
    """Give every rule, under its name as `name_of` reduces that."""
    rules: dict[str, list[Defined]] = {}
    for place, entry in catalog.labelled([ANY_RULE]):
        for rule in entry.rules:
            rules.setdefault(name_of(rule.name), []).append(Defined(place, rule))
    return rules


def _labels_of_pages(name: str) -> list[str]:
    reduced = name_of(name)
    return [name_label(reduced), label("heading", reduced), _claim_label(name)]


def _claim_label(name: str) -> str:
    return label("claim", name_of(name))


def _defined_at(mention: Mention, place: tuple[int, int], rules: list[Defined]) -> str | None:
    """Only its rule can tell where a name with spaces ends."""
    names = sorted({known.rule.name for known in rules})
    there = (name for name in names if whole_name(name).match(mention.text, place[0]))
    words = len(mention.text[slice(*place)].split())
    # Only a title may run on into other labels. Even so, "Disk" does not define "Disk Space Low".
    least = words / 2 if mention.text.endswith("] ", 0, place[0]) else words
    fitting = (name for name in there if len(name.split()) >= least)
    return max(fitting, key=len, default=None)


def _defined_anywhere(mention: Mention, whole: str | None, rules: list[Defined]) -> list[str]:
    """A name of a word or two may be mere prose, unless it is all that was typed."""
    names = sorted({known.rule.name for known in rules}, key=lambda name: (-len(name), name))
    if whole and (same := [name for name in names if name_of(name) == name_of(whole)]):
        return same[:1]
    text, lowered, found = mention.text, mention.text.lower(), []
    for name in names:
        is_distinct = ALERT_NAME.search(name) or len(re.findall(r"\w+", name)) > 2
        if is_distinct and name.lower() in lowered and (at := whole_name(name).search(text)):
            found.append((at.start(), name))
            text = whole_name(name).sub(" " * len(name), text)
    return [name for _, name in sorted(found)][:NAMES]


def _disagreement(rule: Rule, mention: Mention) -> tuple[int, float]:
    """Count the labels that differ, less those that agree. Then go by the words of its summary."""
    agreeing = 0
    for key, value in rule.labels.items():
        if key in mention.labels:
            agreeing += 1 if mention.labels[key].lower() == value.lower() else -2
        elif value and mention.holds(value):
            agreeing += 1
    words = set(re.findall(r"\w+", re.sub(r"\{\{.*?\}\}", "", rule.summary.lower())))
    shared = words.intersection(re.findall(r"\w+", mention.text.lower()))
    return -agreeing, -len(shared) / max(len(words), 1)


def filled_in(link: str, labels: dict[str, str]) -> str:
    return _LABEL_TEMPLATE.sub(lambda found: labels.get(found[1], found[0]), link)


def claims(claim: str, name: str) -> bool:
    if "*" not in claim:
        return name_of(claim) == name_of(name)
    return fnmatchcase(name.casefold(), claim.casefold().replace("[", "[[]"))


def _parts_named(name: str, path: str, entry: Entry) -> Sequence[int | None]:
    """Give the lines of the headings that are named after an alert, or None for the whole page."""
    reduced = name_of(name)
    if reduced in map(name_of, (page_of(path).rpartition("/")[2], without_markup(entry.title))):
        return [None]
    return [heading.line for heading in entry.headings if reduced in heading_names(heading)][:3]


def _source_path(place: Place) -> str:
    return paths.to_source_path(paths.from_order(place[1]))


def _report(
    name: str | None, defined: list[Defined], followed: list[tuple[str, Destination, bool]]
) -> AlertReport:
    rule = None
    if defined and (place := defined[0].place):
        at = place[0], _source_path(place), defined[0].rule.line
        rule = Link(*at, line_url(*at))
    if not followed:
        return AlertReport(name, rule, None, None)
    link, destination, is_in_rule = min(followed, key=lambda link: not link[1].place)
    return AlertReport(name, rule, link, destination.state, is_linked_by_rule=is_in_rule)
