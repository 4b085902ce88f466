"""Reading YAML from users' files as nothing but texts, lists and dicts."""

from collections.abc import Iterator
from typing import Any

import yaml
from yaml.composer import Composer

ERRORS = (yaml.YAMLError, ValueError, RecursionError)


class _Loader(Composer, yaml.CBaseLoader):
    """Scans in C, but nests in Python, where deep input is an error rather than a crash."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)


class UniqueKeys(_Loader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise ValueError(f"Line {key.start_mark.line + 1} repeats {key.value!r}.")
            seen.add(key.value)
        return mapping


def load(text: str, loader: type[_Loader] = _Loader) -> Any:
    return yaml.load(text, loader)


def nodes(text: str) -> Iterator[yaml.Node]:
    """Give each document as nodes, which know their lines."""
    yield from yaml.compose_all(text, _Loader)
