"""Patterns in gitignore's syntax: for globs, a collection's `exclude` and `.gitignore` files.

Each name is matched by `fnmatch`, which cannot backtrack out of control on a caller's pattern,
as the whole-path regexes of pathspec and wcmatch can. Those also match a folder's descendants,
which gives other answers than git's once a pattern is negated.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from searchapp.core.text import compose

_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_ESCAPE_OR_CLASS = re.compile(r"\\(.)|\[([!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]", re.DOTALL)


class Wildcard:
    """A pattern in gitignore's syntax: with no slash before its end it matches at any depth."""

    def __init__(self, pattern: str) -> None:
        self.folders_only = pattern.endswith("/")
        pattern = compose(pattern).rstrip("/")
        self.anchored = "/" in pattern
        self.names = [name for name in pattern.split("/") if name] or [""]
        self._steps = [None if name == "**" else _matcher(name) for name in self.names]
        if self._steps[-1] is None:
            # A last `**` stands for everything inside a folder, not the folder itself.
            self._steps.append(_matcher("*"))

    def matches(self, names: Sequence[str], *, is_folder: bool) -> bool:
        last_step = self._steps[-1]
        if (self.folders_only and not is_folder) or not (last_step and last_step(names[-1])):
            return False
        if not self.anchored:
            return True
        reached = {0}
        for step in self._steps:
            if step is None:
                reached = set(range(min(reached), len(names) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(names) and step(names[at])}
            if not reached:
                return False
        return len(names) in reached


def _matcher(name: str) -> Callable[[str], object]:
    return re.compile(_translated(name)).match


def _translated(name: str) -> str:
    return fnmatch.translate(_ESCAPE_OR_CLASS.sub(_in_fnmatch_syntax, name))


def _in_fnmatch_syntax(found: re.Match[str]) -> str:
    escaped, negation, members = found.groups()
    if escaped:
        return f"[{escaped}]" if escaped in "*?[" else escaped
    members = re.sub(r"\[:(\w+):\]", lambda name: _POSIX_CLASSES.get(name[1], name[0]), members)
    return f"[{'!' if negation else ''}{members}]"


class IgnoreList:
    def __init__(self, lines: Iterable[str]) -> None:
        self._patterns: list[tuple[Wildcard, bool]] = []
        for line in lines:
            pattern = re.sub(r"(?<![\\ ]) +$", "", line)
            if pattern and not pattern.startswith("#"):
                ignores = not pattern.startswith("!")
                self._patterns.append((Wildcard(pattern.removeprefix("!")), ignores))
        # One look at a path's last name rules out nearly all paths.
        last_names = (_translated(wildcard.names[-1]) for wildcard, _ in self._patterns)
        self._may_match = re.compile("|".join(last_names) or "(?!)").match

    def verdict(self, names: Sequence[str], *, is_folder: bool) -> bool | None:
        """Say whether the last pattern that matches ignores the path, or None if none matches."""
        if not self._may_match(names[-1]):
            return None
        for wildcard, ignores in reversed(self._patterns):
            if wildcard.matches(names, is_folder=is_folder):
                return ignores
        return None

    def always_ignored_folders(self) -> list[str]:
        """List plain folder names that are ignored at any depth, whatever else the list says."""
        names: list[str] = []
        for wildcard, ignores in reversed(self._patterns):
            if not ignores:
                break
            name = wildcard.names[0]
            plain = not wildcard.anchored and re.fullmatch(r"[\w.-]*\w", name, re.ASCII)
            if plain and wildcard.folders_only:
                names.append(name)
        return names


@lru_cache(maxsize=1024)
def ignore_list(lines: tuple[str, ...]) -> IgnoreList:
    return IgnoreList(lines)
