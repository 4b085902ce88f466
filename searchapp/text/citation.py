"""The written form of a Citation: making one, reading one, and finding those in a document."""

import hashlib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from urllib.parse import quote, unquote_to_bytes

from searchapp.runtime import limits
from searchapp.text.decoding import decode_file
from searchapp.text.matching import Span, compose, split_lines

DIGEST_DIGITS = 12

_CITATION = re.compile(
    r"(?:note:(?P<note>[-\w%.~]+)|(?P<collection>[-a-zA-Z0-9_]+)/(?P<path>[^#]+))"
    r"#L(?P<first>[0-9]{1,12})(?:-L(?P<last>[0-9]{1,12}))?@(?P<digest>[0-9a-fA-F]{12})"
)
# Looser, so that a mangled Citation is reported rather than passed over.
_IN_A_DOCUMENT = re.compile(
    r"(?<![-\w%./~:])(?P<citation>[-\w%./~:]+#L[0-9]+(?:-L?[0-9]+)?@[0-9A-Za-z]+)(?P<after>_*)"
)
_ESCAPE = re.compile(r"\\(?=[-_.#~])")
# What "Copy link" makes. It is only tried from the start of a word, which keeps it linear.
COPIED_LINK = re.compile(
    r"(?<![^\s?#<(])(?>[^\s?#<(]*?(?<!/)/(?:sources|(?P<note>notes))/)(?P<place>[^\s?#<(]++)"
    r"\?cited=(?P<first>\d+)-(?P<last>\d+)-(?P<digest>\w+)[\w&=#-]*"
)

# Blank lines and fences do not tell a line from its twin.
LINE_WITH_WORDS = re.compile(r"^(?![ \t]*(?:```|~~~)).*\w", re.MULTILINE)


class Digest:
    """The digest of composed text, fed in pieces so that a huge line is never held whole."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._unsettled = ""

    def update(self, piece: str) -> None:
        text = compose(self._unsettled + piece)
        # The last base character may still compose with the start of the next piece.
        cut = max(len(text) - 1, 0)
        while cut and unicodedata.combining(text[cut]):
            cut -= 1
        self._hash.update(text[:cut].encode())
        self._unsettled = text[cut:]

    def copy(self) -> "Digest":
        twin = Digest()
        twin._hash, twin._unsettled = self._hash.copy(), self._unsettled
        return twin

    def __str__(self) -> str:
        settled = self._hash.copy()
        settled.update(self._unsettled.encode())
        return settled.hexdigest()[:DIGEST_DIGITS]


def digest_of(lines: Iterable[str]) -> str:
    return hashlib.sha256(compose("\n".join(lines)).encode()).hexdigest()[:DIGEST_DIGITS]


def line_anchor(first: int, last: int) -> str:
    return f"#L{first}" if first == last else f"#L{first}-L{last}"


_quoted = lru_cache(maxsize=256)(quote)


def cite_source(collection: str, path: bytes, first: int, last: int, digest: Digest | str) -> str:
    return f"{collection}/{_quoted(path)}{line_anchor(first, last)}@{digest}"


@dataclass(frozen=True)
class Citation:
    """`collection` is None for a note, whose id is then the `path`."""

    collection: str | None
    path: bytes
    first: int
    last: int
    digest: str
    # That it means the raw lines of a document such as a mail. Its written form does not tell.
    as_written: bool = field(default=False, compare=False)

    @classmethod
    def parse(cls, text: str) -> "Citation":
        """Read a Citation or a copied link. Raise ValueError, saying what is wrong."""
        if link := COPIED_LINK.match(text.strip()):
            place = ("note:" if link["note"] else "") + link["place"].removesuffix("/")
            text = place + link.expand(r"#L\g<first>-L\g<last>@\g<digest>")
        found = _CITATION.fullmatch(text.strip())
        if not found:
            raise ValueError(
                "A Citation is COLLECTION/PATH#L14@DIGEST, COLLECTION/PATH#L12-L16@DIGEST or "
                "note:ID#L3@DIGEST, where DIGEST is 12 hex digits."
            )
        first, last = int(found["first"]), int(found["last"] or found["first"])
        if last < first or (first == 0 and not found["note"]):
            raise ValueError("Its lines must count from 1, and the last not come before the first.")
        if last - first >= limits.CITED_LINES:
            raise ValueError(f"A Citation covers at most {limits.CITED_LINES:,} lines.")
        path = unquote_to_bytes((found["note"] or found["path"]).encode(errors="replace"))
        if b"\0" in path or (found["path"] and {b"", b".", b".."} & set(path.split(b"/"))):
            raise ValueError("Its path must be relative to the collection's root, with no `..`.")
        return cls(found["collection"], path, first, last, found["digest"].lower())

    @property
    def length(self) -> int:
        return self.last - self.first + 1

    @property
    def note_key(self) -> str:
        return self.path.decode(errors="replace")

    def at(self, first: int) -> "Citation":
        return replace(self, first=first, last=first + self.length - 1)

    def link(self) -> str:
        """A fragment never reaches the server, so the query has the lines and their digest."""
        place = str(self).partition("#")[0]
        page = f"/sources/{place}" if self.collection else f"/notes/{place.removeprefix('note:')}/"
        return f"{page}?cited={self.first}-{self.last}-{self.digest}"

    def reading_order(self) -> tuple[str, bytes, int]:
        return self.collection or "", self.path, self.first

    def __str__(self) -> str:
        if self.collection is None:
            key = _quoted(self.note_key, safe="")
            return f"note:{key}{line_anchor(self.first, self.last)}@{self.digest}"
        return cite_source(self.collection, self.path, self.first, self.last, self.digest)


def citations_in(document: str) -> list[str]:
    """List each once, in order."""
    return list(dict.fromkeys(text for text, _, _ in placed_citations(document)))


def placed_citations(document: str) -> Iterator[tuple[str, int, int]]:
    """Give each with its start and end. Markdown's escapes and emphasis are not part of one."""
    # Where each escape was, counted in the text without them.
    escapes = [found.start() - n for n, found in enumerate(_ESCAPE.finditer(document))]
    for match in _IN_A_DOCUMENT.finditer(_ESCAPE.sub("", document)):
        text = match["citation"].removeprefix(match["after"])
        # A label may stand right before it, as in "Source:runbooks/a.md".
        text, end = re.sub(r"^.*:(?<!note:)|^.*(?=note:)", "", text), match.end("citation")
        start = end - len(text)
        yield text, start + bisect_left(escapes, start), end + bisect_right(escapes, end - 1)


# Widening a Citation until its lines stand only once, so that no twin can pass for them.


class Twins:
    """A note's lines, or a file as it was saved. None stands for a file too large to look at."""

    def __init__(self, content: Sequence[str] | bytes | None) -> None:
        self._content, self.are_known = content or b"", content is not None
        self._top = int(isinstance(self._content, bytes))

    @cached_property
    def _lines(self) -> Sequence[str]:
        content = self._content
        return split_lines(decode_file(content)) if isinstance(content, bytes) else content

    @cached_property
    def _text(self) -> str:
        return _framed(self._lines)

    def cite(self, collection: str, path: bytes, first: int, lines: Sequence[str]) -> str:
        citation = Citation(collection, path, first, first + len(lines) - 1, digest_of(lines))
        return str(self.widened(citation, "\n".join(lines)))

    def widened(self, citation: Citation, text: str) -> Citation:
        """`text` is all or a part of the cited lines. Lines above are preferred: they name it."""
        if self._has_once(text):
            return citation
        lines, start, end = self._lines, *self._span(citation)
        # The file may have changed since they were read.
        if digest_of(lines[start:end]) != citation.digest or self._is_unique(start, end):
            return citation
        room = limits.READ_LINES - citation.length

        def wider(more: int) -> Span:
            above = min(more, start, room // 2)
            return start - above, min(end + more - above, len(lines))

        more = bisect_left(range(room), True, key=lambda more: self._is_unique(*wider(more)))
        if more >= room:
            return citation
        first, after = wider(more)
        while (
            0 < first < start and after - first < room and not LINE_WITH_WORDS.match(lines[first])
        ):
            first -= 1
        digest = digest_of(lines[first:after])
        return replace(citation, first=first + self._top, last=after + self._top - 1, digest=digest)

    def text_of(self, citation: Citation) -> str:
        return "\n".join(self._lines[slice(*self._span(citation))])

    def _span(self, citation: Citation) -> Span:
        return citation.first - self._top, citation.last - self._top + 1

    def _has_once(self, text: str) -> bool:
        """Most lines have no twin, which their ASCII shows without decoding the file."""
        if not isinstance(data := self._content, bytes):
            return False
        plain = compose(text).encode("ascii", "replace")
        # A twin may end its lines differently.
        longest = max((plain.replace(b"\n", b"?") if b"\r" in data else plain).split(b"?"), key=len)
        return (at := data.find(longest)) >= 0 and data.find(longest, at + 1) < 0

    def _is_unique(self, start: int, end: int) -> bool:
        run = _framed(self._lines[start:end])
        return self._text.find(run, self._text.find(run) + 1) < 0


def _framed(lines: Sequence[str]) -> str:
    return compose("\n".join(["", *lines, ""]))
