"""Hugo's shortcodes."""

import re

from searchapp.markup.dialects import rules
from searchapp.markup.dialects.rules import BOX, BOX_END, END, IN_A_LINK, Page, Rule, arguments

_OPEN, _REST, _CLOSE = r"\{\{[<%]\s*+", r"(?P<rest>(?:[^>%{]|[>%{](?![{}]))*+)", r"[>%]\}\}"
_ESCAPED = r"(\{\{[<%])/\*((?:[^*{]|[*{](?![/{]))*+)\*/([>%]\}\})"
_PARAM = rf'{_OPEN}param +"?([\w.-]+)"? *{_CLOSE}'
_REF = IN_A_LINK + rf'\{{[<%] *(?:rel)?ref ++(?:path=)?["`]?([^"`\n{{}}]*[^\s"`])["`]? *{_CLOSE}'
_HIGHLIGHT = rf"{_OPEN}highlight\b *+(?:\"?([\w+#-]++))?[^>%{{\n]*+{_CLOSE}"
# `{{< a >}}…{{< /a >}}`, with no shortcode between them but `param`.
_INNERMOST = (
    r"(?P<tag>\{\{< *+(?!param\b)(?P<name>\w[\w/-]*+)" + _REST + r">\}\})"
    r"(?P<body>(?:[^{]++|\{(?!\{[<%] *+(?!param\b)))*+)\{\{< */ *(?P=name) *>\}\}"
)


def _body(found: re.Match[str], page: Page) -> str | None:
    """Between angle brackets a body is no Markdown, unless the shortcode is known to render it."""
    name, given = found["name"], arguments(found["rest"])
    title, language = rules.title_of(name, found["rest"]), given.get("codelang", given.get("lang"))
    is_code = language or not title or (name == "tab" and "header" in given)  # As in Docsy.
    if not is_code or re.search(r"```|~~~|\A\s*\Z", found["body"]):
        return None
    code = page.verbatim(found["body"], language or name)
    return f"{BOX}{title}{END}{code}{BOX_END}{END}" if title else page.unfilled(found["tag"]) + code


def _shortcode(found: re.Match[str], page: Page) -> str:
    name, given = found["name"].lower(), arguments(found["rest"])
    file = given.get("file") or given.get("src") or given.get("0")
    if file and name in ("include", "readfile"):
        return rules.include(found, page, file, f"/{file}", f"/_includes/{file}")
    if file and name in ("figure", "img"):
        caption = rules.titled("", given.get("title"), given.get("caption"))
        return f"![{given.get('alt', '')}](<{file}>) {caption}"
    return page.component(found)


RULES = [
    Rule("{{", _PARAM, lambda found, page: page.values.get(found[1]), in_code=True),
    Rule("{{", _ESCAPED, lambda found, page: page.guard("".join(found.groups())), in_code=True),
    Rule("{{", f"{_OPEN}comment *{_CLOSE}", until=f"{_OPEN}/ *comment *{_CLOSE}"),
    Rule("{{", _HIGHLIGHT, rules.highlighted, until=f"{_OPEN}/ *highlight *{_CLOSE}"),
    Rule("{{", _INNERMOST, _body),
    Rule("{{", _REF, lambda found, page: rules.site_path(found[1])),
    # A link to the manual's own version.
    Rule("{{", rf'(\]\(/[\w/-]*)/{_OPEN}param "?version"? *{_CLOSE}', lambda link, page: link[1]),
    Rule("{{", rf"{_OPEN}(?P<slash>/?) *(?P<name>\w[\w./-]*+){_REST}{_CLOSE}", _shortcode),
]
