"""Who is asking, and what they may see and change."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, Permission, User
from django.db import connection
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest

from searchapp.access.sso.identities import has_lapsed
from searchapp.models import Door, SourceCollection, Token
from searchapp.models.collection import RemovedRestriction
from searchapp.models.identity import oldest_valid_confirmation
from searchapp.models.note import WRITE_OWN
from searchapp.models.prepared import Parameter, Prepared
from searchapp.models.token import unrevoked_token
from searchapp.notes.store import Author
from searchapp.runtime.errors import NotFound

_AUTHOR_CHARACTERS = 200


class BadToken(Exception):
    """The message is shown to whoever sent it."""


@dataclass(frozen=True)
class Delegation:
    """An OAuth client acts for the user. It can only narrow the user's own rights."""

    client: str
    may_write: bool


@dataclass(frozen=True)
class Caller:
    """`operator` is someone on the server's command line, who could read the files anyway.

    A token or a delegation only ever narrows what its user may do at this moment.
    """

    user: User | None = None
    token: Token | None = None
    address: str = ""
    operator: bool = False
    delegation: Delegation | None = None
    open_collections_only: bool = False

    @classmethod
    def of(cls, request: HttpRequest, user: User | AnonymousUser, token: Token | None) -> "Caller":
        known = user if user.is_authenticated else None
        return cls(known, token, request.META.get("REMOTE_ADDR", ""))

    @classmethod
    def signed_in(cls, request: HttpRequest, secret: str | None) -> "Caller":
        """Go by a token if one was sent, and else by the session."""
        token = None if secret is None else token_for(secret)
        return cls.of(request, token.user if token else request.user, token)

    @property
    def user_id(self) -> int | None:
        return self.user.pk if self.user else None

    @property
    def is_known(self) -> bool:
        return self.operator or self.user is not None

    @property
    def sees_everything(self) -> bool:
        if self.open_collections_only:
            return False
        return self.operator or (self.user is not None and self.user.is_superuser)

    @property
    def may_read(self) -> bool:
        return self.is_known or settings.HLD_PUBLIC_READ

    @property
    def throttle_key(self) -> str | None:
        """Web searches count against a user, or else an address. An operator's are not counted."""
        if self.operator:
            return None
        return f"user {self.user.pk}" if self.user else f"address {self.address}"

    def may_write_notes(self, action: str) -> bool:
        """`action` is add, change or delete, perhaps of their own notes only."""
        return self._has_any(f"{action}_fleetnote", WRITE_OWN)

    def as_author(self, door: Door, action: str) -> Author:
        """The store holds an author to their own notes."""
        name = str(self.user or "The operator")
        if self.token:
            name += f" (token {self.token.id})"
        elif self.delegation:
            name = f"{name} (through {self.delegation.client}"[: _AUTHOR_CHARACTERS - 1] + ")"
        return Author(name, door, self.user_id, only_own=not self._has_any(f"{action}_fleetnote"))

    @property
    def may_pull(self) -> bool:
        return not self.delegation and self._has_any("change_fleetnote", "change_sourcecollection")

    def _has_any(self, *permissions: str) -> bool:
        """A token for its user's own notes serves only where the right to write those would do."""
        token, user = self.token, self.user
        if token and not (token.can_write or (token.own_notes and WRITE_OWN in permissions)):
            return False
        if self.delegation and not self.delegation.may_write:
            return False
        return self.operator or any(user and user.has_perm(f"searchapp.{p}") for p in permissions)

    def may_see(self, collection: SourceCollection) -> bool:
        """`collection` comes from `collections_with_access`."""
        return self.sees_everything or not collection.is_restricted or collection.is_member


OPERATOR = Caller(operator=True)
# What an agent reads may reach its model's provider, so it gets no more than every user has.
LOCAL_AGENT = Caller(operator=True, open_collections_only=True)


def collections_with_access(user_id: int | None = None) -> list[SourceCollection]:
    """Load every collection, with what decides whether this user sees it, in one statement."""
    return collections_query().rows(user=user_id)


@cache
def collections_query() -> Prepared[SourceCollection]:
    groups = SourceCollection.groups.through.objects.filter(sourcecollection=OuterRef("pk"))
    access: dict[str, Any] = {
        "is_restricted": Q(restricted=True) | Exists(groups),
        "is_member": Exists(groups.filter(group__user=Parameter("user"))),
        "any_restriction_removed": Exists(RemovedRestriction.objects.all()),
    }
    return Prepared(SourceCollection.objects.annotate(**access))


def confirmed_user(key: int) -> User | None:
    """Load an active user whom no provider has let lapse, with `may_add_notes` for the pages."""
    since = connection.ops.adapt_datetimefield_value(oldest_valid_confirmation())
    return next(iter(_user_query().rows(user=key, since=since)), None)


@cache
def _user_query() -> Prepared[User]:
    permissions = Permission.objects.filter(
        Q(user=OuterRef("pk")) | Q(group__user=OuterRef("pk")),
        content_type__app_label="searchapp",
        codename__in=["add_fleetnote", WRITE_OWN],
    )
    is_confirmed = Q(identity=None) | Q(identity__confirmed_at__gt=Parameter("since"))
    users = User.objects.filter(is_confirmed, pk=Parameter("user"), is_active=True)
    may_add: Any = Q(is_superuser=True) | Exists(permissions)
    return Prepared(users.annotate(may_add_notes=may_add))


def bearer_secret(request: HttpRequest) -> str | None:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def token_for(secret: str, purpose: str = "") -> Token:
    """A token that was made for one purpose is refused for any other."""
    token = unrevoked_token(secret)
    if token is None:
        raise BadToken("The token is not valid, or has been revoked.")
    if not token.is_confirmed:
        raise BadToken("The token is suspended until its user signs in to the site again.")
    if token.only_for not in ("", purpose):
        raise BadToken(f"The token was made with --{token.only_for}, and can do nothing else.")
    return token


def caller_named(name: str) -> Caller:
    """For a command that acts as a user for long, and so asks again for each request."""
    user = User.objects.filter(username=name, is_active=True).first()
    if user is None:
        raise NotFound(f"There is no active user {name!r}.")
    if has_lapsed(user):
        raise NotFound(f"The user {name!r} is suspended until they sign in to the site again.")
    return Caller(user)
