"""Lists of patterns in gitignore's syntax: a collection's `exclude`, and `.gitignore` files."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from searchapp.sources.files.gitignore import Wildcard


class IgnoreList:
    def __init__(self, lines: Iterable[str]) -> None:
        self._patterns: list[tuple[Wildcard, bool]] = []
        for line in lines:
            pattern = re.sub(r"(?<![\\ ]) +$", "", line)
            if pattern and not pattern.startswith("#"):
                ignores = not pattern.startswith("!")
                self._patterns.append((Wildcard(pattern.removeprefix("!")), ignores))

    def verdict(self, names: Sequence[str], *, is_folder: bool) -> bool | None:
        """Say whether the last pattern that matches ignores the path, or None if none matches."""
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
