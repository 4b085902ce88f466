"""The links, callouts and comments of wikis and Obsidian."""

import re

from searchapp.markup.dialects.rules import BOX, END, LEAD, Page, Rule, include, titled
from searchapp.markup.outline import github_slug

# Not the shell's `[[ -f x ]]`, nor `[[:alpha:]]`, `x[[1]]` or a list of lists.
_LINK = r'(!?)\[\[(?<![\w\[\]]\[\[)(?![\d., ]*\])([\w#][^\[\]\n$"=<>{}]*+)(?<! )\]\](?![(\[\]])'
_CALLOUT = r"^(?=[^>\[\n]*+>)" + LEAD + r"\[!([\w-]+)(?:\|[\w -]*)?\][+-]?(?: +(.*))?$"
_COMMENT = r"%%(?<!\S%%)(?![A-Z_\d]+%%)(?:[^%\n]|%(?!%))++%%(?!\w)"


def _link(found: re.Match[str], page: Page) -> str | None:
    def exists(name: str) -> bool:
        return not page.site.read or bool(
            page.site.read(page.path, f"[[{name.partition('#')[0]}]]")
        )

    target, _, text = found[2].replace("\\|", "|").partition("|")
    # GitHub's and GitLab's wikis put the text first, and Obsidian the page.
    if text and ("://" in text or (exists(text) and not exists(target))):
        target, text = text, target
    name, _, section = target.strip().partition("#")
    if found[1] and re.search(r"(?i)\.(?:png|jpe?g|gif|svg|webp|avif|bmp)$", name):
        return f"![{name}](<[[{name}]]>)"
    if found[1] and not section and page.site.read and exists(name):
        return include(found, page, f"[[{name}]]")
    # This is more likely a table of TOML.
    if re.fullmatch(r"[a-z_.]+", found[2]) and not (page.site.is_vault or exists(name)):
        return None
    anchor = f"#{github_slug(section.rpartition('#')[2])}" if section[:1] not in "^" else ""
    # The brackets stay, for the resolver. The index cannot tell which side names the page.
    sides = f"{name}|{text.partition('#')[0]}" if text and not page.site.read else name
    link = f"[[{sides.replace('?', '%3F')}]]" if name and "://" not in name else name
    return f"[{text or target.lstrip('#')}](<{link}{anchor}>)"


# The renderer gets an empty one, which may part two lists. One in a paragraph ends with that.
HTML_COMMENTS = [
    Rule("<!--", r"^([ \t>]*+)<!--", lambda f, p: f[1] + "<!---->" if p.site.read else "", "-->"),
    Rule("<!--", r"<!--(?!-->)(?s:(?!\n\n|<!--).)*?-->"),
]
CALLOUT = Rule("[!", _CALLOUT, lambda found, _: found[1] + BOX + titled(found[2], found[3]) + END)
RULES = [
    Rule("%%", _COMMENT, when=lambda page: page.site.is_vault),
    # Elsewhere, `%% and %%` in the middle of a sentence may be about percent signs.
    Rule("%%", rf"(?=%%\w){_COMMENT}|{_COMMENT} *$"),
    Rule("%%", r"^[ \t]*%%(?=\s)(?:[^%]|%(?!%))*+%% *$"),
    Rule("[[", r"\[\[_(?:TOC|TOSP)_\]\]"),
    Rule("[TOC]", r"\[TOC\](?<=\n\[TOC\])$"),
    Rule("[[", _LINK, _link),
    CALLOUT,
]
