"""Proving which literal text a regular expression cannot match without.

The pattern has already been accepted by ripgrep. Whatever is not understood here proves nothing,
which only makes a search slower.
"""

import re
from contextlib import suppress

_TOKEN = re.compile(
    r"""(?P<flags>\(\?[a-zA-Z-]*\))
    | (?P<open>\((?:\?P?<[^>]*>|\?[a-zA-Z-]*:)?)
    | (?P<close>\)) | (?P<bar>\|) | (?P<set>\[\^?\]?)
    | \\(?P<escaped>[ -/:;=?@\[-`{-~])
    | (?P<opaque>\\[xuUpPb]\{[^}]*\} | \\(?:x..|u.{4}|U.{8}|[pP].|.) | [.^$])
    | (?P<plain>[^*+?{])""",
    re.VERBOSE | re.DOTALL,
)
_SET_TOKEN = re.compile(r"\\.|\[\^?\]?|.", re.DOTALL)
_REPEATS = re.compile(r"(?:[*+?]|\{[^}]*\})*")
_AT_LEAST_ONCE = re.compile(r"(?:\+|\{[1-9][0-9,]*\})\??")
_SHORTEST = 3
_MOST = 50


class _NotUnderstood(Exception):
    pass


def required_literals(pattern: str) -> list[str] | None:
    """List texts of which every match holds at least one, ignoring case."""
    with suppress(_NotUnderstood, RecursionError):
        parser = _Parser(pattern)
        literals = parser.alternatives()
        if parser.position == len(pattern) and _strength(literals) >= _SHORTEST:
            return sorted(literals)
    return None


def _strength(literals: set[str]) -> int:
    return min(map(len, literals)) if len(literals) <= _MOST else 0


class _Parser:
    """The empty text stands for "nothing is required", since every match holds it."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self.position = 0

    def alternatives(self) -> set[str]:
        literals = self._sequence()
        while self._pattern.startswith("|", self.position):
            self.position += 1
            literals |= self._sequence()
        return literals

    def _sequence(self) -> set[str]:
        proven, run = [], ""
        while self._pattern[self.position : self.position + 1] not in ("", "|", ")"):
            atom = self._atom()
            repeats = self._take(_REPEATS)[0]
            required = not repeats or _AT_LEAST_ONCE.fullmatch(repeats)
            if required and isinstance(atom, str):
                run += atom
            elif required and isinstance(atom, set):
                proven.append(atom)
            if repeats or not isinstance(atom, str):
                proven.append({run})
                run = ""
        return max([{run}, *proven], key=_strength)

    def _atom(self) -> str | set[str]:
        token = self._take(_TOKEN)
        # With x, white space means nothing. Without u, the pattern speaks of bytes.
        if token.lastgroup in ("flags", "open") and re.match(r"\(\?[a-zA-Z-]*[xu]", token[0]):
            raise _NotUnderstood
        if token.lastgroup == "open":
            literals = self.alternatives()
            self._take(re.compile(r"\)"))
            return literals
        if token.lastgroup == "set":
            self._skip_set()
        return token["plain"] or token["escaped"] or {""}

    def _skip_set(self) -> None:
        depth = 1
        while depth:
            token = self._take(_SET_TOKEN)[0]
            # After a dash, a bracket may be either the end of a range or a nested set.
            if token == "-" and self._pattern.startswith("[", self.position):
                raise _NotUnderstood
            depth += token.startswith("[") - (token == "]")

    def _take(self, expression: re.Pattern[str]) -> re.Match[str]:
        found = expression.match(self._pattern, self.position)
        if not found:
            raise _NotUnderstood
        self.position = found.end()
        return found
