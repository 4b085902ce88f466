"""HTML that people and wikis wrote, reworded so that its meaning outlives the sanitiser.

Nothing here is a guard: all that it gives is sanitised afterwards.
"""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence, Set

from django.utils.html import escape

from searchapp.markup.rendering import sanitiser

_TAG = r"""<(?P<slash>/?)(?P<tag>[a-z][\w:-]*+)(?P<rest>(?:[^<>"']++|"[^"]*+"|'[^']*+')*+)>"""
_COMMENT = r"<!--.*?(?:-->|\Z)"
_WHOLE = r"<(?P<whole>script|style|title|template|noscript|textarea|svg)\b.*?</(?P=whole)\s*>"
IN_MARKDOWN = re.compile(f"{_COMMENT}|{_TAG}", re.IGNORECASE | re.DOTALL)
_IN_A_PAGE = re.compile(f"{_COMMENT}|<[!?][^>]*>|{_WHOLE}|{_TAG}", re.IGNORECASE | re.DOTALL)
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+)))?""")
_STRIKING_CLASS = re.compile(r"[,}>]\s*\.([\w-]+)\s*\{[^{}]*line-through")

# Real elements whose tags the sanitiser drops, keeping what they hold.
_ELEMENTS = sanitiser.TAGS | {"button", "col", "colgroup", "iframe", "label", "picture", "source"}
_NEEDS_NO_END = {"p", "li", "dd", "dt", "tbody", "td", "tfoot", "th", "thead", "tr"}
_BOXES = {True: "<input checked> ", False: "<input> "}
_HOLDERS = ("ul", "ol", "dl", "table")


class Anchors:
    """Empty elements at which the lines start in rendered text, so that `#L12` works there.

    A line that shows nothing, such as a blank one, stands with the next that does.
    """

    def __init__(self, numbers: Sequence[int]) -> None:
        """`numbers` says for which line of the file each parsed line stands."""
        self._next, self._numbers = 1, [0, *numbers]

    def up_to(self, line: int, last: int = 0) -> str:
        """With `last`, the line starts a block that ends there, and shows its number."""
        line, last = (self._numbers[min(n, len(self._numbers) - 1)] for n in (line, last))
        spans = [f'<span id="L{number}"></span>' for number in range(self._next, line + 1)]
        if spans and last:
            spans[-1] = f'<span id="L{line}" data-line="{line}" data-last="{last}"></span>'
        self._next = max(self._next, line + 1)
        return "".join(spans)


def page(lines: Sequence[str], anchors: Anchors) -> str:
    text, parts = "\n".join(lines), []
    striking = set(_STRIKING_CLASS.findall(text))
    tasks: list[bool] = []
    for line, piece, found in pieces(text, _IN_A_PAGE, 1):
        if not found:
            parts.append(anchored(piece, line, anchors))
        elif found["whole"]:
            parts.append(anchors.up_to(line) + drawing if (drawing := _drawing(piece)) else "")
        elif found["tag"]:
            tag = found["tag"].lower()
            if tag == "ul":
                tasks = tasks[:-1] if found["slash"] else [*tasks, "task-list" in found["rest"]]
            said = reworded(found, line, striking, in_tasks=tasks[-1:] == [True])
            parts.append(anchors.up_to(line) + said if tag == "img" else said)
    return "".join(parts)


def pieces(
    html: str, markup: re.Pattern[str], line: int
) -> Iterator[tuple[int, str, re.Match[str] | None]]:
    """Give each piece of text or markup, with the line that it starts on."""
    end = 0
    for found in markup.finditer(html):
        for piece, match in ((html[end : found.start()], None), (found[0], found)):
            yield line, piece, match
            line += piece.count("\n")
        end = found.end()
    yield line, html[end:], None


def anchored(text: str, line: int, anchors: Anchors) -> str:
    """Only beside visible text may an element stand: not between a table's rows."""
    return "\n".join(
        (anchors.up_to(number) if part.strip() else "") + part.replace("<", "&lt;")
        for number, part in enumerate(text.split("\n"), line)
    )


def reworded(
    found: re.Match[str], line: int, striking: Set[str] = frozenset(), *, in_tasks: bool = False
) -> str:
    """Wikis strike text through with a style, and tick a task with a class."""
    tag, rest = found["tag"].lower(), found["rest"]
    if found["slash"]:
        return "" if tag == "iframe" else found[0]
    attributes = {a[1].lower(): a[2] or a[3] or a[4] or "" for a in _ATTRIBUTE.finditer(rest)}
    classes = set(attributes.get("class", "").split())
    if tag == "iframe":
        url = attributes.get("src", "").replace('"', "%22").replace("<", "%3C")
        return f'<a href="{url}">[embedded: {escape(attributes.get("title", "")) or url[:80]}]</a>'
    if tag == "input":
        is_a_box = attributes.get("type", "").lower() in ("checkbox", "radio")
        return _BOXES["checked" in attributes] if is_a_box else attributes.get("value", "")
    # Of two attributes with one name, the first counts.
    added = ""
    if "line-through" in attributes.get("style", "").lower() or classes & striking:
        added += ' data-look="struck"'
    if re.fullmatch(r"L\d+", attributes.get("id", "")) or (
        re.fullmatch("h[1-6]", tag) and "id" not in attributes
    ):
        added += f' id="line-{line}-{found.start()}"'
    is_task = (tag == "li" and in_tasks and "task-list-item" not in classes) or bool(
        classes & {"checkbox-on", "checkbox-off"}
    )
    box = _BOXES[bool(classes & {"checked", "checkbox-on"})] if is_task else ""
    return f"<{tag}{added}{rest}>{box}"


def _drawing(element: str) -> str:
    """An inline SVG with words in it is a diagram, and one without is an icon."""
    if element[:4].lower() != "<svg" or not re.search("<(?:text|foreignObject)", element):
        return ""
    if "xmlns=" not in element.partition(">")[0]:
        element = f'<svg xmlns="http://www.w3.org/2000/svg"{element[4:]}'
    return picture(element, "Drawing")


def picture(svg: str, description: str) -> str:
    """As an image, an SVG runs no script and loads nothing."""
    size = re.search(r'viewBox="[^" ]+ [^" ]+ (\d+)', svg.partition(">")[0])
    width = f' width="{size[1]}"' if size else ""
    data = b64encode(svg.encode()).decode()
    return f'<img src="data:image/svg+xml;base64,{data}" alt="{escape(description)}"{width}>'


class Placeholders:
    """Tells markup from a placeholder in Markdown: `<table>` in `VACUUM <table>` is never closed.

    Show it each tag in order. `markup` then has the keys of those that are no placeholder.
    """

    def __init__(self) -> None:
        self._open: dict[str, list[tuple[object, object]]] = {}
        self.markup: set[object] = set()

    def meet(self, found: re.Match[str], key: object, block: object) -> None:
        """`key` names this tag, and `block` the paragraph that it stands in."""
        tag = (found["tag"] or "").lower()
        if tag not in _ELEMENTS:
            return
        waiting = self._open.setdefault(tag, [])
        is_held = tag in _NEEDS_NO_END and any(self._open.get(holder) for holder in _HOLDERS)
        stands_alone = tag in ("br", "hr") or (tag == "p" and found.start() == 0 and block is None)
        if is_held or stands_alone or "=" in found["rest"]:
            self.markup.add(key)
        if not found["slash"]:
            waiting.append((key, block))
        elif waiting and (tag not in sanitiser.PHRASES or waiting[-1][1] == block):
            self.markup |= {key, waiting.pop()[0]}
