from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import reverse


def public_url(request: HttpRequest, path: str) -> str:
    base = settings.HLD_PUBLIC_URL
    return f"{base}{path}" if base else request.build_absolute_uri(path)


def redirect_uri(request: HttpRequest) -> str:
    return public_url(request, reverse("oidc_authentication_callback"))


class ProviderBackend(ModelBackend):
    """Takes no password, and gives the usual permissions also where passwords are switched off.

    It stands in for mozilla-django-oidc's, which checks neither issuer nor audience.
    """

    def authenticate(self, request: HttpRequest | None, *_: Any, **given: Any) -> User | None:
        if request is None or "code_verifier" not in given:
            return None
        from searchapp.services.sso.grants import sign_in  # Slow to import.

        code = request.GET["code"]
        return sign_in(code, given["nonce"], given["code_verifier"], redirect_uri(request))
