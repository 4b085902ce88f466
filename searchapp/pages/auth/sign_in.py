"""Signing in, by password or at the provider, and returning to a `next` URL of any length.

mozilla-django-oidc keeps state, nonce and PKCE.
"""

import logging
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.decorators import method_decorator
from django.utils.deprecation import MiddlewareMixin
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView

from searchapp.access.sso.backend import redirect_uri
from searchapp.access.sso.provider import Invalid, SignInError, Unavailable, provider

logger = logging.getLogger(__name__)

# nginx answers 502 to over 4 kB of headers, and some versions of Django refuse half of that.
_LONGEST_REDIRECT = 2_000
_STATES_KEY = "oidc_states"
_SCOPE_HINT = " (Allow the client these scopes at the provider, or set HLD_OIDC_SCOPES.)"


class SignIn(LoginView):
    template_name = "login.html"

    def get_redirect_url(self, *_: Any, **__: Any) -> str:
        return safe_next_url(self.request)

    def form_valid(self, form: Any) -> HttpResponse:
        login(self.request, form.get_user())
        return redirect_to_next(self.request, self.get_success_url())


class LongAdminUrlMiddleware(MiddlewareMixin):
    """Sends a long admin URL to our sign-in form, since the admin's own can only redirect."""

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        is_long = len(request.META.get("QUERY_STRING", "")) > _LONGEST_REDIRECT // 2
        is_admin_page = request.method == "GET" and request.path.startswith("/admin/")
        if is_long and is_admin_page and not request.user.is_authenticated:
            return ask_to_sign_in(request)
        return None


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    """Where the way back is too long for a redirect, the form is shown on the spot."""
    wanted = request.get_full_path()
    if len(urlencode({"next": wanted})) <= _LONGEST_REDIRECT:
        return redirect_to_login(wanted)
    if request.resolver_match and request.resolver_match.url_name == "live":
        # Its script loads the whole page anew when it is redirected.
        return redirect_to_login("/")
    return sign_in_form(request, wanted)


def sign_in_form(
    request: HttpRequest, wanted: str, *, problem: str = "", status: int = 200
) -> HttpResponse:
    context = {"form": AuthenticationForm(request), "next": wanted, "problem": problem}
    response = render(request, "login.html", context | {"is_on_the_spot": True}, status=status)
    add_never_cache_headers(response)
    return response


def safe_next_url(request: HttpRequest) -> str:
    """Django trusts no long address, but what follows the `?` cannot lead to another site."""
    wanted = request.POST.get("next", request.GET.get("next", ""))
    place = wanted.partition("?")[0]
    is_safe = url_has_allowed_host_and_scheme(place, request.get_host(), request.is_secure())
    return wanted if is_safe else ""


def redirect_to_next(request: HttpRequest, wanted: str) -> HttpResponse:
    if len(iri_to_uri(wanted)) <= _LONGEST_REDIRECT:
        return HttpResponseRedirect(wanted)
    return render(request, "go_on.html", {"wanted": wanted})


def sign_in_options(request: HttpRequest) -> dict[str, Any]:
    """A context processor. The link uses the public URL, as the provider's redirect back does."""
    url = settings.HLD_OIDC_ISSUER and settings.HLD_PUBLIC_URL + reverse("oidc_start")
    return {"sign_in": {"provider_url": url, "takes_passwords": settings.HLD_LOCAL_PASSWORDS}}


@method_decorator(never_cache, name="dispatch")
class Start(OIDCAuthenticationRequestView):  # type: ignore[misc]
    """Reached by a link: `form-action` would stop a form's redirect to the provider."""

    @staticmethod
    def get_settings(name: str, *default: Any) -> Any:
        # The endpoint is added once it has been discovered.
        ours = {"OIDC_OP_AUTHORIZATION_ENDPOINT": "", "OIDC_USE_PKCE": True}
        ours["OIDC_RP_CLIENT_ID"] = settings.HLD_OIDC_CLIENT_ID
        return ours[name] if name in ours else default[0]

    def get_extra_params(self, request: HttpRequest) -> dict[str, str]:
        return provider().authorization_parameters() | {"redirect_uri": redirect_uri(request)}

    def get(self, request: HttpRequest) -> HttpResponse:
        _require_provider()
        wanted = safe_next_url(request)
        try:
            endpoint = urlsplit(provider().discover()["authorization_endpoint"])
        except Unavailable as error:
            return _failed(request, error, wanted)
        asked = parse_qs(urlsplit(super().get(request)["Location"]).query)
        # Stored with each attempt, so that every tab gets back to its own page.
        request.session[_STATES_KEY][asked["state"][0]]["next"] = wanted
        query = urlencode(parse_qs(endpoint.query) | asked, doseq=True)
        return redirect(endpoint._replace(query=query).geturl())


@method_decorator(never_cache, name="dispatch")
class Callback(OIDCAuthenticationCallbackView):  # type: ignore[misc]
    # The library's own could not lead to a long address.
    success_url = "/"

    def get(self, request: HttpRequest) -> HttpResponse:
        _require_provider()
        started = request.session.get(_STATES_KEY, {}).get(request.GET.get("state"))
        if not started and request.user.is_authenticated:
            return redirect("search")
        wanted = started.get("next", "") if started else ""
        try:
            if not started:
                raise Invalid("That sign-in has expired, or began in another browser. Try again.")
            if request.GET.get("error") or not request.GET.get("code"):
                reason = request.GET.get("error_description") or request.GET.get("error", "no code")
                hint = _SCOPE_HINT if request.GET.get("error") == "invalid_scope" else ""
                raise Invalid(f"The provider did not sign you in: {reason[:300]}{hint}")
            super().get(request)
        except SignInError as error:
            return _failed(request, error, wanted)
        return redirect_to_next(request, wanted or "/")


def _require_provider() -> None:
    if not settings.HLD_OIDC_ISSUER:
        raise Http404


def _failed(request: HttpRequest, error: SignInError, wanted: str) -> HttpResponse:
    logger.warning("A sign-in failed: %r", str(error))
    status = 503 if isinstance(error, Unavailable) else 403
    return sign_in_form(request, wanted, problem=str(error), status=status)
