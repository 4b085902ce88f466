"""Signing in, and then going on to where one wanted to go, however long that address is."""

from typing import Any

from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme, urlencode

# nginx answers 502 to over 4 kB of headers, and some versions of Django refuse half of that.
_LONGEST_REDIRECT = 2_000


class SignIn(LoginView):
    template_name = "login.html"

    def get_redirect_url(self, *_: Any, **__: Any) -> str:
        """Django trusts no long address, but what follows the `?` cannot lead to another site."""
        wanted = self.request.POST.get("next", self.request.GET.get("next", ""))
        hosts, place = self.get_success_url_allowed_hosts(), wanted.partition("?")[0]
        is_safe = url_has_allowed_host_and_scheme(place, hosts, self.request.is_secure())
        return wanted if is_safe else ""

    def form_valid(self, form: Any) -> HttpResponse:
        wanted = self.get_success_url()
        if len(iri_to_uri(wanted)) <= _LONGEST_REDIRECT:
            return super().form_valid(form)
        login(self.request, form.get_user())
        return render(self.request, "go_on.html", {"wanted": wanted})


class LongAdminLinks(MiddlewareMixin):
    """The admin's own sign-in can only redirect."""

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        is_long = len(request.META.get("QUERY_STRING", "")) > _LONGEST_REDIRECT // 2
        if is_long and request.path.startswith("/admin/") and not request.user.is_authenticated:
            return ask_to_sign_in(request) if request.method == "GET" else None
        return None


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    """Where the way back is too long for a redirect, the form is shown on the spot."""
    wanted = request.get_full_path()
    if len(urlencode({"next": wanted})) <= _LONGEST_REDIRECT:
        return redirect_to_login(wanted)
    if request.resolver_match and request.resolver_match.url_name == "live":
        # Its script loads the whole page anew when it is redirected.
        return redirect_to_login("/")
    context = {"form": AuthenticationForm(request), "next": wanted}
    response = render(request, "login.html", context | {"is_on_the_spot": True})
    add_never_cache_headers(response)
    return response
