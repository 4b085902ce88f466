"""Making a user of what the provider claims, and keeping their groups and rights in step."""

import re
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import IntegrityError, transaction
from django.utils import timezone

from searchapp.core.answers import JSON
from searchapp.models import Identity
from searchapp.models.identity import PROXY
from searchapp.services.sso.errors import Invalid, NotAllowed

_NAME_CHARACTERS = 150
_SUBJECT_CHARACTERS = 255
# Each request through the proxy confirms its user, but not each needs to write that down.
_BETWEEN_PROXY_CONFIRMATIONS = timedelta(minutes=5)


def issuer() -> str:
    return str(settings.HLD_OIDC_ISSUER).rstrip("/")


def identity_of(subject: object, at: str = "") -> Identity | None:
    is_text = isinstance(subject, str) and subject.isprintable()
    if not is_text or not 0 < len(str(subject)) <= _SUBJECT_CHARACTERS:
        raise Invalid(f"A user's subject must be text of 1 to {_SUBJECT_CHARACTERS} characters.")
    identities = Identity.objects.select_related("user")
    return identities.filter(issuer=at or issuer(), subject=subject).first()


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


def admit(claims: JSON, at: datetime | None = None) -> Identity:
    """Record that the provider vouched for someone, now or `at` an earlier moment."""
    identity, groups = identity_of(claims.get("sub")), _group_names(groups_claim(claims))
    _require(_is_in_an_allowed_group(groups), identity, "a group")
    _require(_is_in_an_allowed_domain(claims), identity, "a verified mail address in a domain")
    identity = identity or _enrol(issuer(), claims)
    _confirm(identity, groups, claims, at or timezone.now())
    return identity


def admit_from_the_proxy(name: str, groups: list[str] | None) -> User:
    """Without `groups`, the proxy alone decides who comes in, and groups are given by hand."""
    identity = identity_of(name, PROXY)
    if groups is not None:
        groups = _group_names(groups)
        _require(_is_in_an_allowed_group(groups), identity, "a group")
    identity = identity or _enrol(PROXY, {"sub": name})
    now, last = timezone.now(), identity.confirmed_at
    if (
        not last
        or now - last > _BETWEEN_PROXY_CONFIRMATIONS
        or groups not in (None, identity.groups)
    ):
        _confirm(identity, groups, {}, now)
    return active_user(identity)


def active_user(identity: Identity) -> User:
    if not identity.user.is_active:
        raise NotAllowed("An administrator has switched your account off.")
    return identity.user


@transaction.atomic
def suspend(identity: Identity) -> None:
    """End their sessions for good, and stop their tokens until the provider vouches again."""
    identity.confirmed_at, identity.refused_at, identity.refresh_token = None, timezone.now(), ""
    identity.save(update_fields=["confirmed_at", "refused_at", "refresh_token"])
    # Each session holds a hash of this field, and every unusable password is a new one.
    identity.user.set_unusable_password()
    identity.user.save(update_fields=["password"])


def _require(is_met: bool, identity: Identity | None, what: str) -> None:
    if not is_met:
        if identity and identity.confirmed_at:
            suspend(identity)
        raise NotAllowed(f"Your account lacks {what} that may use this server.")


def _is_in_an_allowed_group(groups: list[str]) -> bool:
    allowed = settings.HLD_OIDC_ALLOWED_GROUPS
    return not allowed or bool({*allowed, settings.HLD_OIDC_ADMIN_GROUP} & {*groups})


def _is_in_an_allowed_domain(claims: JSON) -> bool:
    allowed = settings.HLD_OIDC_ALLOWED_DOMAINS
    _, at_sign, domain = str(claims.get("email")).lower().rpartition("@")
    is_verified = claims.get("email_verified") in (True, "true")
    return not allowed or (is_verified and bool(at_sign) and domain in allowed)


def _group_names(claim: Any) -> list[str]:
    """Some providers give a lone group as a string, and some give roles as an object's keys."""
    values = claim if isinstance(claim, list | dict) else [claim]
    names = {str(value) for value in values if type(value) in (str, int)}
    return sorted(
        name for name in names if name.isprintable() and 0 < len(name) <= _NAME_CHARACTERS
    )


def _enrol(source: str, claims: JSON) -> Identity:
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
            if twin := identity_of(claims["sub"], source):
                return twin


@transaction.atomic
def _confirm(identity: Identity, groups: list[str] | None, claims: JSON, at: datetime) -> None:
    if groups is not None:
        _follow_groups(identity, groups)
    identity.confirmed_at = at
    identity.save(update_fields=["confirmed_at", "groups"])
    fields = {"email": "email", "first_name": "given_name", "last_name": "family_name"}
    given = {field: value for field, claim in fields.items() if (value := _text(claims, claim))}
    User.objects.filter(pk=identity.user_id).update(**given)


def _follow_groups(identity: Identity, names: list[str]) -> None:
    """Groups that were given by hand, and that the provider never named, are left alone."""
    user = identity.user
    Group.objects.bulk_create([Group(name=name) for name in names], ignore_conflicts=True)
    user.groups.remove(*Group.objects.filter(name__in={*identity.groups} - {*names}))
    user.groups.add(*Group.objects.filter(name__in=names))
    identity.groups = names
    is_admin = settings.HLD_OIDC_ADMIN_GROUP in names
    if settings.HLD_OIDC_ADMIN_GROUP and is_admin != user.is_superuser:
        user.is_staff = user.is_superuser = is_admin
        user.save(update_fields=["is_staff", "is_superuser"])
        if not is_admin:
            # Or they would keep, through a token, a right that they have just lost.
            user.tokens.filter(can_write=True).update(can_write=False, own_notes=True)


def _text(claims: JSON, name: str) -> str:
    value = claims.get(name)
    is_usable = isinstance(value, str) and value.isprintable()
    return str(value).strip()[:_NAME_CHARACTERS] if is_usable else ""
