"""HTTP requests to other servers: pooled, capped in size, and under one deadline each.

httpx's time-outs are for each read, so a reply that drips can outlast any of them. Only a task
can be cancelled wherever it waits, so requests run on one event loop in a background thread.
"""

import asyncio
import json
import os
import threading
from contextlib import suppress
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TYPE_CHECKING, Any, NamedTuple

from searchapp import __version__
from searchapp.runtime.threads import start_thread

if TYPE_CHECKING:
    import httpx

USER_AGENT = f"HLD-Search/{__version__} (self-hosted knowledge base)"
_starting = threading.Lock()


class OutboundError(Exception):
    """The message never quotes the request, which may hold a key."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Reply(NamedTuple):
    status: int
    headers: "httpx.Headers"
    body: bytes

    def json(self) -> Any:
        """Give None if the body is not JSON."""
        with suppress(ValueError, RecursionError):
            return json.loads(self.body)


def fetch(method: str, url: str, *, seconds: float, max_bytes: int, **request: Any) -> Reply:
    """Redirects are never followed, so a key in a header cannot reach another host."""
    import httpx  # Slow to import, and most processes never ask another server.

    with _starting:
        loop, client = _pool(os.getpid())

    async def send() -> Reply:
        async with asyncio.timeout(seconds), client.stream(method, url, **request) as response:
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > max_bytes:
                    raise OutboundError("too_large", f"sent more than {max_bytes / 1e6:g} MB")
            return Reply(response.status_code, response.headers, bytes(body))

    try:
        return asyncio.run_coroutine_threadsafe(send(), loop).result()
    except TimeoutError:
        raise OutboundError("timeout", f"did not answer within {seconds:.1f} s") from None
    except httpx.ConnectError as error:
        raise OutboundError("unreachable", f"could not be reached ({error})") from None
    except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):
        detail = "could not be asked: its key or URL holds characters that HTTP does not allow"
        raise OutboundError("bad_key", detail) from None
    except (httpx.HTTPError, OSError) as error:
        raise OutboundError("bad_reply", f"sent a broken reply ({type(error).__name__})") from None


@cache
def _pool(process_id: int) -> tuple[asyncio.AbstractEventLoop, "httpx.AsyncClient"]:
    """One for each process, since a forked worker inherits the pool but not its thread."""
    import httpx

    client = httpx.AsyncClient(
        headers={"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"},
        # One caller's search must not follow another's around.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        timeout=None,
    )
    loop = asyncio.new_event_loop()
    start_thread(loop.run_forever)
    return loop, client
