"""The facts of one version of a Source. docs/internals.md lists the steps to add one."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from pydantic_core import from_json, to_json

from searchapp.catalog.links import Link, links_in, names_linked
from searchapp.catalog.rules import Rule, rules_in
from searchapp.catalog.sites import addresses_of, from_each_root
from searchapp.engine.interface import Place
from searchapp.markup.anchors import Anchor, written_anchors
from searchapp.markup.front_matter import FrontMatter
from searchapp.markup.outline import Heading, Markup, heading_paths, markup_of, without_markup
from searchapp.markup.structure import Role, Structure, roles_of, structure_of
from searchapp.query.pastes import ALERT_NAME
from searchapp.ranking.documents import place_label
from searchapp.text.matching import name_of

logger = logging.getLogger(__name__)

# The labels of a page that claims alerts by a pattern, and of a file with rules.
ANY_CLAIM, ANY_RULE = "claim:", "rule:"

_LABEL_CHARACTERS = 200
_AROUND_A_NAME = re.compile(r"^(?:\d+[.)] |alert(?: name)?: )| alert$", re.IGNORECASE)


class Entry(NamedTuple):
    """Lines are those of the file. `roles` has a letter for each, or none if all are code."""

    title: str = ""
    roles: str = ""
    front_matter: FrontMatter = FrontMatter()
    headings: Sequence[Heading] = ()
    links: Sequence[Link] = ()
    anchors: Sequence[Anchor] = ()
    rules: Sequence[Rule] = ()

    def role_of(self, line: int) -> Role:
        return Role(self.roles[line - 1]) if line <= len(self.roles) else Role.CODE

    def heading_of(self, line: int) -> str:
        return next(heading_paths(self.headings, [line]))

    def as_bytes(self) -> bytes:
        """Give two lines of JSON, since a result needs only the first."""
        # Plain tuples are written several times as fast as named ones.
        parts = [[*map(tuple, part)] if isinstance(part, list) else part for part in self]
        return to_json(parts[:3]) + b"\n" + to_json(parts[3:])

    @classmethod
    def for_a_result(cls, data: bytes) -> "Entry":
        title, roles, front_matter = from_json(data[: data.index(b"\n")])
        return cls(title, roles, FrontMatter._make(front_matter))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Entry":
        headings, links, anchors, rules = from_json(data.partition(b"\n")[2])
        return cls.for_a_result(data)._replace(
            headings=[*map(Heading._make, headings)],
            links=[*map(Link._make, links)],
            anchors=[*map(Anchor._make, anchors)],
            rules=[*map(Rule._make, rules)],
        )


def parse_source(path: str, lines: Sequence[str]) -> tuple[Structure, Entry]:
    try:
        structure = structure_of(lines, markup_of(path), path)
        return structure, _entry_of(path, structure)
    except Exception:
        # A parser's fault on one file must not keep all the others out of the index.
        logger.exception("%r could not be parsed, so it is ranked as plain text.", path)
        return structure_of(lines, Markup.NONE, "plain.txt"), Entry()


def _entry_of(path: str, structure: Structure) -> Entry:
    # A `.txt` is as often a log or a table as it is prose.
    is_code = structure.markup in (Markup.NONE, Markup.HTML) or path.lower().endswith(".txt")
    roles = "" if is_code else "".join(roles_of(structure))
    return Entry(
        title=structure.title,
        roles=roles,
        front_matter=structure.front_matter,
        headings=structure.raw_headings,
        links=links_in(structure, roles),
        anchors=written_anchors("\n".join(structure.raw)) if roles or structure.visible else [],
        rules=rules_in(path, structure.raw),
    )


def labels_of(place: Place, path: str, entry: Entry) -> list[str]:
    """Give the terms by which the index finds an entry."""
    claims = entry.front_matter.alerts
    names = {
        "link": names_linked(path, entry.links),
        "heading": (name for heading in entry.headings for name in heading_names(heading)),
        "claim": ("" if "*" in claim else name_of(claim) for claim in claims),
        # A name with spaces is found in a paste by its first two words.
        "rule": (
            name_of(name)
            for rule in entry.rules
            for name in ("", rule.name, "".join(rule.name.split()[:2]))
        ),
    }
    if markup_of(path) is not Markup.NONE:
        addresses = map(from_each_root, addresses_of(path, entry.front_matter))
        names["page"] = ("".join(address[-1:]) for every in addresses for address in every)
    labels = (label(kind, name) for kind, values in names.items() for name in sorted(set(values)))
    return [place_label(place), *labels]


def heading_names(heading: Heading) -> list[str]:
    """Give what an alert would be called that it is named after, as `name_of` reduces that."""
    text = without_markup(heading.text)
    # Most words are plain, and cannot be such a name.
    mixed = " ".join([word for word in text.split() if "_" in word or not word[1:].islower()])
    return [name_of(name) for name in (_AROUND_A_NAME.sub("", text), *ALERT_NAME.findall(mixed))]


def label(kind: str, value: str) -> str:
    is_plain = value.isascii() and value.replace("-", "").isalnum()
    return f"{kind}:{(value if is_plain else quote(value, errors='replace'))[:_LABEL_CHARACTERS]}"
