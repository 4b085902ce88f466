"""What is asked to be verified, what a claim quotes, and whether some lines say that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from searchapp.markup.html import is_html, visible_lines
from searchapp.query.query import require_text
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.text.citation import Citation, digest_of
from searchapp.text.claims import Claim, blocks_in, claims_in, distinct
from searchapp.text.matching import compose, split_lines

CLIPPED = "…"


def pasted_claims(text: str, quote: str) -> list[Claim]:
    """Read a text and a quote, either of which may hold blocks."""
    text, quote = text.strip(), quote.strip("\r\n") if quote.strip() else ""
    claims = [placed.claim for placed in claims_in(text, with_links=True)]
    # Its verdict will say what a Citation looks like.
    if text and not claims:
        claims = [Claim(text[: limits.QUOTE_CHARACTERS])]
    in_quote = [placed.claim for placed in claims_in(quote)]
    blocks = [claim for claim in in_quote if claim.quote]
    if len({claim.citation for claim in claims}) == 1 and len(blocks) < 2:
        claims.append(Claim(claims[0].citation, quote))
    elif blocks or (in_quote and not claims):
        claims += in_quote
    elif quote:
        raise InvalidInput("quote", "A quote goes with exactly one Citation.")
    return [_checked(number, claim) for number, claim in enumerate(distinct(claims), 1)]


def parse_claims(body: Any) -> list[Claim]:
    """Read `{"citations": [...]}`, whose members are Citations or `{"citation", "quote"}`."""
    if not isinstance(body, dict) or not isinstance(body.get("citations"), list):
        raise InvalidInput(
            "citations", 'Send {"citations": [{"citation": "...", "quote": "..."}]}.'
        )
    for name in body.keys() - {"citations"}:
        raise InvalidInput(ascii(name)[1:-1], "There is no such field. There is: citations.")
    return [_claim(number, member) for number, member in enumerate(body["citations"], 1)]


def _claim(number: int, member: Any) -> Claim:
    fields = member if isinstance(member, dict) else {"citation": member}
    citation, quote = fields.get("citation"), fields.get("quote")
    is_text = isinstance(citation, str) and isinstance(quote, str | None)
    if not is_text or fields.keys() - {"citation", "quote"}:
        message = f"Item {number} must have a `citation`, and may have a `quote`, both of text."
        raise InvalidInput("citations", message)
    return _checked(number, Claim(str(citation), quote or ""))


def _checked(number: int, claim: Claim) -> Claim:
    most = limits.QUOTE_CHARACTERS
    for text in (text for text in claim if len(text) > most):
        # What a block puts around the longest quote does not count.
        blocks = blocks_in(text) if len(text) <= 2 * most else []
        if len(blocks) != 1 or sum(map(len, blocks[0].lines)) > most + 1:
            message = f"Item {number} is over the limit of {most:,} characters."
            raise InvalidInput("citations", message)
    require_text("citations", (claim.citation + claim.quote).replace("\0", ""))
    return claim


class Quote(NamedTuple):
    lines: list[str]
    # A "Copy quote" block stands for all the cited lines, so it may not leave any part out.
    is_block: bool
    # Its digest is the Citation's, which proves that this is what the lines said.
    is_proven: bool

    @classmethod
    def of(cls, written: str, citation: Citation) -> Self:
        for lines in (split_lines(written), split_lines(written + "\n")):
            if lines and digest_of(lines) == citation.digest:
                return cls(lines, False, True)
        blocks = blocks_in(written)
        matching = [block for block in blocks if block.citation.lower().endswith(citation.digest)]
        if len(matching) == 1:
            return cls(matching[0].lines, True, digest_of(matching[0].lines) == citation.digest)
        if len(blocks) == 1 and not (written[: blocks[0].start] + written[blocks[0].end :]).strip():
            return cls(blocks[0].lines, False, False)
        return cls(split_lines(written.strip()), False, False)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def around(self, cited: Citation) -> Citation:
        """Where it has the cited lines with their context, give the Citation of all of it."""
        for above in range(min(len(self.lines) - cited.length + 1, limits.CITED_LINES)):
            is_them = digest_of(self.lines[above : above + cited.length]) == cited.digest
            if is_them and not self.is_block:
                first = cited.first - above
                last = first + len(self.lines) - 1
                return replace(cited, first=first, last=last, digest=digest_of(self.lines))
        return cited

    def is_in(self, text: str, path: bytes) -> bool:
        if self.is_block:
            quoted, said = _by_lines(self.text), _by_lines(text)
            is_clipped = quoted.endswith(CLIPPED) and said.startswith(quoted[:-1].rstrip())
            return quoted == said or is_clipped
        wanted = _spaced(self.text.removesuffix(CLIPPED) or self.text)
        if (is_written := wanted in _spaced(text)) or not is_html(path.decode(errors="replace")):
            return is_written
        # The tag or style that strikes some text may stand outside the cited lines.
        shown = _spaced(" ".join(line.text for line in visible_lines(text.split("\n"))))
        return wanted in shown or wanted.replace("~~", "") in shown.replace("~~", "")

    def counterpart(self, lines: Sequence[str], path: bytes) -> Sequence[str]:
        """Give some lines as they were quoted. A ranked hit in HTML gives its visible text."""
        is_raw = self.is_block or self.is_proven or "</" in self.text
        is_visible = not is_raw and is_html(path.decode(errors="replace"))
        return [line.text for line in visible_lines(lines)] if is_visible else lines

    def spaced_like(self, lines: Sequence[str]) -> list[str]:
        """Give its lines so that a diff does not show the spacing which was lost in copying."""
        written = {} if self.is_proven else {_spaced(line): line for line in lines}
        same = set(lines)
        return [line if line in same else written.get(_spaced(line), line) for line in self.lines]


def _spaced(text: str) -> str:
    return " ".join(compose(text).split())


def _by_lines(text: str) -> str:
    return "\n".join(filter(None, map(_spaced, text.splitlines())))
