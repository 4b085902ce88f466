"""What a Query says about an alert: the names that it may have, its labels and its links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from searchapp.catalog.rules import LINK_KEY
from searchapp.query.pastes import ALERT_NAME, nodes_of, shortened
from searchapp.query.tree import Role, Tree, Words
from searchapp.text.matching import Span, compose

NAMES = 5
LONGEST_NAME = 200

_WORDS_LOOKED_AT = 60
_IDENTIFIERS_LOOKED_AT = 20
_LABELS = 100
_LINKS = 5
_URL = r"https?://[^\s\"'<>|\\]+[^\s\"'<>|\\.,;:)\]]"
_LINK = re.compile(
    rf"{LINK_KEY}[\s\"'*:=<(\[\]\\]{{1,8}}({_URL}|[\w./-]+\.(?:md|html?|rst|adoc)\b(?:#[\w%-]+)?)"
    # Slack's form of a link, and an address that says what it is.
    rf"|<({_URL})\|[^<>]{{0,40}}{LINK_KEY}|(?=http\S{{0,200}}{LINK_KEY})({_URL})"
)
_LABEL = re.compile(
    r"""(?<![\w.-])(\w{1,60})\\?["']?(?: ?= ?|: ?)\\?["']?([\w./:@-]{1,100})(?<![.:])"""
)


@dataclass(frozen=True)
class Mention:
    """`given` are the places that the Query marks as an alert's name, as with `alertname=`.

    `identifiers` only look like one, and `leading` is one with which the message starts. `opening`
    are the first words, any of which may start a name with spaces.
    """

    text: str
    leading: str | None
    given: list[Span]
    identifiers: list[str]
    opening: list[str]
    labels: dict[str, str]
    links: list[str]

    def holds(self, value: str) -> bool:
        # Compiling a pattern for each label of each firing would take longer than the search.
        return value.lower() in self.text.lower() and bool(whole_name(value).search(self.text))


def mention_in(tree: Tree) -> Mention:
    words = [node for node in tree.nodes if isinstance(node, Words)]
    names = [place for place, role in words if role is Role.NAME]
    # A title may run on into other labels, so `alertname` is believed before it.
    names = [place for place in names if not tree.text.endswith("] ", 0, place[0])] or names
    given = {tree.at(place): place for place in names if place[1] - place[0] <= LONGEST_NAME}
    message = " ".join(tree.at(place) for place, role in words if role is not Role.LABEL)
    identifiers = (found[0] for found in ALERT_NAME.finditer(message))
    leading = ALERT_NAME.match(message) if tree.is_paste else ALERT_NAME.fullmatch(message)
    unescaped = tree.text.replace("\\/", "/")
    links = (next(filter(None, found.groups())) for found in _LINK.finditer(unescaped))
    labels = [(found[1], found[2]) for found in islice(_LABEL.finditer(tree.text), _LABELS)]
    return Mention(
        text=tree.text,
        # A setting, such as `max_connections`, may well have a heading too.
        leading=leading[0] if leading and not re.fullmatch("[a-z]+_[a-z]+", leading[0]) else None,
        given=list(given.values())[:NAMES],
        identifiers=list(dict.fromkeys(islice(identifiers, _IDENTIFIERS_LOOKED_AT))),
        opening=tree.text.split(maxsplit=_WORDS_LOOKED_AT)[:_WORDS_LOOKED_AT],
        labels=dict(reversed(labels)) if tree.is_paste or given else {},
        links=list(dict.fromkeys(links))[:_LINKS] if tree.is_paste else [],
    )


def names_in(tree: Tree) -> list[str]:
    mention = mention_in(tree)
    return [tree.at(place) for place in mention.given] or [*filter(None, [mention.leading])]


def tree_of(name: str, labels: Sequence[str], summary: str) -> Tree:
    """Give what a paste of this alert would, whatever marks its name and its values hold."""
    pairs = (label.replace('"', "'").partition("=") for label in labels)
    rest = "".join(f'{key}="{value}"\n' for key, _, value in pairs if key != "alertname")
    text = shortened(compose(f"alertname={name}\n{rest}{summary}"))
    end = text.index("\n")
    nodes = (
        Words(node.place) if isinstance(node, Words) and node.role is Role.NAME else node
        for node in nodes_of("\n" * end + text[end:])
    )
    return Tree(text, (Words((len("alertname="), end), Role.NAME), *nodes), is_paste=True)


def whole_name(name: str) -> re.Pattern[str]:
    """Match a name or a value, but not as part of a longer one."""
    return re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])", re.IGNORECASE)
