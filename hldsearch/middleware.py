"""What a deployment needs of every request: its true address, and a line in the log."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase
from django.utils.encoding import escape_uri_path

logger = logging.getLogger("hldsearch.request")

Handler = Callable[[HttpRequest], HttpResponseBase]


def behind_proxies(get_response: Handler) -> Handler:
    """Believe X-Forwarded-For, X-Forwarded-Proto and the user header only from trusted proxies."""
    if not settings.HLD_TRUSTED_PROXIES:
        raise MiddlewareNotUsed

    def middleware(request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        # First, while REMOTE_ADDR is still who really connected.
        if not _is_trusted(meta.get("REMOTE_ADDR", "")):
            meta.pop("HTTP_X_FORWARDED_PROTO", None)
            meta.pop(settings.HLD_PROXY_USER_HEADER, None)
        hops = meta.get("HTTP_X_FORWARDED_FOR", "").split(",")
        with suppress(ValueError):
            while hops and _is_trusted(meta.get("REMOTE_ADDR", "")):
                meta["REMOTE_ADDR"] = str(ip_address(hops.pop().strip()))
        return get_response(request)

    return middleware


def _is_trusted(address: str) -> bool:
    with suppress(ValueError):
        return any(ip_address(address) in network for network in settings.HLD_TRUSTED_PROXIES)
    return False


def any_host_for_monitors(get_response: Handler) -> Handler:
    """A pod's address cannot be listed beforehand. These routes make no use of the host's name."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path in settings.HLD_MONITORED_PATHS:
            request.META["HTTP_HOST"] = "localhost"
        return get_response(request)

    return middleware


def request_log(get_response: Handler) -> Handler:
    """The query string is left out: it may hold a token, and a Query may be a secret itself."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        response = get_response(request)
        logger.info(
            "%s %s %s %d %.0f ms",
            request.META.get("REMOTE_ADDR") or "-",
            request.method,
            # With `&` typed for `?`, a token is part of the path.
            escape_uri_path(request.path).partition("access_token")[0],
            response.status_code,
            (time.perf_counter() - started) * 1000,
        )
        return response

    return middleware
