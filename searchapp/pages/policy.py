"""The Content-Security-Policy of every page, the admin's and error pages included."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
# Once its cookie has expired, such a proxy answers a search with a redirect to its provider.
_BEHIND_A_SIGN_IN_PROXY = POLICY.replace("form-action 'self'", "form-action 'self' https:")

Handler = Callable[[HttpRequest], HttpResponseBase]


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        policy = _BEHIND_A_SIGN_IN_PROXY if settings.HLD_PROXY_USER_HEADER else POLICY
        response.setdefault("Content-Security-Policy", policy)
        return response

    return middleware
