"""Making a user of what the provider claims, and keeping their groups and rights in step."""

import re
from datetime import datetime, timedelta
from itertools import count
from typing import Any, NoReturn
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import IntegrityError, transaction
from django.utils import timezone

from searchapp.access.sso.provider import Invalid, NotAllowed
from searchapp.models import Identity
from searchapp.models.identity import PROXY, ProviderGroup
from searchapp.query.answers import JSON

_NAME_CHARACTERS = 150
_SUBJECT_CHARACTERS = 255
# Each request through the proxy confirms its user, but not each needs to write that down.
_PROXY_CONFIRMATION_INTERVAL = timedelta(minutes=5)
_VERIFIED_CLAIM_HINT = " The provider must send email_verified, or in Entra ID xms_edov."


def issuer() -> str:
    return str(settings.HLD_OIDC_ISSUER).rstrip("/")


def identity_of(subject: object, source: str = "") -> Identity | None:
    is_text = isinstance(subject, str) and subject.isprintable()
    if not is_text or not 0 < len(str(subject)) <= _SUBJECT_CHARACTERS:
        raise Invalid(f"A user's subject must be text of 1 to {_SUBJECT_CHARACTERS} characters.")
    identities = Identity.objects.select_related("user")
    return identities.filter(issuer=source or issuer(), subject=subject).first()


def has_lapsed(user: User) -> bool:
    identity = Identity.objects.filter(user=user).first()
    return identity is not None and not identity.is_current


def groups_claim(claims: JSON) -> Any:
    """A claim's name may hold dots itself, as a URL does, or be a path to a nested one."""
    name = settings.HLD_OIDC_GROUPS_CLAIM
    if name in claims:
        return claims[name]
    value: Any = claims
    for step in name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def proved_domain(claims: JSON) -> str:
    if urlsplit(issuer()).hostname == "accounts.google.com":
        # A private Google account can keep a verified address at a company that its owner has left.
        return _text(claims, "hd").lower()
    # The second is Entra ID's, which never sends the first.
    is_verified = claims.get("email_verified", claims.get("xms_edov")) in (True, "true", "1")
    return _domain_of(claims.get("email")) if is_verified else ""


def admit(claims: JSON, at: datetime | None = None) -> Identity:
    """Record that the provider confirmed someone, now or `at` an earlier moment."""
    identity, groups = identity_of(claims.get("sub")), _group_names(groups_claim(claims))
    if _has_group_overage(claims):
        raise Invalid(
            "The provider left out your groups, since you have too many. In Entra ID, have the "
            'groups claim list only "Groups assigned to the application".'
        )
    _require_group(groups, identity)
    if not _is_an_allowed_domain(proved_domain(claims)):
        hint = "" if {"email_verified", "xms_edov"} & {*claims} else _VERIFIED_CLAIM_HINT
        _refuse(identity, "a verified mail address in a domain", hint)
    identity = identity or _create_identity(issuer(), claims)
    _confirm(identity, groups, claims, at or timezone.now())
    return identity


def admit_proxy_user(name: str, groups: list[str] | None) -> User:
    """Without `groups`, groups are given by hand."""
    identity = identity_of(name, PROXY)
    if groups is not None:
        groups = _group_names(groups)
        _require_group(groups, identity)
    # Beside a provider, the domains may be meant for it alone, and the proxy give plain names.
    if ("@" in name or not issuer()) and not _is_an_allowed_domain(_domain_of(name)):
        _refuse(identity, "a mail address in a domain")
    identity = identity or _create_identity(PROXY, {"sub": name})
    now, last = timezone.now(), identity.confirmed_at
    is_due = not last or now - last > _PROXY_CONFIRMATION_INTERVAL
    if is_due or groups not in (None, identity.groups):
        _confirm(identity, groups, {}, now)
    return active_user(identity)


def active_user(identity: Identity) -> User:
    if not identity.user.is_active:
        raise NotAllowed("An administrator has switched your account off.")
    return identity.user


@transaction.atomic
def suspend(identity: Identity) -> None:
    """End their sessions for good, and stop their tokens until the provider confirms them."""
    identity.confirmed_at, identity.refused_at, identity.refresh_token = None, timezone.now(), ""
    identity.save(update_fields=["confirmed_at", "refused_at", "refresh_token"])
    # Each session holds a hash of this field, and every unusable password is a new one.
    identity.user.set_unusable_password()
    identity.user.save(update_fields=["password"])


def _refuse(identity: Identity | None, lacking: str, hint: str = "") -> NoReturn:
    if identity and identity.confirmed_at:
        suspend(identity)
    raise NotAllowed(f"Your account lacks {lacking} that may use this server.{hint}")


def _require_group(groups: list[str], identity: Identity | None) -> None:
    allowed = settings.HLD_OIDC_ALLOWED_GROUPS
    if allowed and {*allowed, settings.HLD_OIDC_ADMIN_GROUP}.isdisjoint(groups):
        _refuse(identity, "a group")


def _is_an_allowed_domain(domain: str) -> bool:
    allowed = settings.HLD_OIDC_ALLOWED_DOMAINS
    return not allowed or (bool(domain) and domain in allowed)


def _domain_of(address: object) -> str:
    _, at_sign, domain = str(address).lower().rpartition("@")
    return domain if at_sign else ""


def _has_group_overage(claims: JSON) -> bool:
    """Past 200 groups, Entra ID only says where they could be fetched."""
    elsewhere = ["groups"] if claims.get("hasgroups") else _group_names(claims.get("_claim_names"))
    return settings.HLD_OIDC_GROUPS_CLAIM in elsewhere and groups_claim(claims) is None


def _group_names(claim: Any) -> list[str]:
    """Some providers give a lone group as a string, and some give roles as an object's keys."""
    values = claim if isinstance(claim, list | dict) else [claim]
    names = {str(value) for value in values if type(value) in (str, int)}
    return sorted(
        name for name in names if name.isprintable() and 0 < len(name) <= _NAME_CHARACTERS
    )


def _create_identity(source: str, claims: JSON) -> Identity:
    """A name that is taken gets a number: sharing a name never makes two people one."""
    names = (_text(claims, name) for name in ("preferred_username", "email", "sub"))
    wanted = User.normalize_username(next(filter(None, names), "user"))
    stem = re.sub(r"[^\w.@+-]+", "-", wanted)[: _NAME_CHARACTERS - 10]
    numbers = count(1)
    while True:
        name = stem if (number := next(numbers)) == 1 else f"{stem}-{number}"
        if User.objects.filter(username__iexact=name).exists():
            continue
        try:
            with transaction.atomic():
                user = User.objects.create_user(name)
                return Identity.objects.create(user=user, issuer=source, subject=claims["sub"])
        except IntegrityError:
            # Another request has just taken the name, perhaps for the same person.
            if existing := identity_of(claims["sub"], source):
                return existing


@transaction.atomic
def _confirm(identity: Identity, groups: list[str] | None, claims: JSON, at: datetime) -> None:
    if groups is not None:
        _sync_groups(identity, groups)
    identity.confirmed_at = at
    identity.save(update_fields=["confirmed_at", "groups"])
    fields = {"email": "email", "first_name": "given_name", "last_name": "family_name"}
    given = {field: value for field, claim in fields.items() if (value := _text(claims, claim))}
    User.objects.filter(pk=identity.user_id).update(**given)


def _sync_groups(identity: Identity, names: list[str]) -> None:
    """Groups that were given by hand, and that the provider never named, are left alone."""
    user = identity.user
    known = ProviderGroup.objects.filter(name__in=names).values_list("name", flat=True)
    for name in sorted({*names} - {*known}):
        group, _ = Group.objects.get_or_create(name=name)
        ProviderGroup.objects.get_or_create(name=name, defaults={"group": group})
    lost = {*identity.groups} - {*names}
    user.groups.remove(*Group.objects.filter(provider_names__name__in=lost))
    user.groups.add(*Group.objects.filter(provider_names__name__in=names))
    identity.groups = names
    is_admin = settings.HLD_OIDC_ADMIN_GROUP in names
    if settings.HLD_OIDC_ADMIN_GROUP and is_admin != user.is_superuser:
        user.is_staff = user.is_superuser = is_admin
        user.save(update_fields=["is_staff", "is_superuser"])


def _text(claims: JSON, name: str) -> str:
    value = claims.get(name)
    is_usable = isinstance(value, str) and value.isprintable()
    return str(value).strip()[:_NAME_CHARACTERS] if is_usable else ""
