"""What is asked to be verified: Citations, each perhaps with a quote."""

from typing import Any, NamedTuple

from searchapp.core import limits
from searchapp.core.errors import InvalidInput
from searchapp.query.query import require_text


class Claim(NamedTuple):
    citation: str
    quote: str = ""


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
    claim = Claim(str(citation), quote or "")
    if max(map(len, claim)) > limits.QUOTE_CHARACTERS:
        message = f"Item {number} is over the limit of {limits.QUOTE_CHARACTERS:,} characters."
        raise InvalidInput("citations", message)
    require_text("citations", (claim.citation + claim.quote).replace("\0", ""))
    return claim
