"""What a request gets that cannot be served: a page for people, and JSON for programs."""

import logging
import math
import sys

from django.conf import settings
from django.contrib.auth import logout
from django.core.exceptions import DisallowedHost, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse, UnreadablePostError
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from searchapp.access.lockouts import locked_out_until
from searchapp.runtime import limits
from searchapp.runtime.storage import storage_fault

logger = logging.getLogger(__name__)

_CAUSES: dict[type, str] = {
    DisallowedHost: "This server does not answer to that host name. Add it to HLD_ALLOWED_HOSTS.",
    TooManyFieldsSent: "The request has too many parameters.",
}
_TOO_LARGE = (
    f"A request may be at most {limits.REQUEST_BYTES >> 20} MB, "
    f"and a note's body {limits.NOTE_BODY_BYTES >> 20} MB."
)


def error_page(
    request: HttpRequest, status: int, title: str, detail: str, *, show_user: bool = True
) -> HttpResponse:
    """Showing who is signed in needs the database, which may be what has failed."""
    if request.path.startswith(("/api/", "/items/", "/mcp")):
        return JsonResponse({"detail": detail}, status=status)
    context = {"title": title, "detail": detail, "without_links": not show_user}
    return render(request if show_user else None, "error.html", context, status=status)


class RequestGuardMiddleware(MiddlewareMixin):
    """Refuses a request that is too large unread, and names trouble with the database or disk."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        length = str(request.META.get("CONTENT_LENGTH"))
        if length.isdecimal() and int(length) > limits.REQUEST_BYTES:
            return error_page(request, 413, "Too large", _TOO_LARGE, show_user=False)
        # Django would take such a body for an empty one.
        encoding = request.META.get("HTTP_TRANSFER_ENCODING", "")
        if "chunked" in encoding.lower() and not length.isdecimal():
            detail = "Send the body with a Content-Length, not in chunks."
            return error_page(request, 411, "Not sent", detail, show_user=False)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, UnreadablePostError):
            detail = "The request's body did not arrive, so nothing was saved."
            return error_page(request, 408, "Not sent", detail, show_user=False)
        return _unavailable(request, error)


def _unavailable(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    if not (cause := storage_fault(error)):
        return None
    logger.error("%s (%s)", cause, error)
    response = error_page(request, 503, "Not available", cause, show_user=False)
    response["Retry-After"] = limits.RETRY_AFTER_SECONDS
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    title, detail = "Something went wrong on the server", "The server's log has the cause."
    return _unavailable(request, sys.exception()) or error_page(
        request, 500, title, detail, show_user=False
    )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django also comes here when it cannot save a session."""
    detail = _CAUSES.get(type(exception), "The request could not be understood.")
    return _unavailable(request, exception) or error_page(request, 400, "Bad request", detail)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "Not found", "There is nothing at this address.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "Not allowed", "Your account may not do this.")


def form_expired(request: HttpRequest, reason: str = "") -> HttpResponse:
    # A sign-in outdates the token in older tabs. Django gets to it only if the Origin is ours.
    is_ours = "Origin" in request.headers and reason.startswith("CSRF ")
    if is_ours and request.resolver_match and request.resolver_match.url_name == "logout":
        logout(request)
        return redirect("search")
    detail = (
        "The form had expired, or came from another site. Go back, reload it and try again. "
        "Behind a proxy, the server needs HLD_PUBLIC_URL."
    )
    return error_page(request, 403, "Not sent", detail)


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    until = locked_out_until(request.POST.get("username", ""), request.META["REMOTE_ADDR"])
    left = until - timezone.now() if until else settings.AXES_COOLOFF_TIME
    seconds = max(math.ceil(left.total_seconds()), 1)
    minutes = math.ceil(seconds / 60)
    detail = (
        f"That was too many wrong passwords. Try again in {minutes} minute{pluralize(minutes)}, "
        "or ask an administrator to lift the lockout."
    )
    response = error_page(request, 429, "Not signed in", detail)
    response["Retry-After"] = seconds
    return response
