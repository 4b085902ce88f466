"""Hits as results: those of a Source under its title, and those of notes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from searchapp.catalog.entry import Entry
from searchapp.collections.collection import Collection
from searchapp.collections.git.repository import Commit
from searchapp.collections.git.revisions import last_changes_if_known
from searchapp.formats.registry import may_be_document
from searchapp.markup.outline import Markup, markup_of
from searchapp.markup.structure import Role, roles_of, structure_of
from searchapp.notes.read import NoteHit
from searchapp.pages.search.excerpts import Excerpt, Line, Part, Prose, of_a_line, of_a_passage
from searchapp.pages.search.styled import Styled
from searchapp.sources.entries import entries_of
from searchapp.sources.results import About, SourceHit
from searchapp.text.matching import Phrase, fold

# The innermost, which say the most.
_HEADINGS = 2
# The same few words are sought in every title of a page.
_phrase = lru_cache(maxsize=64)(Phrase)


@dataclass
class Block:
    """A passage, or some neighbouring lines. `hit` is the first in it."""

    hit: SourceHit
    heading: str
    excerpt: Excerpt
    hits: int = 1


class SourceResult:
    def __init__(self, hits: list[SourceHit], entry: Entry, last_changed: Commit | None) -> None:
        self._entry, self.last_changed, self.blocks = entry, last_changed, list[Block]()
        self.collection, self.path = hits[0].collection, hits[0].source_path
        self.copies, markup = hits[0].copies, markup_of(self.path)
        is_document = may_be_document(self.path.encode(errors="replace"))
        # A document's lines only borrow Markdown's marks, so its asterisks are not emphasis.
        self._prose = Prose(
            is_markdown=markup is Markup.MARKDOWN and not is_document,
            wraps=markup is Markup.PAGES or not (is_document or markup is Markup.HTML),
        )
        for hit in hits:
            if hit.is_ranked:
                excerpt = of_a_passage(hit.url, self._lines(hit), self._prose)
                heading = self._heading(hit.heading or "", excerpt.marks)
                self.blocks.append(Block(hit, heading, excerpt))
            else:
                self._add_line(hit)
        marks = self.blocks[0].excerpt.marks if hits[0].is_ranked else ()
        name = entry.title or self.path.rpartition("/")[2]
        self.title = _marked(name, marks, is_markdown=bool(entry.title) and self._prose.is_markdown)
        self.about = About(review_by=entry.front_matter.review_by)
        self.further_hits = len(hits) - self.blocks[0].hits

    def _add_line(self, hit: SourceHit) -> None:
        """Merge neighbouring hits and their context, so that no line is shown twice."""
        excerpt = of_a_line(hit.url, self._lines(hit)[0], self._prose)
        parts = {hit.line_number: (matching := excerpt.parts[0])}
        # A long line is its own context, unless more than the usual line was asked for.
        if matching.rows == 1 or max(len(hit.before), len(hit.after)) > 1:
            for n, text in enumerate([*hit.before, "", *hit.after], min(parts) - len(hit.before)):
                if text.strip() and (role := self._entry.role_of(n)) is not Role.MARKUP:
                    parts[n] = Part([Line(n, Styled.of(text), role)], self._prose).cut_to(1)
        last = self.blocks[-1] if self.blocks else None
        is_near = last and min(parts) <= last.excerpt.parts[-1].number + 1
        if last and is_near and hit.location == last.hit.location:
            excerpt, last.hits = last.excerpt, last.hits + 1
            parts |= {part.number: part for part in [*excerpt.parts, matching]}
        else:
            heading = self._heading(self._entry.heading_of(hit.line_number), [])
            self.blocks.append(Block(hit, heading, excerpt))
        excerpt.parts = [parts[number] for number in sorted(parts)]

    def _lines(self, hit: SourceHit) -> list[Line]:
        written = Styled.of(hit.text, hit.spans)
        if hit.clipped:
            written = written.with_ellipses(before=(hit.column or 1) > 1, after=True)
        roles = hit.roles or map(self._entry.role_of, hit.numbers)
        return list(map(Line, hit.numbers, written.lines(), roles))

    def _heading(self, path: str, marks: Sequence[str]) -> str:
        """The title stands before it already."""
        while (title := self._entry.title) and f"{path} > ".startswith(f"{title} > "):
            path = path[len(title) + 3 :]
        innermost = " › ".join(path.split(" > ")[-_HEADINGS:])
        return innermost and _marked(innermost, marks, is_markdown=self._prose.is_markdown)


def group_by_source(
    hits: Iterable[SourceHit], collections: Sequence[Collection]
) -> list[SourceResult]:
    by_source: dict[tuple[str, str], list[SourceHit]] = {}
    for hit in hits:
        by_source.setdefault((hit.collection, hit.source_path), []).append(hit)
    by_name = {collection.name: collection for collection in collections}
    sources = [(by_name[name], path) for name, path in by_source]
    stored = [of_one[0].entry for of_one in by_source.values()]
    entries = map(Entry.for_a_result, stored) if all(stored) else entries_of(sources)
    return list(map(SourceResult, by_source.values(), entries, last_changes_if_known(sources)))


class NoteResult:
    def __init__(self, hit: NoteHit) -> None:
        self.hit, written = hit, Styled.of(hit.text, hit.spans)
        roles = roles_of(structure_of(hit.text.split("\n"), Markup.MARKDOWN))
        numbers = range(hit.line_number, hit.end_line_number + 1)
        lines = list(map(Line, numbers, written.lines(), roles))
        prose = Prose(is_markdown=True, wraps=False)
        if len(lines) == 1:
            self.excerpt = of_a_line(hit.url, lines[0], prose)
        else:
            self.excerpt = of_a_passage(hit.url, lines, prose)
        if hit.line_number == 0 and hit.subject:
            self.title, self.excerpt.parts = str(written), []
        else:
            marks = self.excerpt.marks if hit.is_ranked else ()
            self.title = _marked(hit.subject or f"Note {hit.id}", marks, is_markdown=False)


def _marked(text: str, marks: Sequence[str], *, is_markdown: bool) -> str:
    """Give a title or a heading as HTML."""
    folded = fold(text)
    phrases = [_phrase(mark, whole_word=True) for mark in marks if fold(mark) in folded]
    marked = Styled.of(text, [span for phrase in phrases for span in phrase.spans(text)])
    return str(marked.without_markup() if is_markdown else marked)
