"""The claims of a text: its Citations, each perhaps with a quote and the writer's own remark."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from searchapp.runtime import limits
from searchapp.text.citation import COPIED_LINK, citations_in, placed_citations

# What a block quote and a list put before a line.
_MARGIN = r"(?P<margin>(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t])*+)"
_FENCE = re.compile(_MARGIN + r"(?P<fence>`{3,}+|~{3,}+)[\w-]*+\s*+")
_SIGNATURE = re.compile(r"(?P<margin>[ \t>]*+)(?P<link>\[?+`?+)(?P<cited>[^\s`\]]++)(?P<rest>.*)")
_MARK = re.compile(r"[ \t]*+> ?")
# With the opening fence.
_QUOTED_LINES = limits.CITED_LINES + 1

# Of a remark.
_CHARACTERS = 300
_LINES = 5
_WORDS_OF_A_REMARK = 3
_IN_ITS_PLACE = "[cited lines]"
_LINK = re.compile(r"\[((?:[^\[\]]|\[cited lines\])*)\]\(<?(?:https?:)?/[^()\s]*\)")
_SAYS_NOTHING = re.compile(r"\s*(?:```|~~~).*|\W*\[cited lines\]\W*|\s*")


class Block(NamedTuple):
    """What "Copy quote" makes, as it looks after editors and chats had it:

    > ```
    > the lines
    > ```
    > [`CITATION`](<link>)

    `start` and `end` count characters in the text that holds it.
    """

    citation: str
    lines: list[str]
    start: int
    end: int


def blocks_in(text: str) -> list[Block]:
    """They are read from the bottom, since a block ends in its Citation and may quote another."""
    written = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in written)]
    lines = [line.removesuffix("\r") for line in written]
    blocks, at = [], len(lines)
    while (at := at - 1) > 0:
        if (signed := _signature(lines[at])) and (quoted := _quoted_above(lines, at, signed[1])):
            end, (at, inside) = starts[at] + len(lines[at]), quoted
            blocks.append(Block(signed[0], inside, starts[at], end))
    return blocks[::-1]


def _signature(line: str) -> tuple[str, int] | None:
    """Give the Citation of a block's last line, and how many block quotes it stands in."""
    if "@" not in line or not (found := _SIGNATURE.fullmatch(line)):
        return None
    depth, cited = found["margin"].count(">"), citations_in(found["cited"])
    is_linked = found["link"] == "[`" and found["rest"].startswith("`](")
    is_alone = not found["rest"].strip("` ") or (found["link"][:1] == "[" and "](" in found["rest"])
    return (cited[0], depth) if cited and (is_linked or (depth and is_alone)) else None


def _quoted_above(lines: list[str], signed_at: int, depth: int) -> tuple[int, list[str]] | None:
    """Give the line on which the block starts, and the lines that it quotes."""
    # Formatters put an empty line after a fence.
    has_gap = signed_at > 1 and not lines[signed_at - 1].strip(" \t>")
    closed_at = signed_at - (2 if has_gap else 1)
    if fence := _fence(lines[closed_at], depth):
        for at in reversed(range(closed_at)[-_QUOTED_LINES:]):
            if depth and not lines[at].strip():
                break
            if _fence(lines[at], depth) == fence:
                # With a signature under it, this one closes the block before.
                if (signed := _signature(lines[at + 1])) and signed[1] == depth:
                    break
                indent = 0 if depth else len(lines[closed_at]) - len(lines[closed_at].lstrip())
                inside = (_unmarked(line, depth) for line in lines[at + 1 : closed_at])
                return at, [line[:indent].lstrip() + line[indent:] for line in inside]
    return _damaged_above(lines, signed_at, depth) if depth else None


def _damaged_above(lines: list[str], signed_at: int, depth: int) -> tuple[int, list[str]] | None:
    """A block that has lost a fence, or gained a line outside them, must not pass unchecked."""
    top = signed_at
    for at in reversed(range(signed_at)[-_QUOTED_LINES:]):
        if not _MARK.match(lines[at]) or _signature(lines[at]):
            break
        top = at
    inside = [_unmarked(line, depth) for line in lines[top:signed_at] if not _fence(line, depth)]
    return (top, inside) if len(inside) < signed_at - top else None


def _fence(line: str, depth: int) -> str | None:
    found = _FENCE.fullmatch(line)
    return found["fence"] if found and found["margin"].count(">") == depth else None


def _unmarked(line: str, depth: int) -> str:
    at = 0
    while depth and (mark := _MARK.match(line, at)):
        at, depth = mark.end(), depth - 1
    return line[at:]


class Claim(NamedTuple):
    """The `quote` is as it was given: a part of the lines, or a whole "Copy quote" block."""

    citation: str
    quote: str = ""

    def unwrapped(self) -> "Claim":
        """A block may be given in place of its Citation."""
        blocks = [] if self.quote.strip() else blocks_in(self.citation)
        is_one = len(blocks) == 1 and len(claims_in(self.citation)) == 1
        return Claim(blocks[0].citation, self.citation) if is_one else self


class PlacedClaim(NamedTuple):
    """`start` and `end` count characters, and take in the whole of a block."""

    claim: Claim
    start: int
    end: int


def claims_in(text: str, *, with_links: bool = False) -> list[PlacedClaim]:
    """Find each Citation, in order. One that ends a "Copy quote" block has that as its quote."""
    blocks = blocks_in(text)
    placed = [
        PlacedClaim(Claim(block.citation, text[block.start : block.end]), block.start, block.end)
        for block in blocks
    ]
    edges = [edge for block in blocks for edge in (block.start, block.end)]
    links = [(link[0], *link.span()) for link in COPIED_LINK.finditer(text)] if with_links else []
    placed += [
        PlacedClaim(Claim(citation), start, end)
        for citation, start, end in [*placed_citations(text), *links]
        if bisect_right(edges, start) % 2 == 0
    ]
    return sorted(placed, key=lambda place: place.start)


def distinct(claims: Iterable[Claim]) -> list[Claim]:
    """Drop repeats, and a bare Citation that also comes with a quote."""
    once = dict.fromkeys(claims)
    quoted = {claim.citation for claim in once if claim.quote}
    return [claim for claim in once if claim.quote or claim.citation not in quoted]


def remarks_on(text: str, body_start: int, places: Sequence[PlacedClaim]) -> list[str]:
    # A note that ends in words has its remarks under its quotes.
    is_under = bool(places and text[places[-1].end :].partition("\n")[2].strip())
    edges = [body_start, *(max(edge, body_start) for p in places for edge in (p.start, p.end))]
    between = [text[top:end] for top, end in zip(edges[::2], [*edges[1::2], None], strict=True)]
    if len(places) == 1:
        return [_tidy(("\n" if places[0].claim.quote else _IN_ITS_PLACE).join(between))]
    remarks = []
    for index, (before, after) in enumerate(pairwise(between)):
        remark = _tidy(before.rpartition("\n")[2] + _IN_ITS_PLACE + after.partition("\n")[0])
        if len(remark.replace(_IN_ITS_PLACE, "").split()) < _WORDS_OF_A_REMARK:
            # What shares a line with a neighbouring Citation belongs to that one.
            before = before.partition("\n")[2] if index else before
            after = after.rpartition("\n")[0] if index + 1 < len(places) else after
            above, under = _tidy(before.rpartition("\n")[0]), _tidy(after.partition("\n")[2])
            remark = (under or above) if is_under else (above or under)
        remarks.append(remark)
    return remarks


def gist_of(text: str) -> str:
    """Give the start of a text in its writer's own words, without what it quotes."""
    edges = [0, *(edge for block in blocks_in(text) for edge in (block.start, block.end)), None]
    return _tidy("\n".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)))


def _tidy(text: str) -> str:
    """Lines stay lines, since two commands that were joined would be a third."""
    start = text.strip()[: 10 * _CHARACTERS]
    lines = [
        line for line in _LINK.sub(r"\1", start).splitlines() if not _SAYS_NOTHING.fullmatch(line)
    ]
    shown = "\n".join(lines[:_LINES])[:_CHARACTERS]
    return shown if shown == "\n".join(lines) and start == text.strip() else f"{shown}…"
