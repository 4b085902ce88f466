"""What site generators add to a page, rewritten line for line. No template is ever run."""

import re
from collections.abc import Sequence

from searchapp.markup.dialects import hugo, jekyll, mdx, mkdocs, titles, wiki
from searchapp.markup.dialects.rules import GUARD, INCLUDE, INCLUDE_IN_CODE, Page

# A template may hold a wiki's brackets, and highlighted code an HTML comment.
_MARKDOWN = hugo.RULES + jekyll.RULES + mdx.RULES + wiki.HTML_COMMENTS + mkdocs.RULES + wiki.RULES
# By a file's name. A note has none.
_RULES = {
    r"\.(?:mdx?|markdown|mdown|mkd)(?:\.[a-z2]+)?$": _MARKDOWN,
    r"\.rst$": titles.RESTRUCTURED_TEXT,
    r"\.(?:adoc|asciidoc)$": titles.ASCIIDOC,
    r"^$": [mkdocs.ADMONITION, wiki.CALLOUT],
}
_MARGIN, _TAB = r"\n(?P<margin>[ \t>]*+)", r"(?: {4}|\t)"
_ITEM, _BLANK = r"(?P<item>[-*+]|\d++[.)])[ \t]++", r"(?:\n[ \t>]*+(?=\n))"
# A fence that is indented or quoted further than the first closes nothing.
_CLOSING = rf"(?(item)|(?!(?P=margin)(?:{_TAB}| *+>)))[ \t>]*+(?P=fence)[`~]*+[ \t]*\n"
_CODE = re.compile(
    rf"{_MARGIN}(?:{_ITEM})*+(?P<fence>```++(?=[^`\n]*+\n)|~~~++).*+(?:\n(?!{_CLOSING}).*+)*+\n?.*"
    r"|``++(?:[^\n]{1,500}?``+)?|`[^`\n]*+(?:\n(?!\{\{< */|\{% end)[^`\n]++){0,9}+`(?!`)"
    r"|\\[`{<\[%]|<code>[^<]*+|<pre[ >](?:[^<]++|<(?!/pre>))*+"
)
# Code stands one indent deeper than the text above it. Below a tag, nothing is code.
_ABOVE = rf"{_MARGIN}(?:#.*+|(?:{_ITEM}|(?P<box>[!?=]{{3}}))?+(?![<{{]|\[\^).++{_BLANK})"
_DEEPER = rf"(?(margin)(?P=margin))(?(item)(?:  |\t))(?(box){_TAB}){_TAB}"
_INDENTED_CODE = re.compile(rf"(?P<above>{_ABOVE}|\A)(?P<code>(?:{_BLANK}*+\n{_DEEPER}.*+)++)")


def plain_lines(page: Page) -> Sequence[str]:
    """Give as many lines as the page has, in ordinary Markdown and the marks of `rules`."""
    rules = next((_RULES[name] for name in _RULES if re.search(name, page.path.lower())), [])
    text, signs = page.text, {rule.sign for rule in rules}
    # One character is found many times faster than several are.
    signs = {sign for sign in signs if sign[-1] in text and sign[0] in text and sign in text}
    applies = {when: when(page) for when in {rule.when for rule in rules if rule.sign in signs}}
    rules = [r for r in rules if r.sign in signs and applies[r.when] and r.regex.search(text)]
    if not rules:
        return page.lines
    page.guarded = {INCLUDE, *(rule.sign[0] for rule in rules)}
    page.apply(rule for rule in rules if rule.in_code)
    page.text = _CODE.sub(lambda code: page.guard(code[0]), page.text)
    page.text = _INDENTED_CODE.sub(lambda it: it["above"] + page.guard(it["code"]), page.text)
    page.apply(rule for rule in rules if not rule.in_code)
    lines = page.text.replace(INCLUDE + GUARD, INCLUDE_IN_CODE).replace(GUARD, "").split("\n")
    return [*page.lines[: page.start], *lines[1:-1]]
