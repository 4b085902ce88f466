"""Whom a CODEOWNERS file names for a path, in GitHub's syntax and with GitLab's sections."""

import re
from collections.abc import Iterable, Sequence

from searchapp.sources.files.gitignore import Wildcard

PLACES = (".github/", "", "docs/", ".gitlab/", ".gitea/")

_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(?:\s+(.*))?")
_RULE = re.compile(r"((?:\\.|\S)+)(.*)")
_LINE_CHARACTERS = 2_000


def owners_of(path: str, lines: Iterable[str]) -> list[str]:
    """In each section, the last pattern that matches decides."""
    names, section, defaults = path.split("/"), "", list[str]()
    by_section: dict[str, list[str]] = {}
    for line in lines:
        line = re.split(r"(?:^|\s)#", line[:_LINE_CHARACTERS], maxsplit=1)[0].strip()
        if heading := _SECTION.fullmatch(line):
            section, defaults = heading[1].lower(), (heading[2] or "").split()
        elif (rule := _RULE.match(line)) and _covers(rule[1], names):
            by_section[section] = rule[2].split() or defaults
    return list(dict.fromkeys(owner for owners in by_section.values() for owner in owners))


def _covers(pattern: str, names: Sequence[str]) -> bool:
    """A folder's pattern covers all inside it, but `docs/*` only the files directly there."""
    wildcard = Wildcard(pattern)
    depths = [len(names)] if pattern.endswith("/*") else range(1, len(names) + 1)
    return any(wildcard.matches(names[:n], is_folder=n < len(names)) for n in depths)
