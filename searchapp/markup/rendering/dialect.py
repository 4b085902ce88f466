"""The Markdown that runbooks are written in: GitHub's, and the marks that dialects add to it."""

import re
import sys
from functools import lru_cache
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from searchapp.markup.dialects import rules
from searchapp.text.citation import placed_citations

_citations = lru_cache(maxsize=1)(lambda text: list(placed_citations(text)))


def parser(is_note: bool) -> MarkdownIt:
    """A note is typed into a box, so its line breaks are kept and its tags are text."""
    # Past its own limit on nesting, the parser would drop the rest without a word.
    options = {"html": not is_note, "breaks": is_note, "maxNesting": sys.maxsize}
    markdown = MarkdownIt("commonmark", options | {"tasklists": True})
    markdown.enable(["table", "strikethrough"]).use(gfm_autolink_plugin)
    # Footnotes stay where they were written, so that the lines stay in order.
    markdown.use(footnote_plugin, inline=False, move_to_end=False)
    markdown.inline.ruler.before("strikethrough", "citation", _inside_a_citation)
    markdown.core.ruler.before("inline", "surplus_cells", _surplus_cells)
    markdown.block.ruler.before("table", "block_mark", _block_mark)
    return markdown


def _block_mark(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A box's two marks need not pair up: the sanitiser balances their tags."""
    mark = rules.MARK.match(state.src, state.bMarks[start] + state.tShift[start])
    if not mark or mark[1] not in rules.BLOCKS:
        return False
    state.line, outer = start + 1, state.blkIndent
    if mark[1] == rules.VERBATIM:
        ends = (n for n in range(start + 1, end) if mark[1] in state.getLines(n, n + 1, 0, False))
        stop, code = next(ends, end), state.push("fence", "code", 0)
        code.content = dedent(state.getLines(start + 1, stop, 0, True)).rstrip() + "\n"
        code.info, code.map, state.line = mark[2], [start, stop], min(stop + 1, end)
    elif mark[1] != rules.BOX_END:
        kind = re.match(r"\w*", mark[2].lower())
        state.push("box_open", "div", 1).attrSet("class", f"callout {kind and kind[0]}")
        state.push("box_title_open", "p", 1).attrSet("class", "callout-title")
        title = state.push("inline", "", 0)
        title.content, title.map, title.children = mark[2], [start, start + 1], []
        state.push("box_title_close", "p", -1)
        margin, first = state.sCount[start], state.sCount[state.skipEmptyLines(start + 1)]
        if (inner := margin if mark[1] == rules.BOX else min(first, margin + 4)) > outer:
            state.blkIndent = max(inner, margin + (mark[1] == rules.INDENTED_BOX))
            state.md.block.tokenize(state, start + 1, end)
            state.blkIndent = outer
    if mark[1] in (rules.BOX_END, rules.INDENTED_BOX):
        state.push("box_close", "div", -1)
    return True


def _inside_a_citation(state: StateInline, silent: bool) -> bool:
    """The underscores of `app/__init__.py#L1@…` are no emphasis."""
    may_be = state.src[state.pos] in "_~" and "@" in state.src
    if not (may_be and any(start <= state.pos < end for _, start, end in _citations(state.src))):
        return False
    state.pending += "" if silent else state.src[state.pos]
    state.pos += 1
    return True


def _surplus_cells(state: StateCore) -> None:
    """A pipe in a cell makes the row too long, and its end would be dropped: half a command."""
    lines = state.src.split("\n")
    cells: list[Token] = []
    for token in state.tokens:
        if token.type == "tr_open":
            cells = []
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells and cells[-1].map:
            written = escapedSplit(lines[cells[-1].map[0]].lstrip(" \t>").removeprefix("|"))
            if "".join(written[len(cells) :]).strip():
                cells[-1].content = "|".join(written[len(cells) - 1 :]).strip(" \t|")
