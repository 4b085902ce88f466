"""Asking the OpenID Connect provider, and checking what it has signed."""

import math
import threading
import time
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from django.conf import settings

from searchapp.query.answers import JSON
from searchapp.runtime import outbound

if TYPE_CHECKING:
    import jwt

TIMEOUT_SECONDS = 4.0
SECONDS_BETWEEN_KEY_FETCHES = 10
CLOCK_SKEW_SECONDS = 60
_CACHE_SECONDS = 600
_REPLY_BYTES = 1_000_000
# No shared secrets, and never `none`.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS += ["EdDSA"]
# How providers say that a grant is over. Any other error is a fault of theirs, or of our settings.
_REFUSALS = ["invalid_grant", "invalid_request", "access_denied", "unauthorized"]
_REFUSALS += ["interaction_required", "login_required", "consent_required"]
# How Auth0 and Keycloak, with status 401, say `invalid_client`.
_WRONG_SECRET = ("access_denied", "unauthorized_client")
# A provider that hangs must not take the threads that searches need.
_request_slots = threading.BoundedSemaphore(4)


class SignInError(Exception):
    """Why someone is not let in. The message is shown to them, and holds no secret."""


class Unavailable(SignInError):
    """The provider gave no usable answer, which says nothing about the user."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"The sign-in provider {fault}.")


class Invalid(SignInError):
    """A code or a token does not hold."""


class NotAllowed(SignInError):
    """The provider knows them, but they may not use this server."""


class Provider:
    def __init__(self, issuer: str) -> None:
        self._issuer = issuer
        self._metadata: JSON = {}
        self._keys: list[jwt.PyJWK] = []
        self._discovered_at = self._keys_fetched_at = -math.inf
        self._fetching_keys = threading.Lock()

    def discover(self) -> JSON:
        """Bypass the cache, which also shows that the provider is up."""
        found = _request("GET", f"{self._issuer}/.well-known/openid-configuration")
        if str(found.get("issuer")).rstrip("/") != self._issuer:
            raise Unavailable(f"calls itself {found.get('issuer')}, unlike HLD_OIDC_ISSUER")
        for name in ("authorization_endpoint", "token_endpoint", "jwks_uri"):
            if not str(found.get(name)).startswith(("https://", "http://")):
                raise Unavailable(f"names no {name}")
        self._metadata, self._discovered_at = found, time.monotonic()
        return found

    @property
    def metadata(self) -> JSON:
        is_old = time.monotonic() - self._discovered_at > _CACHE_SECONDS
        return self.discover() if is_old else self._metadata

    def authorization_parameters(self) -> dict[str, str]:
        """Ask for a refresh token too, which is how a removal is noticed."""
        offered = self.metadata.get("scopes_supported") or []
        optional = dict.fromkeys(["groups", settings.HLD_OIDC_GROUPS_CLAIM, "offline_access"])
        usual = ["profile", "email", *(scope for scope in optional if scope in offered)]
        scopes = dict.fromkeys(["openid", *(settings.HLD_OIDC_SCOPES or usual)])
        parameters = {"scope": " ".join(scopes)}
        host = urlsplit(self._issuer).hostname
        if host == "accounts.google.com":
            return parameters | {"access_type": "offline", "prompt": "consent"}
        # The standard wants this prompt. Entra ID would then need an administrator every time.
        if "offline_access" in scopes and host != "login.microsoftonline.com":
            return parameters | {"prompt": "consent"}
        return parameters

    def redeem(self, **grant: str) -> JSON:
        """Exchange a code or a refresh token for tokens."""
        tokens = self._post_as_client(self.metadata["token_endpoint"], grant)
        if not isinstance(tokens.get("access_token"), str):
            raise Unavailable("sent no access token")
        return tokens

    def introspect(self, token: str) -> JSON:
        if not (endpoint := self.metadata.get("introspection_endpoint")):
            raise Invalid("The token is not a JWT, and the provider has no introspection.")
        answer = self._post_as_client(endpoint, {"token": token, "token_type_hint": "access_token"})
        if answer.get("active") is not True:
            raise Invalid("The token is not valid, or has been revoked.")
        return answer

    def user_info(self, access_token: str, subject: str) -> JSON:
        if not (endpoint := self.metadata.get("userinfo_endpoint")):
            return {}
        claims = _request("GET", endpoint, headers={"Authorization": f"Bearer {access_token}"})
        if claims.get("sub") != subject:
            raise Unavailable("described another user than the one who signed in")
        return claims

    def id_claims(self, id_token: object) -> JSON:
        client = settings.HLD_OIDC_CLIENT_ID
        claims = self.verify(str(id_token), [client])
        if claims.get("azp", client) != client:
            raise Invalid("The ID token was issued to another client.")
        return claims

    def verify(self, token: str, audiences: list[str]) -> JSON:
        import jwt  # It brings cryptography, which only single sign-on needs.

        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in _ALGORITHMS:
                raise Invalid("The token must be signed with a public-key algorithm, as RS256 is.")
            for key in self._keys_for(header.get("kid")):
                # A key of another type raises one of the last two.
                with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError, TypeError):
                    return jwt.decode(
                        token,
                        key.key,
                        algorithms=[header["alg"]],
                        audience=audiences,
                        issuer=[self._issuer, f"{self._issuer}/"],
                        leeway=CLOCK_SKEW_SECONDS,
                        options={"require": ["exp", "iat", "sub"]},
                    )
        except jwt.InvalidAudienceError:
            raise Invalid(f"The token's audience is not {audiences[0]}.") from None
        except (jwt.PyJWTError, ValueError) as error:
            raise Invalid(f"The token is not valid: {error}.") from None
        raise Invalid("The token is not signed by the provider.")

    def _keys_for(self, key_id: str | None) -> list["jwt.PyJWK"]:
        """The keys that were last seen serve while the provider is down."""
        # One thread fetches. Others wait for it only if they have no key to go on with.
        if self._fetching_keys.acquire(timeout=0 if self._known(key_id) else TIMEOUT_SECONDS):
            try:
                self._refresh_keys(required=not self._known(key_id))
            finally:
                self._fetching_keys.release()
        if not self._keys:
            raise Unavailable("has not given its keys yet")
        return self._known(key_id)

    def _known(self, key_id: str | None) -> list["jwt.PyJWK"]:
        return [key for key in self._keys if key_id in (None, key.key_id)]

    def _refresh_keys(self, *, required: bool) -> None:
        import jwt

        pause = SECONDS_BETWEEN_KEY_FETCHES if required else _CACHE_SECONDS
        if time.monotonic() - self._keys_fetched_at < pause:
            return
        try:
            published = jwt.PyJWKSet.from_dict(_request("GET", self.metadata["jwks_uri"]))
            self._keys = [key for key in published.keys if key.public_key_use != "enc"]
        except jwt.PyJWTError:
            raise Unavailable("publishes no usable key") from None
        except Unavailable:
            if required:
                raise
        finally:
            self._keys_fetched_at = time.monotonic()

    def _post_as_client(self, url: str, form: dict[str, str]) -> JSON:
        client, secret = settings.HLD_OIDC_CLIENT_ID, settings.HLD_OIDC_CLIENT_SECRET
        methods = self.metadata.get("token_endpoint_auth_methods_supported")
        if methods and "client_secret_basic" not in methods:
            return _request("POST", url, data=form | {"client_id": client, "client_secret": secret})
        return _request("POST", url, data=form, auth=(quote(client, ""), quote(secret, "")))


def provider() -> Provider:
    return _provider(settings.HLD_OIDC_ISSUER.rstrip("/"))


_provider = cache(Provider)


def _request(method: str, url: str, **request: Any) -> JSON:
    if not _request_slots.acquire(timeout=1):
        raise Unavailable("is answering too slowly")
    try:
        reply = outbound.fetch(
            method, url, seconds=TIMEOUT_SECONDS, max_bytes=_REPLY_BYTES, **request
        )
    except outbound.OutboundError as error:
        raise Unavailable(str(error)) from None
    finally:
        _request_slots.release()
    body = reply.json()
    code = body.get("error") if isinstance(body, dict) else None
    if method == "POST":
        _raise_for_refusal(reply.status, code, reply.body)
    if reply.status != 200:
        raise Unavailable(f"answered {url} with status {reply.status}")
    if not isinstance(body, dict):
        raise Unavailable(f"did not answer {url} with JSON")
    return body


def _raise_for_refusal(status: int, code: object, body: bytes) -> None:
    """A 500 is never one: Dex gives the same for a removed user and for its directory's outage."""
    if code == "invalid_client" or (status == 401 and code in _WRONG_SECRET):
        raise Unavailable("does not accept HLD_OIDC_CLIENT_ID and HLD_OIDC_CLIENT_SECRET")
    if code == "not_allowed" and b"Offline tokens" in body:
        raise Invalid(
            "The provider refused offline_access. In Keycloak, give the user the role and the "
            "client the scope of that name. Or set HLD_OIDC_SCOPES without it."
        )
    if status in (400, 401, 403) and code in _REFUSALS:
        raise Invalid(f"The provider refused: {code}.")
