"""Jekyll's Liquid, kramdown's comments, and Middleman's ERB."""

import re
from functools import partial

from searchapp.markup.dialects.rules import IN_A_LINK, Page, Rule, highlighted, include, site_path

_OPEN, _CLOSE, _BASE = r"\{%-? *", r" *-?%\}", r"\{ *site\.(?:base|github\.)?url *\}\}"
# A link's target: `{{ site.baseurl }}`, `{% link a.md %}` or `{{ "/a" | relative_url }}`.
_LINK = (
    rf"{IN_A_LINK}(?:{_BASE}/?\{{)*+(?:{_BASE}"
    rf"|%-? *(?:link|(?P<post>post_url)) +(?:\{{\{{[^{{}}\n]*\}}\}})?(?P<file>[^\s{{}}]+){_CLOSE}"
    r"""|\{ *["'](?P<path>[^"'\n]+)["'] *\| *(?:\w+_url|prepend: *site\.baseurl) *\}\})"""
)
_TEMPLATE = r"\{(?:%(?:[^%{]|%(?!\})|\{(?!%))*+%\}|\{-? *(?:site|page|include)\.[^{}]*+\}\})"
_RAW = rf"{_OPEN}raw{_CLOSE}(?![^{{\n]*+{_OPEN}endraw)"  # Not a sentence about the two tags.
_INCLUDE = rf"{_OPEN}include(?:(_relative)|_cached)? +([\w./-]+){_CLOSE}"
_VALUE = r"\{\{-? *(?:page|(site))\.(?(1)(?!(?:base)?url\b))([\w-]+) *-?\}\}"
_ERB_VALUE = r"""<%= *current_page\.data(?:\.|\[[:"'])(\w+)["']?\]? *-?%>"""


def _link(found: re.Match[str], page: Page) -> str:
    path = found["file"] or found["path"]
    return site_path(f"_posts/{path}" if found["post"] else path) if path else ""


def _is_jekylls(page: Page) -> object:
    """In the code of any other page, Liquid is more likely a sample of Jinja."""
    return page.start and ({"layout", "permalink"} & {*page.values} or page.config)


_raw = partial(Rule, "{%", _RAW, lambda found, page: page.guard(found["body"]))
_value = partial(Rule, "{{", _VALUE, lambda f, p: (p.config if f[1] else p.values).get(f[2]))
_erb = partial(Rule, "<%", when=lambda page: page.path.endswith(".erb"), in_code=True)
RULES = [
    _raw(f"{_OPEN}endraw{_CLOSE}", in_code=True, when=_is_jekylls),
    _raw(f"{_OPEN}endraw{_CLOSE}"),
    _value(in_code=True, when=_is_jekylls),
    _value(),
    Rule("{%", f"{_OPEN}comment{_CLOSE}", until=f"{_OPEN}endcomment{_CLOSE}"),
    Rule("{:", r"\{::comment\}", until=r"\{:/(?:comment)?\}"),
    Rule("{%", _OPEN + r"highlight (\w++)[^%\n]*%\}", highlighted, f"{_OPEN}endhighlight{_CLOSE}"),
    Rule("{", _LINK, _link),
    Rule("{%", _INCLUDE, lambda f, page: include(f, page, f[2] if f[1] else f"/_includes/{f[2]}")),
    Rule("{", _TEMPLATE, lambda found, page: page.unfilled(found[0]), when=lambda page: page.start),
    _erb("<%%", lambda found, page: page.guard("<%")),
    _erb(_ERB_VALUE, lambda found, page: page.values.get(found[1])),
    _erb("<%#", until="%>"),
    _erb("<%", lambda found, page: page.unfilled(found[0]), until="%>"),
]
