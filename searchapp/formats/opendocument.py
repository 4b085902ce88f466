"""The lines of an OpenDocument text, presentation or drawing. Its sheets are workbooks."""

import zipfile
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from searchapp.formats.blocks import add_document, document_of, repacked
from searchapp.formats.extract import Extract, struck
from searchapp.formats.ooxml import parsed
from searchapp.formats.slides import add_slide

_SPACES = {"s": " ", "tab": " ", "line-break": "\n"}
_PRESENTATION, _STYLE, _TEXT, _DRAW = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("presentation", "style", "text", "drawing")
)
_CLASS = f"{_PRESENTATION}class"
_DISPLAY = f"{_TEXT}display"
_LINE_THROUGH = (f"{_STYLE}text-line-through-style", f"{_STYLE}text-line-through-type")
_STYLE_NAMES = (f"{_DRAW}style-name", f"{_TEXT}style-name")
_STYLES_FOLLOWED = 10
_HIDDEN_PARAGRAPH = f"{_TEXT}hidden-paragraph[@{_TEXT}is-hidden='true']"
# Sections, fields and shapes are hidden by an attribute of their own.
_HIDING = (
    (_DISPLAY, "none"),
    (f"{_TEXT}is-hidden", "true"),
    (f"{_DRAW}display", "none"),
    ("{http://openoffice.org/2010/draw}display", "none"),
)


def read(file: IO[bytes], extract: Extract) -> None:
    with zipfile.ZipFile(file) as archive:
        content = parsed(archive.read("content.xml"))
        styles = shared_styles(archive)
    etree.strip_elements(content, "{*}tracked-changes", with_tail=False)
    etree.strip_elements(styles, "{*}tracked-changes", with_tail=False)
    known, masters = Styles(styles), list(styles.iter("{*}master-page"))
    for page in masters:
        known.apply(page, {})
    known.add(content)
    known.apply(content.find("{*}body"), {})
    if content.find("{*}body/{*}text") is not None:
        comments = [line for note in content.iter("{*}annotation") for line in paragraphs(note)]
        # anydoc would run a comment into the word beside it.
        etree.strip_elements(content, "{*}annotation", with_tail=False)
        changed = repacked(file, {"content.xml": content})
        add_document(document_of(changed, extract, "odt"), extract)
        extract.add_block(comments)
        # Headers and footers, which anydoc passes over.
        extract.add_block(dict.fromkeys(line for page in masters for line in paragraphs(page)))
        return
    # anydoc does not tell where one slide ends.
    for number, page in enumerate(content.iterfind("{*}body/*/{*}page"), 1):
        titles = [frame for frame in page if frame.get(_CLASS) == "title"]
        lines = [line for frame in page if frame not in titles for line in paragraphs(frame)]
        title = " ".join(line for frame in titles for line in paragraphs(frame))
        add_slide(extract, number, title, lines)
    # A master's text belongs to no one slide.
    extract.at()
    fixed = (s for page in masters for s in page if not (s.get(_CLASS) or s.tag.endswith("}notes")))
    extract.add_block(dict.fromkeys(line for shape in fixed for line in paragraphs(shape)))


class Styles:
    """Which styles hide text, and which strike it."""

    def __init__(self, root: Any) -> None:
        self._effects: dict[str | None, dict[str, bool]] = {}
        self._parents: dict[str | None, str | None] = {}
        self.add(root)

    def add(self, root: Any) -> None:
        for style in root.iterfind("*/{*}style"):
            name = style.get(f"{_STYLE}name")
            self._parents[name] = style.get(f"{_STYLE}parent-style-name")
            effects = self._effects[name] = {}
            for font in style.iterfind("{*}text-properties"):
                if display := font.get(_DISPLAY):
                    effects["hidden"] = display == "none"
                if line := [font.get(key) for key in _LINE_THROUGH if key in font.attrib]:
                    effects["struck"] = "none" not in line

    def of(self, name: str | None, depth: int = 0) -> dict[str, bool]:
        if name not in self._effects or depth > _STYLES_FOLLOWED:
            return {}
        return self.of(self._parents[name], depth + 1) | self._effects[name]

    def apply(self, element: Any, inherited: dict[str, bool]) -> None:
        """Take hidden text out of the tree, and note what is struck."""
        is_hidden = len(element) and element.find(_HIDDEN_PARAGRAPH) is not None
        if is_hidden or any(element.get(key) == value for key, value in _HIDING):
            element.clear(keep_tail=True)
        effects = {} if str(element.tag).endswith(("}annotation", "}note")) else inherited
        for key in _STYLE_NAMES:
            effects = effects | self.of(element.get(key))

        def shown(text: str | None) -> str:
            return "" if effects.get("hidden") else struck(text or "", effects.get("struck", False))

        if effects:
            element.text = shown(element.text)
        for child in element.iterchildren("*"):
            self.apply(child, effects)
            if effects:
                child.tail = shown(child.tail)


def shared_styles(archive: zipfile.ZipFile) -> Any:
    return parsed(archive.read("styles.xml") if "styles.xml" in archive.namelist() else b"<_/>")


def paragraphs(root: Any) -> Iterator[str]:
    return filter(str.strip, map(text_of, root.iter("{*}p", "{*}h")))


def text_of(element: Any) -> str:
    pieces = [element.text or ""]
    for child in element:
        name = str(child.tag).rpartition("}")[2]
        if name not in ("p", "h", "page-number"):
            pieces.append(_SPACES.get(name) or text_of(child))
        pieces.append(child.tail or "")
    return "".join(pieces)
