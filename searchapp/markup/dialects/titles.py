"""The titles of reStructuredText and AsciiDoc, which are not rendered, without their markup."""

import re

from searchapp.markup.dialects.rules import Page, Rule
from searchapp.markup.outline import without_markup

_DEFINITION = re.compile(r"\n(?:\.\. \|([^|\n]+)\| +replace::|:([\w-]+):) +(\S.{0,200})")
_NAME = re.compile(r"\|([^|]+)\|_{0,2}|\{([\w-]+)\}")
# A role or a link of reStructuredText; a link, a passthrough or an anchor of AsciiDoc.
_AROUND = re.compile(
    r"(?<!`)(?::[\w:-]+:)?`([^`<]+?)(?: *<[^`]*>)?`(?!`)_{0,2}"
    r"|(?:link|xref|https?):\S*?\[([^\]]+)\]|(?<![\w+])\++([^+]+)\++(?!\w)| *\[\[[\w-]+\]\]"
)


def _title(found: re.Match[str], page: Page) -> str:
    if not page.values:
        page.values = {"": ""} | {a or b: text for a, b, text in _DEFINITION.findall(page.text)}
    title = _NAME.sub(lambda name: page.values.get(name[1] or name[2], name[0]), found[0][:400])
    return without_markup(_AROUND.sub(lambda part: "".join(part.groups("")), title[:400]))


RESTRUCTURED_TEXT = [Rule("\n", r"^(?=.*[|`*]).++(?=\n([-=~^*+#])\1{2,} *$)", _title, in_code=True)]
ASCIIDOC = [
    Rule("////", r"^////+$", until=r"^////+$", in_code=True),
    Rule("= ", r"^={1,6} .*", _title, in_code=True),
]
