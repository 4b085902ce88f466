"""What a Source says about the lines of its hits: its title, their headings and their roles."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborHTMLParser

from searchapp.core import limits
from searchapp.core.errors import NotFound
from searchapp.formats.outline import HEADING_CHARACTERS, Heading, Markup, heading_paths, markup_of
from searchapp.formats.roles import Role, roles_of
from searchapp.sources.collection import Collection
from searchapp.sources.read import open_source
from searchapp.sources.results import SourceHit

# Every line above a hit has to be read, which is not worth it deep in a huge file.
_LINES_READ = 10_000
# A passage knows its heading, and seldom starts inside a code block.
_LINES_READ_FOR_A_PASSAGE = 1_000
_LINES_FOR_A_TITLE = 40
_CHARACTERS_OF_A_PAGE = 2_000


@dataclass(frozen=True)
class Surroundings:
    """A line whose role is not known is code, and so is shown as it is written."""

    title: str = ""
    headings: Sequence[Heading] = ()
    roles: Sequence[Role] = ()
    role_of_the_rest: Role = Role.CODE
    markup: Markup | None = None

    def role_of(self, line: int) -> Role:
        return self.roles[line - 1] if line <= len(self.roles) else self.role_of_the_rest

    def roles_of(self, hit: SourceHit) -> list[Role]:
        if self.markup and hit.is_ranked and hit.end_line_number > len(self.roles):
            return [role for role, _ in roles_of(hit.text.split("\n"), self.markup)]
        return [self.role_of(number) for number in hit.numbers]

    def heading_of(self, line: int) -> str:
        return next(heading_paths(self.headings, [line])) if line <= len(self.roles) else ""


def surroundings_of(collection: Collection, hits: Sequence[SourceHit]) -> Surroundings:
    """The hits are those of one Source."""
    source_path = hits[0].source_path
    most = _LINES_READ_FOR_A_PASSAGE if hits[0].is_ranked else _LINES_READ
    ends = (hit.end_line_number + len(hit.after) for hit in hits if hit.line_number <= most)
    markup = markup_of(source_path)
    if markup is Markup.PAGES:
        return Surroundings(role_of_the_rest=Role.PROSE)
    # A `.txt` is as often a log or a table as it is prose.
    has_prose = not source_path.lower().endswith(".txt")
    if markup is not Markup.NONE:
        with suppress(NotFound), open_source(collection, source_path) as (_, reader):
            if markup is Markup.HTML:
                head = islice(reader.rest(_CHARACTERS_OF_A_PAGE), 5 * _LINES_FOR_A_TITLE)
                return Surroundings(_title_of_a_page("\n".join(head)))
            # One line more, since a heading may be underlined.
            count = max([*ends, _LINES_FOR_A_TITLE]) + 1
            judged = list(roles_of(list(islice(reader.rest(limits.HIT_CHARACTERS), count)), markup))
            headings = [heading for _, heading in judged if heading]
            title = next((h.text for h in headings[:1] if h.line <= _LINES_FOR_A_TITLE), "")
            roles = [role if has_prose else Role.CODE for role, _ in judged]
            return Surroundings(title, headings, roles, markup=markup if has_prose else None)
    return Surroundings()


def _title_of_a_page(html: str) -> str:
    page = LexborHTMLParser(html)
    found = page.css_first("title") or page.css_first("h1")
    return " ".join(found.text().split())[:HEADING_CHARACTERS] if found else ""
