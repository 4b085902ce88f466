"""Docusaurus's admonitions, and the imports and components of MDX."""

import re
from functools import partial

from searchapp.markup.dialects import rules
from searchapp.markup.dialects.rules import BOX, BOX_END, END, LOOSE_BOX, Page, Rule

_IMPORT = r"""^import (\w*+)(?:[\w*, ]|\{[^{}]*+\})*+(?<=from |port )["'](?:@site)?(.+)["'];? *$"""
_OF_DOCUSAURUS = re.compile(r"""\nimport .* ["'](?:@theme/|@site/|\S*\.mdx?["'])""")
_REST = r"""(?P<rest>(?:[^<>"'{]|"[^"]*+"|'[^']*+'|\{(?:[^{}]|\{[^{}]*+\})*+\}){0,2000}+)>"""
_CODE_BLOCK = r"<CodeBlock\b()[^<>\n]*>(\s*+\{`(?=[^`\\]*+`\}))?"
# `:::tip Title`, `:::tip[Title]{.class}` or `:::tip{title="Title"}`. A bare `:::` ends it.
_TITLE = r'(?:\[(.*)\](?:\{[^{}\n]*\})?|\{title="(.*)"\}|[ \t]++(.*))?'
_COLONS = rules.LEAD + r":{3,}+(?: ?\{?([a-zA-Z][\w-]*+)\}?" + _TITLE + r")?[ \t]*$"


def _import(found: re.Match[str], page: Page) -> str:
    page.values[f"<{found[1]}"] = found[2]
    return ""


def _component(found: re.Match[str], page: Page) -> str:
    is_a_page = (file := page.values.get(f"<{found['name']}", "")).endswith((".md", ".mdx"))
    return rules.include(found, page, file) if is_a_page else page.component(found, LOOSE_BOX)


def fenced_box(found: re.Match[str], page: Page) -> str:
    mark = BOX + rules.titled(*found.groups()[1:]) if found[2] else BOX_END
    return found[1] + mark + END


_mdx = partial(Rule, when=lambda page: page.path.endswith("x") or _OF_DOCUSAURUS.search(page.text))
RULES = [
    Rule(":::", _COLONS, fenced_box),
    _mdx("mdx-", r"^(```+)mdx-code-block$", lambda found, _: found["body"], r"^\1$", in_code=True),
    _mdx("{/", r"\{/\*", until=r"\*/\}"),
    _mdx("import ", _IMPORT, _import),
    _mdx("export ", r"^export (?:const|let|function|default)\b.*(?:\n.+)*"),
    _mdx("<", _CODE_BLOCK, rules.highlighted, until=r"(?(2)`\}\s*+)</CodeBlock>"),
    _mdx("{", r"\{frontMatter\.([\w.]+)\}", lambda found, page: page.values.get(found[1])),
    _mdx("<", r"<(?P<slash>/?)(?P<name>[A-Z][a-z][\w.]*+|TOCInline)" + _REST, _component),
]
