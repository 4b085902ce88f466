"""What the viewer's buttons copy for the chosen lines, and where a copied link leads."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponseRedirect, JsonResponse

from searchapp.access.context import Context
from searchapp.access.sso.backend import public_url
from searchapp.citations.results import Verdict
from searchapp.citations.verdicts import verify
from searchapp.collections.urls import VIEWER_PAGE_LINES
from searchapp.notes.read import NoteReading
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput, NotFound
from searchapp.sources.results import Reading
from searchapp.text.citation import Citation, digest_of, line_anchor
from searchapp.text.claims import Claim

_LINES = re.compile(r"([0-9]{1,12})-([0-9]{1,12})")


def cited(
    request: HttpRequest,
    read: Callable[[int, int], Reading | NoteReading],
    all_lines: Callable[[], Sequence[str]],
) -> JsonResponse:
    """Answer `?cite=12-16`. A rendered page, which cannot compare lines, adds its `version`."""
    try:
        if (version := request.GET.get("version")) and version != digest_of(all_lines()):
            raise InvalidInput("version", "This has changed. Reload the page.")
        if not (chosen := _LINES.fullmatch(request.GET["cite"])):
            raise InvalidInput("cite", "Give the first and the last line, as 12-16.")
        reading = read(int(chosen[1]), int(chosen[2]))
        if not reading.citation or (reading.go_on and "column" not in reading.go_on):
            raise InvalidInput("cite", "That is more than one Citation covers. Choose fewer lines.")
    except (InvalidInput, NotFound) as error:
        return JsonResponse({"detail": str(error)}, status=400)
    link, quote = _link(request, reading), quote_of(request, reading)
    copied = {"link": link, "citation": reading.citation, "quote": quote, "text": reading.text}
    return JsonResponse(copied | {"clipped": reading.clipped})


def quote_of(request: HttpRequest, reading: Reading | NoteReading) -> str:
    """A block stands for all the cited lines, also those that tell the chosen ones from a twin."""
    text, is_clipped = reading.text, reading.clipped
    if whole := reading.widened_text:
        text, is_clipped = whole[: limits.QUOTE_CHARACTERS], len(whole) > limits.QUOTE_CHARACTERS
    text += "…" if is_clipped else ""
    return _quote(text, reading.citation or "", _link(request, reading))


def _quote(text: str, citation: str, link: str) -> str:
    """The lines are fenced, so that they stay exactly as written wherever they are pasted."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    lines = [fence, *text.split("\n"), fence, f"[`{citation}`](<{link}>)"]
    return "".join(f"> {line}\n" for line in lines)


def _link(request: HttpRequest, reading: Reading | NoteReading) -> str:
    whole = Citation.parse(str(reading.citation))
    first, last = reading.line_number, reading.end_line_number
    chosen = "" if (first, last) == (whole.first, whole.last) else f"&lines={first}-{last}"
    return public_url(request, whole.link() + chosen + line_anchor(first, last))


def follow_link(request: HttpRequest, ctx: Context, page: str) -> HttpResponseRedirect:
    """Lead a copied link to its lines. Unless they are unchanged, `from` has the page say so."""
    try:
        whole = Citation.parse(f"{page}?cited={request.GET['cited']}")
    except ValueError:
        raise InvalidInput("link", "This link is cut short or altered. Copy it again.") from None
    verdict = verify(ctx, [Claim(str(whole))]).results[0]
    if verdict.state == "gone":
        return HttpResponseRedirect(f"/verify/?{urlencode({'citation': whole})}#")
    # Without a fragment of its own, a redirect would keep the old one and mark the wrong lines.
    asked, anchor = dict[str, object]({} if verdict.state == "unchanged" else {"from": whole}), "#"
    if (now := verdict.current) and (verdict.holds or verdict.is_followed):
        page, first, last = re.split("[?#]", now.url)[0], now.line_number, now.end_line_number
        if verdict.holds and (chosen := _LINES.fullmatch(request.GET.get("lines", ""))):
            first, last = (int(line) - whole.first + now.line_number for line in chosen.groups())
        asked |= {"line": first} if first > VIEWER_PAGE_LINES else {}
        anchor = line_anchor(first, last)
    return HttpResponseRedirect(f"{page}?{urlencode(asked)}".removesuffix("?") + anchor)


def verdict_on_link(request: HttpRequest, ctx: Context) -> Verdict | None:
    return verify(ctx, [Claim(was)]).results[0] if (was := request.GET.get("from")) else None
