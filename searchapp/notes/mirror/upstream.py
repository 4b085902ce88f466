"""The client of the upstream Directus. It retries, and shrinks pages to fit the server's limits."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote, urlsplit

from django.conf import settings

from searchapp.models.note import NoteKey, row_id
from searchapp.notes.incoming import BadValue, read_key
from searchapp.query.answers import JSON
from searchapp.runtime.batching import batched
from searchapp.runtime.outbound import OutboundError, Reply, fetch

_PAGE_ROWS = 500
_REPLY_BYTES = 24_000_000
_TIMEOUT_SECONDS = 60
_TRIES = 6
_RATE_LIMITED_TRIES = 20
_LONGEST_WAIT_SECONDS = 120
FIRST_WAIT_SECONDS = 0.25
_KEY_BYTES = 2_500
_OVERLAP_ROWS = 20
_PAGES_WITHOUT_PROGRESS = 100
_NOT_PAGING = "The Mind keeps giving the same notes, so its paging cannot be followed."

# Rows by their keys, in upstream's order.
Page = dict[NoteKey, JSON]


class SyncFailed(Exception):
    """The message is for an operator, and never holds the token."""


class QueryRefused(SyncFailed):
    """A 400 or a 403."""


class _TooLarge(SyncFailed):
    pass


class Upstream:
    def __init__(self, waiting: Callable[[str], None]) -> None:
        self._collection = quote(settings.MIND_COLLECTION, safe="")
        items = f"/items/{self._collection}"
        self._server = settings.MIND_API_URL.removesuffix(items)
        self._url = self._server + items
        self._page_rows = _PAGE_ROWS
        self._waiting = waiting
        parts = urlsplit(self._url)
        # The URL, less any password in it.
        self.name = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    def count(self) -> int | None:
        meta = self._get({"limit": 1, "fields": "id", "meta": "filter_count"}).get("meta")
        count = str(meta.get("filter_count")) if isinstance(meta, dict) else ""
        return int(count) if count.isdecimal() else None

    def type_of(self, field: str) -> str | None:
        """Give None if it will not say. A relation is an `alias`."""
        with suppress(OutboundError, LookupError, TypeError):
            reply = self._send({}, f"{self._server}/fields/{self._collection}/{field}")
            return str(reply.json()["data"]["type"])
        return None

    def pages(self, fields: str, conditions: JSON) -> Iterator[Page]:
        """Read every row that meets some conditions, while rows come and go."""
        if not (page := self._page(fields, conditions)):
            return
        yield (first := page)
        # Directus refuses `_gt` on a UUID or a text, which leaves only offsets. It sends large
        # integers as text too, so only its refusal tells them from a text of digits.
        by_key = all(isinstance(key, int) for key in first)
        while by_key:
            *_, last = page
            beyond = {"id": {"_gt": last}}
            try:
                page = self._page(fields, {"_and": [conditions, beyond]} if conditions else beyond)
            except QueryRefused:
                if page is first and isinstance(page[last]["id"], str):
                    break
                raise
            if not page:
                return
            if min(map(row_id, page)) <= row_id(last):
                raise SyncFailed(_NOT_PAGING)
            yield page
        yield from self._by_offset(fields, conditions, set(first))

    def pages_of(self, fields: str, keys: Iterable[NoteKey]) -> Iterator[Page]:
        """Ask for no more keys at once than a URL can hold."""
        sent = (key if isinstance(key, int) else str(key) for key in keys)
        batches = batched(sent, _PAGE_ROWS, lambda k: len(quote(json.dumps(k) + ",")), _KEY_BYTES)
        for batch in batches:
            yield from self.pages(fields, {"id": {"_in": batch}})

    def _by_offset(self, fields: str, conditions: JSON, seen: set[NoteKey]) -> Iterator[Page]:
        """Start each page on a row that was already seen, which proves that none was skipped."""
        reached, overlap, stalled = len(seen), min(_OVERLAP_ROWS, len(seen) // 2), 0
        while stalled < _PAGES_WITHOUT_PROGRESS:
            stalled += 1
            start = max(0, reached - overlap)
            page = self._page(fields, conditions, start)
            if overlap and start and next(iter(page), None) not in seen:
                # Deletions have moved rows to before this page.
                reached = start
                continue
            if new := {key: row for key, row in page.items() if key not in seen}:
                seen.update(new)
                stalled = 0
                yield new
            elif start + len(page) <= reached:
                return
            reached = start + len(page)
        raise SyncFailed(_NOT_PAGING)

    def _page(self, fields: str, conditions: JSON, offset: int = 0) -> Page:
        """Only an empty page is the last, as a cap may be silent."""
        parameters: JSON = {"fields": fields, "sort": "id"}
        if conditions:
            parameters["filter"] = json.dumps(conditions, separators=(",", ":"))
        if offset:
            parameters["offset"] = offset
        while True:
            try:
                rows = self._get(parameters | {"limit": self._page_rows})["data"]
                return {read_key(row.get("id")): row for row in rows}
            except BadValue as error:
                raise SyncFailed(f"The Mind has a note whose {error}") from None
            except (QueryRefused, _TooLarge) as error:
                about_limit = isinstance(error, _TooLarge) or '"limit"' in str(error)
                if not about_limit or self._page_rows == 1:
                    raise
                cap = re.search(r"less than or equal to ([1-9]\d*)", str(error))
                stated = cap and int(cap[1]) < self._page_rows
                self._page_rows = int(cap[1]) if cap and stated else self._page_rows // 2

    def _get(self, parameters: JSON) -> JSON:
        tries = 0
        while True:
            tries += 1
            wait, max_tries = FIRST_WAIT_SECONDS * 2 ** min(tries - 1, 5), _TRIES
            try:
                reply = self._send(parameters, self._url)
            except OutboundError as error:
                failure = f"The Mind {error}"
                if error.reason in ("too_large", "bad_key"):
                    kind = _TooLarge if error.reason == "too_large" else SyncFailed
                    raise kind(f"{failure}.") from None
            else:
                if reply.status != 429 and reply.status < 500:
                    return _read(reply)
                failure = f"The Mind answered HTTP {reply.status}"
                max_tries = _RATE_LIMITED_TRIES if reply.status == 429 else _TRIES
                if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                    # It is rounded, so it can be 0.
                    wait = int(asked) + FIRST_WAIT_SECONDS
            if tries >= max_tries or wait > _LONGEST_WAIT_SECONDS:
                raise SyncFailed(f"{failure}. Gave up after {tries} tries.")
            self._waiting(f"{failure}. Trying again in {wait:g} s.")
            time.sleep(wait)

    def _send(self, parameters: JSON, url: str) -> Reply:
        # The second asks Directus to skip its response cache, which writes do not purge.
        headers = {"Accept": "application/json", "Cache-Control": "no-store"}
        if settings.MIND_API_TOKEN:
            headers["Authorization"] = f"Bearer {settings.MIND_API_TOKEN}"
        limits: JSON = {"seconds": _TIMEOUT_SECONDS, "max_bytes": _REPLY_BYTES}
        return fetch("GET", url, params=parameters, headers=headers, **limits)


def _read(reply: Reply) -> JSON:
    match reply.status, (body := reply.json()):
        case 401, _:
            raise SyncFailed("The Mind refused the token (HTTP 401). Check MIND_API_TOKEN.")
        case _, None:
            raise SyncFailed(
                f"The Mind's reply (HTTP {reply.status}) is not JSON. "
                "Check that MIND_API_URL is Directus itself, not a sign-in page or a redirect."
            )
        case 200, {"data": list(rows)} if all(isinstance(row, dict) for row in rows):
            return dict(body)
        case 403, _:
            raise QueryRefused(
                "The Mind forbids reading the notes (HTTP 403). "
                "Check MIND_COLLECTION, and that MIND_API_TOKEN may read it."
            )
        case 400, {"errors": [{"message": str(message)}, *_]}:
            if settings.MIND_API_TOKEN:
                message = message.replace(settings.MIND_API_TOKEN, "[token]")
            shown = "".join(filter(str.isprintable, message[:300]))
            raise QueryRefused(f"The Mind refused a query: {shown}")
    raise SyncFailed(f"The Mind's reply (HTTP {reply.status}) holds no list of notes.")
