"""Reading `filter[_or][0][subject][_eq]=x` style parameters into nested values."""

import re
from collections.abc import Iterable
from typing import Any

from searchapp.core import limits
from searchapp.notes.directus.errors import invalid_query

# Each level of a filter takes two brackets, `[_or][0]`, and its last condition three more.
_DEEPEST = 2 * limits.FILTER_DEPTH + 4


def nest(parameters: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Indexed keys and repeated names both become lists."""
    root = _Node()
    for name, value in parameters:
        found = re.fullmatch(r"([^\[\]]+)((?:\[[^\[\]]*\])+)", name)
        keys = [found[1], *found[2][1:-1].split("][")] if found else [name]
        if len(keys) > _DEEPEST:
            raise invalid_query(f"A filter may be at most {limits.FILTER_DEPTH} deep")
        node = root
        for key in keys:
            node = node.children.setdefault(key or str(len(node.children)), _Node())
        node.values.append(value)
    return {name: node.value(name) for name, node in root.children.items()}


class _Node:
    def __init__(self) -> None:
        self.values: list[str] = []
        self.children: dict[str, _Node] = {}

    def value(self, name: str) -> Any:
        if not self.children:
            return self.values[0] if len(self.values) == 1 else self.values
        children = {key: child.value(name) for key, child in self.children.items()}
        if all(re.fullmatch(r"[0-9]{1,9}", key) for key in children):
            return [*self.values, *(children[key] for key in sorted(children, key=int))]
        if self.values:
            raise invalid_query(f'"{name}" is given both as a value and with brackets')
        return children
