"""What only a browser needs: the Content-Security-Policy, and small pages that hold no data."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.templatetags.static import static
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.http import require_safe

from searchapp.access.context import Context
from searchapp.access.sso.backend import public_url
from searchapp.pages.auth.decorators import page

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
# Once its cookie has expired, such a proxy answers a search with a redirect to its provider.
_BEHIND_A_SIGN_IN_PROXY = POLICY.replace("form-action 'self'", "form-action 'self' https:")


class PolicyMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        policy = _BEHIND_A_SIGN_IN_PROXY if settings.HLD_PROXY_USER_HEADER else POLICY
        response.setdefault("Content-Security-Policy", policy)
        return response


@require_safe
def opensearch(request: HttpRequest) -> HttpResponse:
    origin = public_url(request, "/").removesuffix("/")
    kind = "application/opensearchdescription+xml"
    return render(request, "opensearch.xml", {"origin": origin}, content_type=kind)


@require_safe
def favicon(request: HttpRequest) -> HttpResponse:
    return redirect(static("hldsearch/icon.svg"))


@page
def api_docs(request: HttpRequest, ctx: Context) -> HttpResponse:
    response = render(request, "api_docs.html")
    # Swagger UI styles some elements inline.
    response["Content-Security-Policy"] = f"{POLICY}; style-src 'self' 'unsafe-inline'"
    return response
